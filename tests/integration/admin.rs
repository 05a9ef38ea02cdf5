//! The admin API and the console.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::console::Console;
use crate::support::eventful::{MARKUP, PAGES, eventful, eventful_with_orders_and_billing};
use crate::support::{ADMIN_TOKEN, App, Database, Finished};

async fn get(app: &App, path: &str) -> (u16, Value) {
    let answer = app.admin(path).send().await.unwrap();
    (answer.status().as_u16(), answer.json().await.unwrap())
}

fn post(app: &App, path: &str) -> reqwest::RequestBuilder {
    app.http
        .post(format!("http://{}{path}", app.server().admin))
}

#[tokio::test]
async fn every_route_answers_as_its_openapi_document_says_and_needs_the_token() {
    let (app, _receiver) = eventful_with_orders_and_billing().await;
    Console::with_token(&app, &app.token("viewer").await).await;
    let (_, document) = get(&app, "/api/v1/openapi.json").await;
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:api", document.clone()).unwrap();
    let mut check = |path: &str, method: &str, part: &str, value: &Value| {
        let path_key = path
            .replace('/', "~1")
            .replace('{', "%7B")
            .replace('}', "%7D");
        let schema = compiler
            .compile(
                &format!(
                    "urn:api#/paths/{path_key}/{method}/{part}/content/application~1json/schema"
                ),
                &mut schemas,
            )
            .unwrap();
        assert!(
            schemas.validate(&json!(7), schema).is_err(),
            "{path} describes nothing"
        );
        schemas
            .validate(value, schema)
            .unwrap_or_else(|error| panic!("{path}: {error:#}"));
    };

    for (path, methods) in document["paths"].as_object().unwrap() {
        // A download has no JSON to check.
        if methods["get"].is_null() || path.ends_with("/export") {
            continue;
        }
        let real = path.replace(
            "{id}",
            if path.contains("dead-letters") {
                "5"
            } else {
                "1"
            },
        );
        let real = real
            .replace("payments/1", "payments/4")
            .replace("subscriptions/1", "subscriptions/sub_1")
            .replace("months/1", "months/2026-01")
            .replace("customers/1", "customers/cus_1")
            .replace("{reference}", "order-1");
        let (status, answer) = get(&app, &real).await;
        assert!(
            status == 200 && answer != json!([]) && answer["items"] != json!([]),
            "{real}: {status} {answer}"
        );
        check(path, "get", "responses/200", &answer);
        let bare = app
            .http
            .get(format!("http://{}{real}", app.server().admin))
            .send()
            .await
            .unwrap();
        assert_eq!(bare.status(), 401, "{path}");
        check(
            path,
            "get",
            "responses/default",
            &bare.json().await.unwrap(),
        );
        assert_eq!(
            app.http
                .get(format!("http://{}{real}", app.server().public))
                .bearer_auth(ADMIN_TOKEN)
                .send()
                .await
                .unwrap()
                .status(),
            404
        );
    }

    let terms = json!({"currency": "USD", "amount": 1, "mode": "test", "accounts": ["default"]});
    let (_, order) = app.put_order("order-2", &terms).await;
    check("/api/v1/orders/{reference}", "put", "requestBody", &terms);
    check("/api/v1/orders/{reference}", "put", "responses/200", &order);

    let replay = json!({"action": "replay_matching", "filter": {"reason": "rejected"}});
    check("/api/v1/actions", "post", "requestBody", &replay);
    assert_eq!(
        post(&app, "/api/v1/actions")
            .json(&replay)
            .send()
            .await
            .unwrap()
            .status(),
        401
    );
    for (query, dead_letters) in [
        ("dry_run=true", 2),
        ("force=true&actor=bot&reason=mended", 1),
    ] {
        let answer: Value = post(&app, &format!("/api/v1/actions?{query}"))
            .bearer_auth(ADMIN_TOKEN)
            .json(&replay)
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap();
        check("/api/v1/actions", "post", "responses/200", &answer);
        assert_eq!(
            (
                &answer["transfer_count"],
                app.db.count("dead_letters").await
            ),
            (&json!(1), dead_letters)
        );
    }
    assert_eq!(
        app.db
            .count("actions WHERE (claimed_name, via, reason) = ('bot', 'api', 'mended')")
            .await,
        1
    );
    for (query, action, status) in [
        ("", json!({"action": "hold", "event": 2}), 409),
        ("", json!({"action": "hold", "event": 99}), 404),
        ("dryrun=true", replay, 400),
    ] {
        assert_eq!(
            post(&app, &format!("/api/v1/actions?{query}"))
                .bearer_auth(ADMIN_TOKEN)
                .json(&action)
                .send()
                .await
                .unwrap()
                .status(),
            status
        );
    }
}

#[tokio::test]
async fn lists_page_by_cursor_and_search_by_any_id_or_text() {
    let (app, _receiver) = eventful().await;
    let ids = async |query: &str| {
        let (_, page) = get(&app, &format!("/api/v1/events?{query}")).await;
        (
            page["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|event| event["id"].as_i64().unwrap())
                .collect::<Vec<_>>(),
            page["cursor"].clone(),
        )
    };
    assert_eq!(ids("limit=4").await, (vec![6, 5, 4, 3], json!("3")));
    assert_eq!(ids("limit=4&cursor=3").await, (vec![2, 1], json!(null)));
    let by_order = serde_urlencoded::to_string([("search", MARKUP)]).unwrap();
    for (query, found) in [
        ("search=pi_1", vec![4, 3, 2]),
        ("search=ch_pi_1", vec![4, 3, 2]),
        (&by_order, vec![1]),
        ("text=re_1", vec![3]),
        ("status=failed&mode=test", vec![6, 5]),
    ] {
        assert_eq!(ids(query).await.0, found, "{query}");
    }
    for query in ["limit=0", "status=odd", "search=%00"] {
        assert_eq!(
            get(&app, &format!("/api/v1/events?{query}")).await.0,
            400,
            "{query}"
        );
    }
}

#[tokio::test]
async fn without_a_token_only_health_and_metrics_are_served() {
    let mut app = App::stopped(Database::new().await, "");
    app.remove_admin_token();
    app.serve(&[]).await;
    for (path, status) in [
        ("/healthz", 200),
        ("/metrics", 200),
        ("/", 404),
        ("/login", 404),
        ("/api/v1/events", 404),
        ("/api/v1/openapi.json", 404),
    ] {
        assert_eq!(
            app.admin(path).send().await.unwrap().status(),
            status,
            "{path}"
        );
    }
}

#[tokio::test]
async fn the_console_needs_a_session_shows_markup_as_text_and_takes_no_forged_form() {
    let (app, _receiver) = eventful_with_orders_and_billing().await;
    let form = |path, fields: &[(&str, &str)]| {
        post(&app, path)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(serde_urlencoded::to_string(fields).unwrap())
    };
    assert_eq!(
        form("/login", &[("token", "wrong")])
            .send()
            .await
            .unwrap()
            .status(),
        401
    );
    let login = form(
        "/login",
        &[
            ("token", ADMIN_TOKEN),
            ("name", MARKUP),
            ("next", "//elsewhere.example"),
        ],
    )
    .send()
    .await
    .unwrap();
    assert_eq!(login.headers()["location"], "/");
    let cookie = login.headers()["set-cookie"]
        .to_str()
        .unwrap()
        .split(';')
        .next()
        .unwrap();

    // A parent domain's cookie of the same name comes first, and must not hide ours.
    let open_only = app
        .admin("/mismatches?all=false")
        .header("cookie", format!("hookledger_session=stale; {cookie}"));
    let open_only = open_only.send().await.unwrap().text().await.unwrap();
    assert!(
        open_only.contains("Show the resolved ones too"),
        "{open_only}"
    );

    let mut shown = String::new();
    for &path in PAGES {
        let forged = app
            .admin(path)
            .header("cookie", format!("{cookie}0"))
            .send()
            .await
            .unwrap();
        assert!(
            forged.headers()["location"]
                .to_str()
                .unwrap()
                .starts_with("/login"),
            "{path}"
        );
        let page = app
            .admin(path)
            .header("cookie", cookie)
            .send()
            .await
            .unwrap();
        assert_eq!(page.status(), 200, "{path}");
        assert!(
            page.headers()["content-security-policy"]
                .to_str()
                .unwrap()
                .starts_with("default-src 'none'")
        );
        shown += &page.text().await.unwrap();
    }
    assert!(
        !shown.contains("<img src=x")
            && shown.contains("&lt;img src=x")
            && shown.contains("₩15,000")
            && shown.contains("$12.50")
    );

    let discard = [
        ("action", r#"{"action":"discard","event":2}"#),
        ("reason", "forged"),
        ("csrf", "guess"),
    ];
    assert_eq!(
        form("/act", &discard)
            .header("cookie", cookie)
            .send()
            .await
            .unwrap()
            .status(),
        403
    );
    assert_eq!(app.db.count("inbox WHERE status = 'discarded'").await, 0);
}

/// It uses `admin.token`, since it may revoke any other.
#[tokio::test]
#[ignore = "needs schemathesis, named by HOOKLEDGER_SCHEMATHESIS"]
async fn schemathesis_finds_no_server_error_and_no_answer_that_breaks_the_document() {
    let (app, _receiver) = eventful_with_orders_and_billing().await;
    let checks = "not_a_server_error,content_type_conformance,response_schema_conformance";
    let examples = std::env::var("HOOKLEDGER_CASES").unwrap_or("20".into());

    let mut schemathesis = Command::new(std::env::var("HOOKLEDGER_SCHEMATHESIS").unwrap());
    schemathesis
        .current_dir(app.folder.path())
        .env("no_proxy", "127.0.0.1")
        .arg("run")
        .arg(format!("http://{}/api/v1/openapi.json", app.server().admin))
        .args(["--header", &format!("Authorization: Bearer {ADMIN_TOKEN}")])
        .args(["--checks", checks, "--phases", "coverage,fuzzing"])
        .args(["--seed", "1", "--max-examples", &examples]);
    let run = Finished::run(schemathesis).await;

    println!("{}", run.stdout);
    assert_eq!(run.code, 0, "{}", run.stderr);
    assert!(app.db.count("actions WHERE via = 'api'").await > 20);
    assert!(!app.server().log().contains("panicked"));
}
