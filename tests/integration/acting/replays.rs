//! Replaying and holding dead letters.

use hookledger::testkit::provider::StoryName;
use hookledger::testkit::provider::api::Fault;
use serde_json::{Value, json};

use super::{last_recorded_result, named_events, only_notice};
use crate::support::App;
use crate::support::provider::Provider;
use crate::support::stripe::{event, paid, refund, refunded, thin, with};

fn refund_without_amount(payment: &str) -> Value {
    let broken = with(refund(payment, "re_0", 1), json!({"amount": null}));
    event("refund.created", broken)
}

async fn statuses_and_errors(app: &App) -> Value {
    let select = "SELECT status, last_error FROM hookledger.inbox ORDER BY id";
    app.db.rows(select).await
}

#[tokio::test]
async fn a_replay_that_needs_a_look_up_says_that_money_may_be_booked() {
    let mut provider = Provider::start().await;
    let app = provider.app("worker.retry = []").await;
    let payment = provider.happens(StoryName::Paid);
    provider.api.fail([Fault::Status(500)], Fault::None);
    app.deliver([thin("payment_intent", &payment.payment_id)])
        .await;
    app.db.wait_for_count("dead_letters", 1).await;

    let preview = app.cli(&["dead-letters", "replay", "1", "--dry-run"]).await;
    for words in ["provider will be asked", "money may be booked"] {
        assert!(preview.stdout.contains(words), "{words} in {preview:?}");
    }

    let result = app.json(&["dead-letters", "replay", "1"]).await;
    assert_eq!(named_events(only_notice(&result, "awaits_lookup")), [1]);
    assert_eq!(
        last_recorded_result(&app).await,
        "1 event, 1 event waiting for the provider"
    );
    app.db
        .wait_for_count("payments WHERE captured > 0", 1)
        .await;
}

#[tokio::test]
async fn a_replay_whose_cause_remains_names_the_event_that_still_fails() {
    let app = App::start().await;
    app.deliver([refund_without_amount("pi_1")]).await;

    let shown = app.cli(&["dead-letters", "replay", "1"]).await;
    assert!(shown.stdout.starts_with("Needs attention:"), "{shown:?}");

    let result = app
        .cli(&["dead-letters", "replay", "1", "--json"])
        .await
        .json();
    assert_eq!(named_events(only_notice(&result, "still_fails")), [1]);
}

#[tokio::test]
async fn a_replay_that_is_left_to_the_workers_is_no_plain_success() {
    let app = App::start().await;
    app.refuse_transfers().await;
    app.deliver([paid("pi_1", 1000)]).await;

    let preview = app
        .json(&["dead-letters", "replay", "1", "--dry-run"])
        .await;
    assert_eq!(named_events(only_notice(&preview, "queued")), [1]);

    let shown = app.cli(&["dead-letters", "replay", "1"]).await.success();
    assert!(shown.stdout.starts_with("Pending:"), "{shown:?}");
}

#[tokio::test]
async fn a_replayed_refund_that_still_has_no_capture_is_no_plain_success() {
    let app = App::with("worker.wait_for_payment = '1ms'").await;
    app.deliver([refunded("pi_1", "re_1", 100)]).await;
    app.db.wait_for_count("dead_letters", 1).await;

    let preview = app
        .json(&["dead-letters", "replay", "1", "--dry-run"])
        .await;
    assert_eq!(named_events(only_notice(&preview, "awaits_capture")), [1]);

    let shown = app.cli(&["dead-letters", "replay", "1"]).await.success();
    assert!(shown.stdout.starts_with("Pending:"), "{shown:?}");
}

#[tokio::test]
async fn a_large_replay_books_what_its_preview_showed() {
    let app = App::start().await;
    app.refuse_transfers().await;
    // The last payment's two events are the 100th and the 101st, and prove the same money.
    let others = (0..99).map(|number| paid(&format!("pi_a{number}"), 1));
    let events = others.chain([paid("pi_z", 1000), paid("pi_z", 1000)]);
    app.flood(events.map(|event| event.to_string())).await;
    app.db.wait_for_count("dead_letters", 101).await;
    app.db.execute("DROP FUNCTION refuse CASCADE").await;

    let preview = app.json(&["dead-letters", "replay", "--dry-run"]).await;
    let result = app.json(&["dead-letters", "replay", "--yes"]).await;

    assert_eq!(result["totals"], json!({"capture": {"USD": 1099}}));
    assert_eq!(preview["totals"], result["totals"]);
    assert_eq!(preview["message_count"], result["message_count"]);
}

#[tokio::test]
async fn a_held_dead_letter_keeps_its_error() {
    let app = App::start().await;
    app.deliver([refund_without_amount("pi_1")]).await;
    let error = statuses_and_errors(&app).await[0][1].clone();
    assert!(error.is_string());

    app.cli(&["events", "hold", "1"]).await.success();

    assert_eq!(statuses_and_errors(&app).await, json!([["held", error]]));
}

#[tokio::test]
async fn holding_a_dead_letter_lets_nothing_behind_it_through() {
    let app = App::with("endpoints.shop.on_failure = 'hold'").await;
    app.deliver([refund_without_amount("pi_1"), paid("pi_1", 1000)])
        .await;
    let before = statuses_and_errors(&app).await;

    assert_eq!(app.cli(&["events", "hold", "1"]).await.code, 1);

    assert_eq!(statuses_and_errors(&app).await, before);
    assert_eq!(app.transfers().await, json!([]));
    let replayed = app.json(&["dead-letters", "replay", "2"]).await;
    assert_eq!(named_events(only_notice(&replayed, "held")), [2]);
}
