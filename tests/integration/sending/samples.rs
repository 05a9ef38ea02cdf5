//! `deliveries test`, by the command line, the API and the console.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{sale, sample_by_api};
use crate::browser::run_script;
use crate::deliveries::signature;
use crate::support::console::{Console, assert_says};
use crate::support::receiver::Receiver;
use crate::support::{ADMIN_TOKEN, APP_SECRET, App};

const HOSTILE_ANSWER: &str = "<script>alert(1)</script> \u{1b}[2J is down";

async fn broken_app() -> Receiver {
    Receiver::start(|_| async { (StatusCode::BAD_GATEWAY, HOSTILE_ANSWER) }).await
}

fn fields(message: &Value) -> BTreeSet<&str> {
    let data = message["data"].as_object().unwrap();
    data.keys().map(String::as_str).collect()
}

#[tokio::test]
async fn a_sample_is_signed_and_shaped_like_a_message_but_cannot_pass_for_one() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "headers.X-Team = 'billing'")).await;

    let test = ["deliveries", "test", "app", "--type", "order.paid"];
    let shown = app.cli(&test).await.success().stdout;
    assert!(
        shown.contains("took the sample") && shown.contains("200"),
        "{shown}"
    );

    let request = &receiver.all()[0];
    assert_eq!(
        request.headers["webhook-signature"],
        signature(APP_SECRET, request)
    );
    assert_eq!(request.headers["x-team"], "billing");
    assert_eq!(request.headers["hookledger-sample"], "true");
    let order = request.json();
    assert_eq!(order["type"], "sample.order.paid");
    assert_eq!(order["data"]["mode"], "test");
    assert!(
        order["data"]["reference"]
            .as_str()
            .unwrap()
            .starts_with("sample_")
    );

    assert_eq!(
        sample_by_api(&app, "app").await["type"],
        "sample.payment.captured"
    );
    assert_eq!(app.db.count("outbox").await, 0);
    assert_eq!(
        app.recorded("via, result", "action = 'send_sample'").await,
        json!([
            ["cli", "the sample was taken"],
            ["api", "the sample was taken"]
        ])
    );

    app.deliver([sale("pi_1", "1042")]).await;
    let [first, sample, real] = &receiver.wait_for(3).await[..] else {
        panic!("not three requests");
    };
    assert_ne!(first.id(), sample.id());
    assert!(!real.headers.contains_key("hookledger-sample"));
    let (sample, real) = (sample.json(), real.json());
    assert_eq!(
        fields(&sample),
        &fields(&real) | &BTreeSet::from(["sample"])
    );
}

#[tokio::test]
async fn a_failure_is_shown_as_text_everywhere_and_counts_against_nothing() {
    let receiver = broken_app().await;
    let app = App::with(&receiver.destination("app", "events = ['stripe.invoice.*']")).await;

    let failed = app.cli(&["deliveries", "test", "app"]).await;
    assert_eq!(failed.code, 1);
    assert!(
        failed.stdout.contains("answered 502 Bad Gateway"),
        "{failed:?}"
    );
    assert!(failed.stdout.contains(r"\u{1b}[2J is down"), "{failed:?}");
    assert_eq!(receiver.types(), ["sample.stripe.invoice.event"]);

    let result = sample_by_api(&app, "app").await;
    assert_eq!(
        json!([result["ok"], result["status"], result["answer"]]),
        json!([false, 502, HOSTILE_ANSWER])
    );

    let console = Console::log_in(&app).await;
    assert_says(&console.page("/deliveries").await, "Send a sample");
    let csrf = console.csrf().await;
    let form = |csrf| [("csrf", csrf), ("destination", "app"), ("type", "")];
    let page = console
        .follow(console.post("/samples", &form(&csrf)).await)
        .await;
    assert_says(&page, "did not take it: answered 502");
    assert!(page.contains("&lt;script&gt;"));
    assert_eq!(
        console.post("/samples", &form("forged")).await.status(),
        403
    );

    let viewer = Console::with_token(&app, &app.token("viewer").await).await;
    assert!(!viewer.page("/deliveries").await.contains("Send a sample"));

    let mistyped = app
        .cli(&["deliveries", "test", "app", "--type", "order.payed"])
        .await;
    assert!(mistyped.code == 2 && mistyped.stderr.contains("no message has this type"));
    let unknown = json!({ "destination": "ap" });
    assert_eq!(
        app.call(ADMIN_TOKEN, "POST", "samples", &unknown).await.0,
        404
    );

    assert_eq!(receiver.all().len(), 3);
    assert_eq!(app.db.count("destinations WHERE failures = 0").await, 1);
}

#[tokio::test]
#[ignore = "needs Chromium, node, and `npm ci --prefix tests/sdk`"]
async fn a_sample_is_sent_from_the_browser() {
    let receiver = broken_app().await;
    let app = App::with(&receiver.destination("app", "")).await;

    let base = format!("http://{}", app.server().admin);
    run_script("sample.js", &[&base, ADMIN_TOKEN]).await;

    assert_eq!(receiver.types(), ["sample.order.paid"]);
}
