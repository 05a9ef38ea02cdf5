//! Who gets these messages, and what else meets them.

use serde_json::json;

use super::{alerting, dead_letter, settings};
use crate::support::App;
use crate::support::attention::CHECK_OFTEN;
use crate::support::console::{Console, assert_says};
use crate::support::receiver::Receiver;
use crate::support::stripe::paid;

#[tokio::test]
async fn only_who_names_them_gets_them_whatever_its_modes_and_no_app_reads_them() {
    let (ops, everything) = (Receiver::accepting().await, Receiver::accepting().await);
    let narrow = "modes = ['test']\nproviders = ['stripe']\naccounts = ['default']";
    let destinations =
        ops.for_alerts("ops", narrow) + &everything.destination("app", "events = ['*']");
    let app = App::with(&format!("{CHECK_OFTEN}{destinations}")).await;
    dead_letter(&app).await;
    ops.wait_for_alert("dead_letters", 1).await;

    app.deliver([paid("pi_1", 100)]).await;
    everything.wait_for(2).await;
    let delivered = "SELECT DISTINCT destination FROM hookledger.deliveries d
                     JOIN hookledger.outbox m ON m.id = d.outbox_id WHERE type LIKE 'attention.%'";
    assert_eq!(app.db.rows(delivered).await, json!(["ops"]));
    assert_eq!(app.whole_feed("*").await.len(), 2);

    let asking = "messages?types=attention.*&modes=test";
    let (status, page) = app.read(&app.token("viewer").await, asking).await;
    assert_eq!(status, 200);
    assert_eq!(page["messages"][0]["data"]["problem"], "1 dead letter");
    let (status, refusal) = app.read(&app.token("app").await, asking).await;
    assert_eq!(status, 403, "{refusal}");
}

#[tokio::test]
async fn a_message_without_an_event_is_shown_retried_audited_and_pruned_like_any_other() {
    let (app, ops) = alerting("").await;
    app.deliver([paid("pi_1", 100)]).await;
    dead_letter(&app).await;
    let message = ops.wait_for_alert("dead_letters", 1).await;
    let attention_id = message["data"]["attention_id"].as_str().unwrap();
    let delivered = "deliveries WHERE status = 'succeeded'";
    app.db.wait_for_count(delivered, 1).await;

    let row = "SELECT provider, account, mode, inbox_id, payment_id, payload
               FROM hookledger.outbox WHERE type = 'attention.opened'";
    assert_eq!(
        app.db.rows(row).await,
        json!([[null, null, null, null, attention_id, message]])
    );

    let delivery = app.json(&["deliveries", "show", "1"]).await;
    assert_eq!(delivery["inbox_id"], json!(null));
    let listed = app.cli(&["deliveries", "list"]).await.success();
    assert!(listed.stdout.contains(attention_id), "{listed:?}");
    let console = Console::with_token(&app, &app.token("viewer").await).await;
    assert_says(&console.page("/deliveries").await, attention_id);
    let page = console.page("/deliveries/1").await;
    assert_says(&page, "1 dead letter");
    assert!(!page.contains("/events/0"));

    app.cli(&["deliveries", "retry", "1"]).await.success();
    assert_eq!(ops.wait_for_alert("dead_letters", 2).await, message);
    app.db.wait_for_count(delivered, 1).await;
    for command in [
        &["erase", "--payment=pi_1", "--reason=asked", "--yes"][..],
        &["rebuild", "--yes"],
        &["audit"],
    ] {
        app.cli(command).await.success();
    }

    app.configure(&settings(&ops, "retention.bodies = '1ms'"));
    app.cli(&["prune", "--yes"]).await.success();
    let kept = "outbox WHERE type = 'attention.opened'";
    assert_eq!(app.db.count(kept).await, 0);
    app.wait_for_check().await;
    assert_eq!(app.db.count(kept).await, 0);
}

#[tokio::test]
async fn a_message_quotes_no_error_and_no_operators_note() {
    let (app, ops) = alerting(&Receiver::accepting().await.destination("app", "")).await;
    app.start_settlement("2025-12-01").await;
    let stop_sync =
        "UPDATE hookledger.settlement_accounts SET last_error = 'jane@example.com is no amount'";
    app.db.execute(stop_sync).await;
    let note = "--reason=until Jane Roe has paid";
    let pause = ["deliveries", "pause", "--destination=app", note];
    app.cli(&pause).await.success();

    let paused = ops.wait_for_alert("pending_deliveries", 1).await;
    assert_eq!(
        paused["data"]["problem"],
        "Destination app (paused) has 0 messages pending"
    );
    let stopped = ops.wait_for_alert("settlement_sync", 1).await;
    assert_eq!(
        stopped["data"]["problem"],
        "Reading the settlement of stripe:default:test has stopped"
    );
    assert_eq!(stopped["data"]["subject"], "stripe:default:test");

    let shown = app.attention().await;
    assert!(
        shown.contains("Jane Roe") && shown.contains("jane@example.com"),
        "{shown}"
    );
}
