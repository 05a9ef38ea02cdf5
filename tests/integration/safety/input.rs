//! What is not understood is refused by name, and what is honest works as it comes.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

use super::EU;
use crate::support::orders::paid_for;
use crate::support::provider::{API_KEY, Provider};
use crate::support::receiver::Receiver;
use crate::support::stripe::{charge, event, paid, thin, with};
use crate::support::wire::Wire;
use crate::support::{ADMIN_TOKEN, App, Database, Finished, SECRET, now};

async fn get(app: &App, path: &str) -> (u16, Value) {
    let answer = app.admin(&format!("/api/v1/{path}")).send().await.unwrap();
    (answer.status().as_u16(), answer.json().await.unwrap())
}

#[tokio::test]
async fn an_unknown_key_in_a_filter_is_refused_by_name_and_does_nothing() {
    let app = App::start().await;
    app.refuse_transfers().await;
    app.deliver([paid("pi_1", 100), paid("pi_2", 100)]).await;
    app.db.execute("DROP FUNCTION refuse CASCADE").await;
    let act = async |action: Value| {
        let request = app.http.post(format!(
            "http://{}/api/v1/actions?force=true",
            app.server().admin
        ));
        let answer = request
            .bearer_auth(ADMIN_TOKEN)
            .json(&action)
            .send()
            .await
            .unwrap();
        (answer.status().as_u16(), answer.text().await.unwrap())
    };

    for action in ["replay_matching", "retry_deliveries"] {
        let (status, error) =
            act(json!({"action": action, "filter": {"payment_id": "pi_1"}})).await;
        assert!(status == 400 && error.contains("`payment_id`"), "{error}");
    }
    assert_eq!(app.db.count("dead_letters").await, 2);

    let (status, _) = act(
        json!({"action": "replay_matching", "filter": {"payment": "pi_1", "provider": "stripe"}}),
    )
    .await;
    assert_eq!((status, app.db.count("dead_letters").await), (200, 1));
}

#[tokio::test]
async fn every_route_refuses_an_unknown_parameter_by_name() {
    let app = App::start().await;
    app.deliver([paid_for("a=", "pi_1", 100), paid("pi_2", 100)])
        .await;
    let (_, description) = get(&app, "openapi.json").await;

    for (path, _) in description["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, methods)| !methods["get"].is_null())
    {
        let id = if path.contains("/months/") {
            "2026-01"
        } else {
            "1"
        };
        for query in ["statsu=failed", "statsu="] {
            let (status, answer) = get(
                &app,
                &format!("{}?{query}", &path.replace("{id}", id)["/api/v1/".len()..]),
            )
            .await;
            assert!(
                status == 400 && answer["error"].as_str().unwrap().contains("`statsu`"),
                "{path}: {answer}"
            );
        }
    }
    // A value that ends as an empty one does is still a filter.
    let (_, found) = get(&app, "payments?reference=a=&status=&limit=5").await;
    assert_eq!(found["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn payments_events_and_dead_letters_are_found_by_the_providers_id() {
    let app = App::with(EU).await;
    let (sale, unreadable) = (paid("pi_1", 100), paid("pi_2", -1));
    app.deliver([&sale, &unreadable]).await;
    let id_of = |event: &Value| event["id"].as_str().unwrap().to_owned();

    let row = app.db.rows("SELECT id FROM hookledger.payments").await[0].to_string();
    for id in ["pi_1", "ch_pi_1", &row] {
        assert_eq!(
            get(&app, &format!("payments/{id}")).await.1["payment_id"],
            "pi_1"
        );
    }
    assert_eq!(
        get(&app, &format!("events/{}", id_of(&sale))).await.1["id"],
        1
    );
    assert_eq!(
        get(&app, &format!("dead-letters/{}", id_of(&unreadable)))
            .await
            .1["inbox_id"],
        2
    );
    for unknown in [
        "payments/pi_9".to_owned(),
        "events/evt_unknown".into(),
        format!("dead-letters/{}", id_of(&sale)),
    ] {
        assert_eq!(get(&app, &unknown).await.0, 404, "{unknown}");
    }

    assert_eq!(app.post("eu", sale.to_string()).await, 200);
    app.settle().await;
    assert_eq!(get(&app, "payments/pi_1").await.0, 409);
    assert_eq!(
        get(&app, "payments/pi_1?account=eu").await.1["account"],
        "eu"
    );
}

#[tokio::test]
async fn a_request_that_is_refused_before_its_body_is_read_never_counts_as_slow() {
    let app = App::with("server.read_timeout = '200ms'").await;
    let head = "POST /api/v1/actions HTTP/1.1\r\nhost: test\r\nauthorization: Bearer wrong\r\ncontent-length: 9000\r\n\r\n";
    let mut wire = Wire::open_to(&app.server().admin, &(head.to_owned() + &"x".repeat(9000))).await;

    assert_eq!(wire.status().await, 401);
    assert!(wire.is_closed().await);
    assert!(
        app.metrics()
            .await
            .contains("hookledger_rejections_total{endpoint=\"-\",cause=\"too_slow\"} 0\n")
    );
}

async fn migrate(app: &App, url: &str, variables: &[(&str, &str)]) -> Finished {
    let mut command = app.command(&["migrate"]);
    command
        .env("DATABASE_URL", url)
        .envs(variables.iter().copied());
    Finished::run(command).await
}

#[tokio::test]
async fn a_parameter_of_the_database_url_that_would_be_ignored_is_refused_by_name() {
    let app = App::stopped(Database::new().await, "");
    let url = app.db.url();

    for (name, value) in [
        ("sslmod", "hush"),
        ("channel_binding", "require"),
        ("sslcrl", "hush"),
        ("sslmode", "hush"),
    ] {
        let refused = migrate(&app, &format!("{url}?{name}={value}"), &[]).await;
        assert!(
            refused.code == 2
                && refused.stderr.contains(&format!("`{name}`"))
                && !refused.stderr.contains("hush"),
            "{refused:?}"
        );
    }
    for (variable, value) in [("PGCHANNELBINDING", "require"), ("PGSSLMODE", "requier")] {
        let refused = migrate(&app, &url, &[(variable, value)]).await;
        assert!(
            refused.code == 2 && refused.stderr.contains(variable),
            "{refused:?}"
        );
    }
    let harmless = "connect_timeout=10&keepalives=1&channel_binding=prefer&application_name=shop&target_session_attrs=read-write";
    migrate(&app, &format!("{url}?{harmless}"), &[])
        .await
        .success();
}

#[tokio::test]
async fn a_url_with_a_login_and_no_host_connects_through_its_socket() {
    let app = App::stopped(Database::new().await, "");
    let folder = app.folder.path().join("acme:europe-west1:main");
    std::fs::create_dir(&folder).unwrap();
    let socket = tokio::net::UnixListener::bind(folder.join(".s.PGSQL.5432")).unwrap();
    let port = app.db.postgres.port();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = socket.accept().await {
            let mut server = tokio::net::TcpStream::connect(("127.0.0.1", port))
                .await
                .unwrap();
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut client, &mut server).await },
            );
        }
    });

    let url = app.db.url().replace(&format!("127.0.0.1:{port}"), "");
    migrate(&app, &format!("{url}?host={}", folder.display()), &[])
        .await
        .success();
}

#[tokio::test]
async fn a_reference_from_that_is_no_path_is_refused_and_a_key_with_blanks_works() {
    let mut app = App::stopped(Database::new().await, "");
    for text in [
        "a | b",
        "a, b",
        "$.metadata.id",
        "/metadata/id",
        "metadata.*",
        "{{ metadata.id }}",
        "a ?? b",
        "metadata. id",
    ] {
        app.configure(&format!("endpoints.shop.reference_from = '{text}'"));
        let doctor = app.cli(&["doctor"]).await;
        assert!(
            doctor.code == 2 && doctor.stderr.contains("reference_from: is not a path"),
            "{text}: {doctor:?}"
        );
    }

    app.configure("endpoints.shop.reference_from = 'metadata.Order ID (web)'");
    app.serve(&[]).await;
    app.deliver([event(
        "charge.succeeded",
        with(
            charge("pi_1", 100),
            json!({"metadata": {"Order ID (web)": "o1"}}),
        ),
    )])
    .await;
    assert_eq!(
        app.db
            .rows("SELECT reference FROM hookledger.payments")
            .await,
        json!(["o1"])
    );
}

#[tokio::test]
async fn an_escape_character_from_outside_never_reaches_a_terminal() {
    let app = App::start().await;
    let body = paid_for("o1\u{1b}[2J\u{9b}2J\u{7}\rx", "pi_1", 100).to_string();
    assert_eq!(app.post("shop", body).await, 200);
    app.settle().await;

    for args in [
        "ledger export --month 2026-01",
        "ledger export --month 2026-01 --json",
        "payments list --json",
        "events show 1 --raw",
    ] {
        let shown = app
            .at_terminal(&args.split(' ').collect::<Vec<_>>(), "")
            .await
            .replace("\r\r\n", "\n")
            .replace("\r\n", "\n");
        assert!(
            shown.contains("[2J") && !shown.contains(|c: char| c.is_control() && c != '\n'),
            "{args}: {shown:?}"
        );
    }
    assert_eq!(
        app.json(&["payments", "list"]).await[0]["reference"],
        "o1\u{1b}[2J\u{9b}2J\u{7}\rx"
    );
}

fn mac(text: &str) -> String {
    hex::encode(
        Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes())
            .unwrap()
            .chain_update(text)
            .finalize()
            .into_bytes(),
    )
}

#[tokio::test]
async fn an_event_that_comes_as_a_form_has_the_type_of_its_payload() {
    let receiver = Receiver::accepting().await;
    let senders = ["github", "slack"].map(|name| format!("endpoints.{name} = {{ provider = '{name}', mode = 'test', secrets = [{{ env = 'TEST_SECRET' }}] }}\n"));
    let filter = "events = ['github.issues.opened', 'slack.block_actions']";
    let app = App::with(&(senders.concat() + &receiver.destination("app", filter))).await;

    let issue = "payload=%7B%22action%22%3A%22opened%22%7D";
    let request = app
        .http
        .post(app.url("github"))
        .header("x-github-event", "issues")
        .header("x-github-delivery", "d1");
    let answer = request
        .header("x-hub-signature-256", format!("sha256={}", mac(issue)))
        .body(issue)
        .send()
        .await;
    assert_eq!(answer.unwrap().status(), 200);
    assert_eq!(receiver.wait_for(1).await[0].json()["data"], issue);

    let (press, at) = ("payload=%7B%22type%22%3A+%22block_actions%22%7D", now());
    let request = app
        .http
        .post(app.url("slack"))
        .header("x-slack-request-timestamp", at);
    let answer = request
        .header(
            "x-slack-signature",
            format!("v0={}", mac(&format!("v0:{at}:{press}"))),
        )
        .body(press)
        .send()
        .await;
    assert_eq!(answer.unwrap().status(), 200);
    receiver.wait_for(2).await;
    assert_eq!(
        receiver.types(),
        ["github.issues.opened", "slack.block_actions"]
    );
}

#[tokio::test]
async fn a_destination_and_an_api_go_through_their_proxy_and_the_others_directly() {
    // Plain HTTP reaches a proxy as an ordinary request with the whole URL, so these two can play one.
    let (proxy, direct) = (Receiver::accepting().await, Receiver::accepting().await);
    let mut provider = Provider::start().await;
    let behind_proxy = format!(
        "[destinations.far]\nurl = 'http://app.invalid/hook'\nsecrets = [{{ env = 'APP_SECRET' }}]\nproxy = '{}'\n",
        proxy.url
    );
    let api = format!(
        "endpoints.shop.api = {{ key.file = 'api.key', base_url = 'http://api.invalid', proxy = '{}' }}\n",
        provider.url
    );
    let settings = format!(
        "{}{api}{behind_proxy}{}",
        crate::support::provider::SERVED_FOR_YEARS,
        direct.destination("near", "")
    );
    let mut app = App::stopped(Database::new().await, &settings);
    app.write("api.key", API_KEY);
    let mut serve = app.command(&["serve"]);
    serve.envs([("HTTP_PROXY", &proxy.url), ("HTTPS_PROXY", &proxy.url)]);
    app.serve_with(serve).await;

    app.deliver([thin(
        "payment_intent",
        &provider
            .happens(hookledger::testkit::provider::StoryName::Paid)
            .payment_id,
    )])
    .await;

    direct.wait_for(1).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 2)
        .await;
    assert_eq!(
        Vec::from_iter(
            proxy
                .all()
                .iter()
                .map(|request| request.headers["host"].clone())
        ),
        ["app.invalid"]
    );
    let mut doctor = app.command(&["doctor"]);
    doctor.env("HTTPS_PROXY", &proxy.url);
    assert!(
        Finished::run(doctor)
            .await
            .success()
            .stdout
            .contains("HTTPS_PROXY is ignored")
    );
}
