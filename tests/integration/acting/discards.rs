//! What a discard leaves behind.

use serde_json::{Value, json};

use super::{last_recorded_result, named_events, only_notice, post_action};
use crate::support::App;
use crate::support::console::Console;
use crate::support::stripe::{charge, event, intent, paid, refunded, with};

fn intent_succeeded(payment: &str, amount: i64) -> Value {
    event(
        "payment_intent.succeeded",
        intent(payment, "succeeded", amount, amount),
    )
}

#[tokio::test]
async fn a_discard_names_the_event_that_proves_the_same_money_and_offers_to_discard_it() {
    let app = App::start().await;
    let charge_event = paid("pi_1", 1000);
    app.deliver([&intent_succeeded("pi_1", 1000), &charge_event])
        .await;

    let shown = app.cli(&["events", "discard", "1", "--dry-run"]).await;
    let charge_event_id = charge_event["id"].as_str().unwrap();
    for words in [
        "no money moves",
        charge_event_id,
        "hookledger events discard 1 2",
    ] {
        assert!(shown.stdout.contains(words), "{words} in {shown:?}");
    }

    let result = app.json(&["events", "discard", "1"]).await;
    let notice = only_notice(&result, "money_stays");
    assert_eq!(named_events(notice), [2]);
    assert_eq!(app.transfers().await, json!([["capture", 1000]]));

    let (_, taken_up) = post_action(&app, &notice["offer"]).await;
    assert_eq!(
        taken_up["totals"],
        json!({"capture_reversal": {"USD": 1000}})
    );
    assert_eq!(taken_up["notices"], json!([]));
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_discard_that_reverses_its_money_offers_no_other_event() {
    let app = App::start().await;
    app.deliver([
        paid("pi_1", 1000),
        refunded("pi_1", "re_1", 100),
        refunded("pi_1", "re_2", 100),
        paid("pi_2", 900),
        paid("pi_2", 90_000),
    ])
    .await;

    for wrong_event in ["3", "5"] {
        let result = app.json(&["events", "discard", wrong_event]).await;
        assert_eq!(result["transfer_count"], 1);
        assert_eq!(result["notices"], json!([]));
    }
}

#[tokio::test]
async fn several_events_are_discarded_together_or_not_at_all() {
    let app = App::start().await;
    app.deliver([intent_succeeded("pi_1", 1000), paid("pi_1", 1000)])
        .await;

    for (events, status) in [(json!([]), 400), (json!([1, 2, 99]), 404)] {
        let action = json!({"action": "discard_events", "events": events});
        assert_eq!(post_action(&app, &action).await.0, status);
    }
    assert_eq!(app.db.count("inbox WHERE status = 'discarded'").await, 0);

    let result = app
        .json(&["events", "discard", "1", "2", "2", "--yes"])
        .await;
    assert_eq!(result["events"], 2);
    assert_eq!(app.payment("pi_1").await, Value::Null);
}

#[tokio::test]
async fn discarding_a_capture_names_the_refund_that_loses_it() {
    let app = App::with("worker.wait_for_payment = '1ms'").await;
    app.deliver([paid("pi_1", 1000), refunded("pi_1", "re_1", 100)])
        .await;

    let preview = app.json(&["events", "discard", "1", "--dry-run"]).await;
    let notice = only_notice(&preview, "awaits_capture");
    assert_eq!(named_events(notice), [2]);
    assert!(notice["text"].as_str().unwrap().contains("dead letters"));

    app.cli(&["events", "discard", "1"]).await.success();
    app.db
        .wait_for_count("dead_letters WHERE inbox_id = 2", 1)
        .await;
}

#[tokio::test]
async fn the_other_body_of_a_discarded_event_cannot_be_taken() {
    let app = App::start().await;
    let first = paid("pi_1", 1000);
    let other = with(
        first.clone(),
        json!({"data": {"object": charge("pi_1", 90_000)}}),
    );
    app.deliver([first]).await;
    assert_eq!(app.post("shop", other.to_string()).await, 409);
    app.cli(&["events", "discard", "1"]).await.success();

    let refused = app
        .cli(&["conflicts", "resolve", "1", "--keep=other"])
        .await;

    assert_eq!(refused.code, 1);
    assert!(refused.stderr.contains("was discarded"), "{refused:?}");
    assert_eq!(app.payment("pi_1").await, Value::Null);
    app.cli(&["conflicts", "resolve", "1", "--keep=first"])
        .await
        .success();
}

#[tokio::test]
async fn a_payment_without_events_still_shows_its_capture_and_the_reversal() {
    let app = App::start().await;
    app.deliver([paid("pi_1", 1250)]).await;

    app.cli(&["events", "discard", "1"]).await.success();

    let recorded = last_recorded_result(&app).await.to_string();
    assert!(
        recorded.contains("1 new transfer (capture reversal $12.50)"),
        "{recorded}"
    );
    let page = Console::log_in(&app).await.page("/search?q=pi_1").await;
    for words in [
        "Payment pi_1",
        ">capture<",
        ">capture reversal<",
        "$12.50",
        "/events/1",
    ] {
        assert!(page.contains(words), "{words} in {page}");
    }
    app.cli(&["audit"]).await.success();
    let rebuilt = app.cli(&["rebuild", "--yes"]).await.success();
    assert!(rebuilt.stdout.contains("nothing to change"), "{rebuilt:?}");
}
