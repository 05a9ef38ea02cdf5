//! SIGHUP applies new and changed endpoints and destinations, whole or not at all.

use hookledger::testkit::provider::StoryName;
use serde_json::json;

use super::EU;
use crate::support::App;
use crate::support::orders::paid_for;
use crate::support::provider::{API_KEY, Provider};
use crate::support::receiver::Receiver;
use crate::support::stripe::{paid, thin};

#[tokio::test]
async fn new_and_changed_endpoints_and_destinations_take_effect_and_are_named() {
    let (first, second, added) = (
        Receiver::accepting().await,
        Receiver::accepting().await,
        Receiver::accepting().await,
    );
    let app = App::with(&first.destination("app", "")).await;
    assert_eq!(app.post("eu", paid("pi_0", 100).to_string()).await, 404);

    let sections = second.destination("app", "") + &added.destination("books", "");
    app.configure(&format!(
        "server.max_body = '2MiB'\nendpoints.shop.reference_from = 'currency'\n{EU}{sections}"
    ));
    let line = app.reload().await;

    assert_eq!(line["added"], "destinations.books, endpoints.eu");
    assert_eq!(line["changed"], "destinations.app, endpoints.shop");
    assert_eq!(
        app.server().wait_for_log("until a restart").await["settings"],
        "server.max_body"
    );
    assert_eq!(
        app.post("eu", paid_for("o1", "pi_eu", 100).to_string())
            .await,
        200
    );
    app.deliver([paid("pi_shop", 100)]).await;
    assert_eq!(
        app.db
            .rows("SELECT reference FROM hookledger.payments ORDER BY payment_id")
            .await,
        json!(["o1", "usd"])
    );
    for receiver in [&second, &added] {
        assert_eq!(
            receiver.wait_for(1).await[0].json()["data"]["payment_id"],
            "pi_shop"
        );
    }
    assert_eq!(first.all().len(), 0);

    // The request from before the reload is all that needs attention.
    let refusal = "1 refused request lately that reached no known endpoint";
    app.wait_for_attention(refusal).await;
    assert_eq!(app.attention().await, refusal);
}

#[tokio::test]
async fn a_new_api_brings_look_ups_and_the_schedule() {
    let mut provider = Provider::start().await;
    let app = App::start().await;
    app.write("api.key", API_KEY);
    app.configure(&provider.settings("endpoints.shop.api.reconcile_every = '200ms'"));
    app.reload().await;

    app.deliver([thin(
        "payment_intent",
        &provider.happens(StoryName::Paid).payment_id,
    )])
    .await;

    app.db
        .wait_for_count("payments WHERE status = 'captured'", 1)
        .await;
    app.db.wait_for_count("coverage", 1).await;
}

#[tokio::test]
async fn an_empty_or_partly_wrong_file_changes_nothing() {
    let app = App::start().await;
    let unreadable =
        "[destinations.app]\nurl = 'http://127.0.0.1:1/'\nsecrets = [{ file = 'absent' }]";

    for file in ["", "# on its way\n", "[admin]\nlisten = '127.0.0.1:0'"] {
        app.write("hookledger.toml", file);
        assert!(
            app.reload().await["error"]
                .as_str()
                .unwrap()
                .contains("has no endpoint")
        );
    }
    app.configure(&format!("{EU}{unreadable}"));
    assert!(
        app.reload().await["error"]
            .as_str()
            .unwrap()
            .contains("absent")
    );

    assert_eq!(app.post("eu", paid("pi_1", 100).to_string()).await, 404);
    assert_eq!(app.post("shop", paid("pi_1", 100).to_string()).await, 200);
    assert_eq!(
        app.admin("/api/v1/payments").send().await.unwrap().status(),
        200
    );
    app.wait_for_metric("reload_failed", |failed| failed == 1.0)
        .await;
}

#[tokio::test]
async fn what_has_left_the_file_stays_until_a_restart() {
    let receiver = Receiver::accepting().await;
    let app = App::with(&format!(
        "retention.bodies = 'off'\n{EU}{}",
        receiver.destination("app", "")
    ))
    .await;

    app.configure("");
    app.reload().await;

    let kept = app.server().wait_for_log("until a restart").await;
    assert_eq!(
        kept["settings"],
        "destinations.app, endpoints.eu, retention.bodies"
    );
    assert_eq!(app.post("eu", paid("pi_eu", 100).to_string()).await, 200);
    app.deliver([paid("pi_shop", 100)]).await;
    receiver.wait_for(1).await;
}
