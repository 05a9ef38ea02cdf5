//! Destinations of kind `email`.

use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;

use super::{assert_is_not_logged_or_stored, sale, sample_by_api};
use crate::support::mailpit::Mailpit;
use crate::support::stripe::event;
use crate::support::{App, Database};

const PASSWORD: &str = "correct-horse-7-staple";
const LOGIN: &str = "smtp.username = 'ledger'\nsmtp.password.file = 'password'\n";
const TRUST: &str = "tls.ca = 'ca.pem'\n";
const WITH_TLS_AND_LOGIN: &str =
    "--smtp-tls-cert server.pem --smtp-tls-key server.key --smtp-auth-file users";

fn destination(name: &str, port: u16, keys: &str) -> String {
    format!(
        "[destinations.{name}]
         kind = 'email'
         from = 'Hookledger <ledger@shop.example>'
         to = ['ops@shop.example', 'Büro <finance@shop.example>']
         smtp.host = '127.0.0.1'
         smtp.port = {port}
         {keys}\n"
    )
}

async fn app_with_certificates() -> App {
    let app = App::stopped(Database::new().await, "");
    app.make_authority("ca");
    app.make_authority("other-ca");
    app.make_certificate("server", "ca");
    app.write("users", format!("ledger:{PASSWORD}"));
    app.write("password", PASSWORD);
    app
}

#[tokio::test]
#[ignore = "needs Mailpit"]
async fn a_mail_goes_by_starttls_and_its_refusals_are_retried_with_the_same_id() {
    let mut app = app_with_certificates().await;
    let options = format!("{WITH_TLS_AND_LOGIN} --smtp-require-starttls");
    let server = Mailpit::start(&app, &options).await;
    let keys = format!("{LOGIN}{TRUST}events = ['payment.*']\nretry = ['1m', '1m', '1m']");
    let config = destination("ops", server.port, &keys);
    app.configure(&format!(
        "admin.console_url = 'https://console.example'\n{config}"
    ));
    app.write("password", "a wrong password");
    app.serve(&[]).await;

    let state_after = async |attempts: i64| {
        app.db.wait_for_count("delivery_attempts", attempts).await;
        let select = "SELECT last_error, due_at > now() + '4 minutes' AS waits_longer,
                             (SELECT failures FROM hookledger.destinations) AS failures
                      FROM hookledger.deliveries";
        app.db.rows(select).await[0].clone()
    };
    // This also sets the count of failures back to 0.
    let send_now = async || app.cli(&["deliveries", "send-now", "ops"]).await.success();

    app.deliver([sale("pi_1", "Bestellung für Zoë")]).await;
    let wrong_login = json!(["answered 535 (no login, or a wrong one)", true, 1]);
    assert_eq!(state_after(1).await, wrong_login);

    app.write("password", PASSWORD);
    app.reload().await;
    server.refuse_recipients(Some(451)).await;
    send_now().await;
    assert_eq!(
        state_after(2).await,
        json!(["answered 451 (try again later)", false, 1])
    );

    server.refuse_recipients(None).await;
    send_now().await;
    assert_eq!(state_after(3).await, json!([null, null, 0]));

    let [mail] = &server.mails().await[..] else {
        panic!("not one mail");
    };
    let delivery = app.json(&["deliveries", "show", "1"]).await;
    let message_id = delivery["message_id"].as_str().unwrap();
    assert_eq!(mail["MessageID"], format!("{message_id}@shop.example"));
    assert_eq!(mail["Subject"], "[Test mode] Payment captured: $12.50");
    assert_eq!(mail["Username"], "ledger");
    assert_eq!(
        mail["To"][1],
        json!({ "Name": "Büro", "Address": "finance@shop.example" })
    );
    let text = mail["Text"].as_str().unwrap();
    assert!(
        text.contains("Payment: pi_1\r\nOrder: Bestellung für Zoë\r\n"),
        "{text}"
    );
    assert!(
        text.contains("https://console.example/search?q=pi_1&"),
        "{text}"
    );
    assert_is_not_logged_or_stored(&app, PASSWORD).await;
}

#[tokio::test]
#[ignore = "needs Mailpit"]
async fn tls_is_verified_and_a_password_never_goes_to_a_server_without_it() {
    let mut app = app_with_certificates().await;
    let implicit = Mailpit::start(&app, &format!("{WITH_TLS_AND_LOGIN} --smtp-require-tls")).await;
    let plain = Mailpit::start(&app, "--smtp-auth-accept-any --smtp-auth-allow-insecure").await;
    let over_tls = format!("{LOGIN}smtp.security = 'tls'\n");
    let destinations = [
        destination("implicit", implicit.port, &format!("{over_tls}{TRUST}")),
        destination(
            "distrustful",
            implicit.port,
            &format!("{over_tls}tls.ca = 'other-ca.pem'"),
        ),
        destination("downgraded", plain.port, &format!("{LOGIN}{TRUST}")),
    ];
    app.configure(&destinations.concat());
    app.serve(&[]).await;

    assert_eq!(sample_by_api(&app, "implicit").await["status"], 250);
    for (name, cause) in [("distrustful", "UnknownIssuer"), ("downgraded", "STARTTLS")] {
        let result = sample_by_api(&app, name).await;
        assert!(result["error"].to_string().contains(cause), "{result}");
    }

    let subjects: Vec<_> = implicit
        .mails()
        .await
        .iter()
        .map(|mail| mail["Subject"].clone())
        .collect();
    assert_eq!(subjects, ["[Sample] Needs attention: 1 dead letter"]);
    assert!(plain.mails().await.is_empty());
}

#[tokio::test]
#[ignore = "needs Mailpit"]
async fn outside_text_adds_no_header_and_no_recipient() {
    let mut app = App::stopped(Database::new().await, "");
    let relay = Mailpit::start(&app, "").await;
    app.configure(&destination("ops", relay.port, "events = ['stripe.*']"));
    app.serve(&[]).await;

    let kind = "a\r\nBcc: spy@evil.example\r\n\r\n.\r\n =?utf-8?q?hidden?=";
    let customer = json!({ "id": "cus_1", "object": "customer" });
    app.deliver([event(kind, customer)]).await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", 1)
        .await;

    let [mail] = &relay.mails().await[..] else {
        panic!("not one mail");
    };
    let subject = mail["Subject"].as_str().unwrap();
    assert!(subject.contains("Bcc: spy@evil.example"), "{subject}");
    assert!(subject.ends_with("?q?hidden?="), "{subject}");
    assert_eq!(mail["Bcc"], json!([]));
    assert_eq!(mail["Headers"]["Auto-Submitted"], json!(["auto-generated"]));
}

#[tokio::test]
async fn the_timeout_ends_an_attempt_at_a_server_that_greets_and_falls_silent() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let app = App::stopped(
        Database::new().await,
        &destination("ops", port, "timeout = '300ms'"),
    );

    let greet = async {
        let (mut connection, _) = listener.accept().await.unwrap();
        _ = connection.write_all(b"220 ready\r\n").await;
        connection
    };
    let (_kept_open, run) = tokio::join!(greet, app.cli(&["deliveries", "test", "ops", "--json"]));

    assert_eq!(run.code, 1);
    assert_eq!(run.json()["error"], "no answer in time");
}
