//! What `erase --customer` could overlook: a payment to which only a body leads, and an item in
//! somebody else's request.

use std::process::Stdio;

use serde_json::{Value, json};

use super::providers::adyen_sale;
use super::{ERASED, KEPT, erase};
use crate::support::App;
use crate::support::adyen::{AUTOMATIC, item};
use crate::support::stripe::with;

const SALE: &str = "8815000000000001";
const OTHER_SALE: &str = "8815000000000002";
const THIRD_SALE: &str = "8815000000000003";
/// An ID with an `@` is stored only in bodies.
const SHOPPER: &str = ERASED.email;

async fn post(app: &App, items: &[&Value]) {
    let wrap = |item: &&Value| json!({"NotificationRequestItem": item});
    let items = Vec::from_iter(items.iter().map(wrap));
    let batch = json!({"live": "false", "notificationItems": items});
    assert_eq!(app.post_as(AUTOMATIC, "", &batch).await, 200);
    app.settle().await;
}

/// It has the shopper's name, and not their ID.
fn refund(number: usize) -> Value {
    let reference = format!("8816{number:012}");
    ERASED.described_in(item("REFUND", SALE, &reference, 1))
}

fn with_other_amount(item: &Value) -> Value {
    let amount = json!({"currency": "EUR", "value": 999});
    with(item.clone(), json!({"amount": amount}))
}

#[tokio::test]
async fn the_body_that_leads_to_a_dead_letter_stays_as_long_as_that_does() {
    let app = App::of(AUTOMATIC, "").await;
    post(&app, &[&adyen_sale(&ERASED, SHOPPER, SALE)]).await;
    post(&app, &[&adyen_sale(&ERASED, SHOPPER, OTHER_SALE)]).await;
    app.refuse_transfers().await;
    post(&app, &[&refund(1)]).await;
    app.db.execute("DROP FUNCTION refuse CASCADE").await;

    let first = erase(&app, SHOPPER, &[]).await;
    assert_eq!(first.code, 1);
    let says_why = "event 1 keeps its body, since that leads";
    assert!(first.stdout.contains(says_why), "{first:?}");
    let left = "SELECT id FROM hookledger.inbox WHERE body IS NOT NULL ORDER BY id";
    assert_eq!(app.db.rows(left).await, json!([1, 3]));

    app.json(&["dead-letters", "replay", "3"]).await;
    app.settle().await;
    let second = erase(&app, SHOPPER, &[]).await.success().json();
    assert_eq!(second["bodies_removed"], 2);
    ERASED.assert_is_gone(&app).await;
}

#[tokio::test]
async fn a_killed_erasure_leaves_the_body_that_leads_to_the_rest() {
    let app = App::of(AUTOMATIC, "").await;
    post(&app, &[&adyen_sale(&ERASED, SHOPPER, SALE)]).await;
    // They take two transactions.
    let refunds = Vec::from_iter((0..110).map(refund));
    for some_refunds in refunds.chunks(10) {
        post(&app, &Vec::from_iter(some_refunds)).await;
    }

    let gate = app.db.shut_gate("BEFORE UPDATE ON hookledger.bodies").await;
    let only_at_the_last = "DROP TRIGGER gate ON hookledger.bodies;
        CREATE TRIGGER gate BEFORE UPDATE ON hookledger.outcomes
        FOR EACH ROW WHEN (new.inbox_id = 111) EXECUTE FUNCTION gate()";
    app.db.execute(only_at_the_last).await;
    let mut command = app.command(&["erase", "--customer", SHOPPER, "--yes"]);
    let mut erasing = command.stdout(Stdio::null()).spawn().unwrap();
    gate.reached().await;
    erasing.kill().unwrap();
    erasing.wait().unwrap();
    gate.open().await;
    assert_eq!(app.db.count("inbox WHERE body IS NOT NULL").await, 11);

    erase(&app, SHOPPER, &[]).await.success();
    ERASED.assert_is_gone(&app).await;
}

#[tokio::test]
async fn a_conflict_loses_only_the_items_of_the_erased_shopper() {
    let app = App::of(AUTOMATIC, "").await;
    let of_a_guest = KEPT.described_in(item("AUTHORISATION", OTHER_SALE, OTHER_SALE, 1000));
    let of_a_shopper = adyen_sale(&KEPT, "kept", THIRD_SALE);
    post(&app, &[&of_a_guest, &of_a_shopper]).await;
    let conflicting = [&of_a_guest, &of_a_shopper].map(with_other_amount);
    let sale = adyen_sale(&ERASED, SHOPPER, SALE);
    post(&app, &[&conflicting[0], &conflicting[1], &sale, &refund(1)]).await;
    let open = "conflicts WHERE resolved_at IS NULL";
    assert_eq!(app.db.count(open).await, 2);

    let preview = erase(&app, SHOPPER, &["--dry-run"]).await.success().json();
    let result = erase(&app, SHOPPER, &[]).await.success().json();

    ERASED.assert_is_gone(&app).await;
    // The request of the two events, and both items in each conflict.
    assert_eq!(result["bodies_removed"], 5);
    assert_eq!(with(preview, json!({"dry_run": false})), result);
    assert_eq!(app.db.count("inbox WHERE body IS NOT NULL").await, 2);
    assert_eq!(app.db.count(open).await, 2);

    for conflict in ["1", "2"] {
        app.json(&["conflicts", "resolve", conflict, "--keep=other", "--yes"])
            .await;
    }
    assert_eq!(app.payment(OTHER_SALE).await[1], 999);
    app.assert_sound().await;
}

#[tokio::test]
async fn a_conflict_that_names_the_customer_goes_although_its_event_is_anothers() {
    let app = App::start().await;
    let first = KEPT.pays("pi_1");
    app.deliver([&first]).await;
    let mut other = with(ERASED.pays("pi_1"), json!({"id": first["id"]}));
    other["data"]["object"]["amount_captured"] = json!(999);
    assert_eq!(app.post("shop", other.to_string()).await, 409);

    let result = erase(&app, ERASED.id, &[]).await.success().json();

    assert_eq!([&result["bodies_removed"], &result["resolved"]], [1, 1]);
    ERASED.assert_is_gone(&app).await;
    KEPT.assert_is_stored(&app).await;
}

#[tokio::test]
async fn an_item_that_is_repeated_beside_anothers_is_blanked() {
    let app = App::of(AUTOMATIC, "").await;
    let (sale, refund) = (adyen_sale(&ERASED, SHOPPER, SALE), refund(1));
    post(&app, &[&sale, &refund]).await;
    post(
        &app,
        &[&sale, &refund, &adyen_sale(&KEPT, "kept", OTHER_SALE)],
    )
    .await;
    let kept_traces = KEPT.traces(&app).await;

    let result = erase(&app, SHOPPER, &[]).await.success().json();
    assert_eq!(result["bodies_removed"], 3);
    ERASED.assert_is_gone(&app).await;
    assert_eq!(KEPT.traces(&app).await, kept_traces);

    // Now only a repeat names the shopper, and its request waits for another's dead letter.
    app.refuse_transfers().await;
    post(&app, &[&sale, &adyen_sale(&KEPT, "kept", THIRD_SALE)]).await;
    app.db.execute("DROP FUNCTION refuse CASCADE").await;
    let waiting = erase(&app, SHOPPER, &[]).await;
    assert_eq!(waiting.code, 1);
    assert!(waiting.stdout.contains("Replay or discard"), "{waiting:?}");

    let failed = "SELECT id::text FROM hookledger.inbox WHERE status = 'failed'";
    let failed = app.db.rows(failed).await;
    app.json(&["dead-letters", "replay", failed[0].as_str().unwrap()])
        .await;
    app.settle().await;
    erase(&app, SHOPPER, &[]).await.success();
    ERASED.assert_is_gone(&app).await;
    app.assert_sound().await;
}
