//! Billing events are evidence like any other: `audit`, `rebuild`, `discard` and `prune`.

use serde_json::{Value, json};

use crate::support::App;
use crate::support::billing::{
    CUSTOMER, checkout, invoice, invoice_payment, paid_by_customer, subscription_event,
};
use crate::support::receiver::Receiver;
use crate::support::stripe::event;

async fn discard(app: &App, event: &Value) -> Value {
    let id = event["id"].as_str().unwrap();
    app.json(&["events", "discard", id, "--reason=forged", "--yes"])
        .await
}

/// The session also names the invoice, which is so filed under two entities.
fn checkout_with_invoice() -> Value {
    let mut session = checkout("sub_1", "user-1");
    session["data"]["object"]["invoice"] = json!("in_1");
    session
}

async fn with_one_renewal(settings: &str) -> App {
    let app = App::with(settings).await;
    app.deliver([
        subscription_event(0, "sub_1", "active"),
        checkout_with_invoice(),
        event("invoice.paid", invoice("in_1", "sub_1", "paid")),
        invoice_payment("in_1", "pi_1"),
        paid_by_customer("pi_1"),
    ])
    .await;
    app
}

async fn all_that_is_shown(app: &App) -> Vec<Value> {
    let mut shown = Vec::new();
    for view in ["subscriptions", "invoices", "payments"] {
        let select = format!(
            "SELECT to_jsonb(v) - '{{id,revision,updated_at}}'::text[] FROM hookledger.{view} v"
        );
        shown.push(app.db.rows(&select).await);
    }
    shown
}

#[tokio::test]
async fn an_audit_finds_each_kind_of_damage_and_a_rebuild_mends_it() {
    let app = with_one_renewal("").await;
    let checked = app.json(&["audit"]).await;
    assert_eq!([&checked["subscriptions"], &checked["invoices"]], [1, 1]);
    let truth = all_that_is_shown(&app).await;

    let damages = [
        "UPDATE hookledger.billing_records SET status = 'canceled' WHERE kind = 'subscription'",
        "UPDATE hookledger.billing_records SET status = 'nonsense'",
        "UPDATE hookledger.billing_records SET total = 1 WHERE kind = 'invoice'",
        "UPDATE hookledger.billing_records SET items = '[]' WHERE kind = 'subscription'",
        "UPDATE hookledger.billing_records SET overdue_at = NULL",
        "UPDATE hookledger.billing_records SET memory = '{}'",
        "UPDATE hookledger.billing_records SET memory = '7'",
        "DELETE FROM hookledger.billing_records",
        "DELETE FROM hookledger.mentions",
        "DELETE FROM hookledger.also_filed",
        "UPDATE hookledger.payment_records SET subscription_id = 'sub_other' WHERE alias_of IS NULL",
        "UPDATE hookledger.payment_records SET reference = NULL, inherits_reference = false",
        "UPDATE hookledger.payment_records SET inherits_reference = false",
        "UPDATE hookledger.outcomes SET evidence = NULL, payment_id = NULL, outcome = 'no_payment'
         WHERE payment_id = 'in_1'",
        "TRUNCATE hookledger.billing_records, hookledger.mentions, hookledger.also_filed",
    ];
    for damage in damages {
        app.db.execute(damage).await;
        assert_eq!(app.cli(&["audit"]).await.code, 1, "{damage}");

        app.cli(&["rebuild", "--yes"]).await.success();
        let audit = app.cli(&["audit"]).await;
        assert_eq!(audit.code, 0, "{damage}: {}", audit.stdout);
        assert_eq!(all_that_is_shown(&app).await, truth, "{damage}");
        assert_eq!(app.last_message_about("sub_1").await["status"], "active");
    }
    assert_eq!(app.db.count("ledger_transfers").await, 1);
}

#[tokio::test]
async fn discarding_a_forged_cancellation_brings_the_true_state_back() {
    let receiver = Receiver::accepting().await;
    let app = with_one_renewal(&receiver.destination("app", "events = ['subscription.*']")).await;
    receiver.wait_for(2).await;
    app.cli(&["deliveries", "pause", "app"]).await.success();

    // The true event is passed over while the forged end stands.
    let forged = subscription_event(1, "sub_1", "canceled");
    app.deliver([&forged, &subscription_event(2, "sub_1", "past_due")])
        .await;
    app.db
        .wait_for_count("deliveries WHERE status = 'pending'", 1)
        .await;

    let done = discard(&app, &forged).await;
    assert_eq!(
        [&done["subscriptions"], &done["deliveries_canceled"]],
        [1, 1]
    );
    app.cli(&["deliveries", "resume", "app"]).await.success();

    let last = receiver.wait_for(3).await.pop().unwrap().json();
    assert_eq!(last["type"], "subscription.past_due");
    assert_eq!(last["data"]["cause"], "rebuild");
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn a_subscription_that_was_only_forged_ends_and_can_still_come_true() {
    let app = App::start().await;
    let forged = subscription_event(0, "sub_1", "active");
    app.deliver([&forged]).await;

    discard(&app, &forged).await;
    assert_eq!(app.subscription("sub_1").await, Value::Null);
    assert_eq!(
        app.messages_about("sub_1").await,
        json!(["subscription.ended"])
    );
    let ended = app.last_message_about("sub_1").await;
    assert_eq!(ended["status"], "canceled");
    app.cli(&["audit"]).await.success();

    app.deliver([subscription_event(0, "sub_1", "active")])
        .await;
    let types = json!(["subscription.ended", "subscription.started"]);
    assert_eq!(app.messages_about("sub_1").await, types);
    assert!(app.subscription("sub_1").await["revision"].as_i64() > ended["revision"].as_i64());
    let ids = "SELECT count(DISTINCT message_id) FROM hookledger.outbox WHERE payment_id = 'sub_1'";
    assert_eq!(app.db.rows(ids).await, json!([3]));
}

#[tokio::test]
async fn a_message_stays_if_a_true_event_bears_out_the_discarded_one() {
    let app = App::start().await;
    let events = [0, 1].map(|second| subscription_event(second, "sub_1", "active"));
    app.deliver(&events).await;

    discard(&app, &events[0]).await;
    assert_eq!(
        app.messages_about("sub_1").await,
        json!(["subscription.started"])
    );
}

#[tokio::test]
async fn discarding_a_forged_link_takes_it_from_the_payment_and_its_waiting_messages() {
    let app = App::start().await;
    let forged_reference = checkout("sub_1", "thief");
    let forged_payment = invoice_payment("in_1", "pi_1");
    app.deliver([
        &forged_reference,
        &forged_payment,
        &subscription_event(0, "sub_1", "active"),
        &event("invoice.paid", invoice("in_1", "sub_1", "paid")),
        &paid_by_customer("pi_1"),
    ])
    .await;
    let in_feed = async |text: &str| {
        json!(app.whole_feed("payment.*,subscription.*").await)
            .to_string()
            .contains(text)
    };
    assert!(in_feed("thief").await);

    discard(&app, &forged_reference).await;
    assert_eq!(
        app.links("pi_1").await,
        json!([CUSTOMER, "in_1", "sub_1", null])
    );
    assert!(!in_feed("thief").await);

    discard(&app, &forged_payment).await;
    assert_eq!(app.links("pi_1").await, json!([CUSTOMER, null, null, null]));
    assert!(!in_feed("in_1").await);
    let types = json!(["payment.captured", "payment.updated", "payment.updated"]);
    assert_eq!(app.messages_about("pi_1").await, types);
    assert_eq!(app.db.count("ledger_transfers").await, 1);
    app.cli(&["audit"]).await.success();
}

#[tokio::test]
async fn pruning_keeps_every_body_that_gave_billing_facts() {
    let app = with_one_renewal("retention.bodies = '1s'").await;
    let customer = json!({"id": CUSTOMER, "object": "customer"});
    app.deliver([event("customer.updated", customer)]).await;

    app.db.wait_for_count("inbox WHERE body IS NULL", 1).await;
    let pruned = "SELECT event_type FROM hookledger.inbox WHERE body IS NULL";
    assert_eq!(app.db.rows(pruned).await, json!(["customer.updated"]));
    app.cli(&["audit"]).await.success();
}
