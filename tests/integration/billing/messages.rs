//! One message for each change of a subscription or invoice, with its whole state.

use serde_json::{Value, json};

use crate::support::App;
use crate::support::billing::{
    CUSTOMER, MONTH, PERIOD_END, event_at, invoice, subscription, subscription_event,
    subscription_until,
};
use crate::support::stripe::with;

const UPDATED: &str = "customer.subscription.updated";

#[tokio::test]
async fn each_change_in_a_subscriptions_life_has_its_message() {
    let app = App::start().await;
    let life = [
        ("incomplete", 0, "subscription.updated"),
        ("trialing", 0, "subscription.started"),
        ("active", 1, "subscription.renewed"),
        ("active", 2, "subscription.renewed"),
        ("past_due", 2, "subscription.past_due"),
        ("unpaid", 2, "subscription.updated"),
        ("active", 2, "subscription.updated"),
        ("paused", 2, "subscription.paused"),
        ("active", 3, "subscription.resumed"),
        ("canceled", 3, "subscription.ended"),
    ];
    for (second, (status, period, _)) in (0..).zip(life) {
        let object = subscription_until("sub_1", status, PERIOD_END + period * MONTH);
        // The second event of each change tells nothing new.
        app.deliver([object.clone(), object].map(|object| event_at(second, UPDATED, object)))
            .await;
    }

    let feed = app.whole_feed("subscription.*").await;
    let types: Vec<&Value> = feed.iter().map(|message| &message["type"]).collect();
    assert_eq!(json!(types), json!(life.map(|(_, _, kind)| kind)));
    assert!(feed.is_sorted_by(|old, new| {
        old["data"]["revision"].as_i64() < new["data"]["revision"].as_i64()
    }));
    assert_eq!(
        feed.last().unwrap()["data"],
        json!({
            "provider": "stripe", "account": "default", "mode": "test", "subscription_id": "sub_1",
            "customer_id": CUSTOMER, "reference": null, "status": "canceled", "provider_status": "canceled",
            "items": [{"price_id": "price_basic", "product_id": "prod_app", "quantity": 1}],
            "current_period_end": "2100-04-01T00:00:00Z", "trial_end": null, "cancel_at": null,
            "revision": app.subscription("sub_1").await["revision"], "cause": "webhook",
        })
    );
}

#[tokio::test]
async fn an_older_snapshot_that_comes_late_sends_nothing_and_keeps_the_revision() {
    let app = App::start().await;
    app.deliver([subscription_event(10, "sub_1", "active")])
        .await;
    let before = app.subscription("sub_1").await;

    let late = ["past_due", "incomplete"].map(|status| subscription_event(9, "sub_1", status));
    app.deliver(late).await;
    assert_eq!(app.subscription("sub_1").await, before);
    assert_eq!(
        app.messages_about("sub_1").await,
        json!(["subscription.started"])
    );
}

#[tokio::test]
async fn a_subscription_from_before_the_account_was_served_renews_and_does_not_start() {
    let app = App::start().await;
    let before = subscription_until("sub_old", "active", PERIOD_END - MONTH);
    let mut renewal = event_at(MONTH, UPDATED, subscription("sub_old", "active"));
    renewal["data"]["previous_attributes"] = json!({"items": {"data": before["items"]["data"]}});

    app.deliver([renewal]).await;
    assert_eq!(
        app.messages_about("sub_old").await,
        json!(["subscription.renewed"])
    );
}

#[tokio::test]
async fn each_failed_attempt_is_told_once_unless_the_invoice_is_paid_by_then() {
    let app = App::start().await;
    let at = |seconds, kind, status| event_at(seconds, kind, invoice("in_1", "sub_1", status));
    app.deliver([
        at(0, "invoice.created", "draft"),
        at(1, "invoice.finalized", "open"),
        at(2, "invoice.updated", "open"),
        at(2, "invoice.payment_failed", "open"),
        at(3, "invoice.payment_failed", "open"),
        at(5, "invoice.paid", "paid"),
        at(5, "invoice.payment_succeeded", "paid"),
        at(4, "invoice.payment_failed", "open"),
    ])
    .await;

    assert_eq!(
        app.messages_about("in_1").await,
        json!([
            "invoice.updated",
            "invoice.updated",
            "invoice.payment_failed",
            "invoice.payment_failed",
            "invoice.paid",
        ])
    );
    assert_eq!(
        app.last_message_about("in_1").await,
        json!({
            "provider": "stripe", "account": "default", "mode": "test", "invoice_id": "in_1",
            "customer_id": CUSTOMER, "subscription_id": "sub_1", "status": "paid", "currency": "USD",
            "total": 1250, "amount_paid": 1250, "revision": app.invoice("in_1").await["revision"],
            "cause": "webhook",
        })
    );
    assert_eq!(app.db.count("ledger_transfers").await, 0);
}

#[tokio::test]
async fn a_tie_is_a_mismatch_until_a_later_snapshot_comes() {
    let app = App::start().await;
    app.deliver(["active", "past_due"].map(|status| subscription_event(1, "sub_1", status)))
        .await;
    let sides = "SELECT kind, ours ->> 'status' AS ours, theirs ->> 'status' AS theirs FROM hookledger.mismatches";
    assert_eq!(
        app.db.rows(sides).await,
        json!([["tied_snapshots", "past_due", "active"]])
    );

    app.deliver([subscription_event(2, "sub_1", "active")])
        .await;
    assert_eq!(app.mismatches_of("sub_1").await, json!([]));
    assert_eq!(app.last_message_about("sub_1").await["status"], "active");
}

#[tokio::test]
async fn an_event_that_is_booked_again_after_a_restore_has_the_same_message_id() {
    let events = [(0, "active"), (1, "paused"), (2, "active"), (3, "paused")]
        .map(|(second, status)| subscription_event(second, "sub_1", status));
    let select = "SELECT message_id FROM hookledger.outbox WHERE payment_id = 'sub_1' ORDER BY id";

    let (first, restored) = (App::start().await, App::start().await);
    first.deliver(&events).await;
    restored.deliver(&events).await;
    assert_eq!(first.db.rows(select).await, restored.db.rows(select).await);
    let distinct =
        "SELECT count(DISTINCT message_id) FROM hookledger.outbox WHERE payment_id = 'sub_1'";
    assert_eq!(first.db.rows(distinct).await, json!([4]));
}

#[tokio::test]
async fn the_same_event_in_another_api_version_is_no_conflict() {
    let app = App::start().await;
    let first = subscription_event(0, "sub_1", "active");
    app.deliver([&first]).await;

    let mut older = with(first.clone(), json!({"api_version": "2020-08-27"}));
    older["data"]["object"]["items"]["data"][0]["price"] = json!({"id": "price_basic"});
    assert_eq!(app.post("shop", older.to_string()).await, 200);

    older["data"]["object"]["status"] = json!("canceled");
    assert_eq!(app.post("shop", older.to_string()).await, 409);
}

#[tokio::test]
async fn a_prorated_total_is_rounded_where_stripe_has_more_decimals_than_the_currency() {
    let app = App::start().await;
    for (id, total, rounded) in [("in_1", 1_234_567, 12_346), ("in_2", -149, -1)] {
        let amounts = json!({"currency": "ugx", "total": total});
        let object = with(invoice(id, "sub_1", "open"), amounts);
        app.deliver([event_at(0, "invoice.finalized", object)])
            .await;
        assert_eq!(app.invoice(id).await["total"], rounded);
    }
}
