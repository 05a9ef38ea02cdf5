//! Plays payments, orders and a subscription until the app has had a message of each type.

use hookledger::testkit::provider::StoryName;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::attention::CHECK_OFTEN;
use crate::support::bank::{january, payout, payout_event};
use crate::support::billing::{
    MONTH, PERIOD_END, checkout, event_at, invoice, subscription_event, subscription_until,
};
use crate::support::orders::paid_for;
use crate::support::provider::Provider;
use crate::support::receiver::{Received, Receiver};
use crate::support::stripe::{charge, event, paid, refunded, with};

/// A forwarded type is the provider's name and its own type. This one stands for them all.
const FORWARDED: &str = "stripe.charge.succeeded";

const STORIES: [StoryName; 4] = [
    StoryName::Canceled,
    StoryName::Declined,
    StoryName::DisputeWon,
    StoryName::FailedRefund,
];

pub async fn as_received() -> Vec<String> {
    let mut lines = Vec::new();
    for message in one_of_each_type().await {
        let kind = message["type"].as_str().unwrap();
        if kind == FORWARDED || !kind.starts_with("stripe.") {
            lines.push(format!("message type {kind}"));
        }
        lines.extend(data_fields(&message));
    }
    lines
}

/// Some types come several times.
pub async fn one_of_each_type() -> Vec<Value> {
    let receiver = Receiver::accepting().await;
    let app = App::with(&receiver.destination("app", "events = ['*']")).await;

    // The order's reference comes after the money, and so has a message of its own.
    let sale = paid("pi_1", 100);
    let with_order = with(
        charge("pi_1", 100),
        json!({"metadata": {"order_id": "1042"}}),
    );
    app.deliver([&sale, &event("charge.updated", with_order)])
        .await;

    let mut provider = Provider::start().await;
    for story in STORIES {
        // One at a time, since events that are booked together can skip a state.
        for webhook in provider.happens(story).events {
            assert_eq!(app.post("shop", webhook.body).await, 200);
            app.settle().await;
        }
    }

    // Its `order.paid` would be withdrawn if the refund overtook it.
    app.expect_order("order-1", 100).await;
    app.deliver([
        paid_for("order-1", "pi_half", 50),
        paid_for("order-1", "pi_whole", 100),
    ])
    .await;
    wait_for_all_messages(&app).await;
    app.deliver([
        refunded("pi_half", "re_half", 50),
        refunded("pi_whole", "re_whole", 100),
    ])
    .await;

    app.expect_order("order-2", 100).await;
    let forged = paid_for("order-2", "pi_forged", 100);
    app.deliver([&forged]).await;
    // A discard withdraws the messages that have yet to go out.
    wait_for_all_messages(&app).await;
    app.cli(&["events", "discard", forged["id"].as_str().unwrap()])
        .await
        .success();
    live_a_subscription(&app).await;
    app.deliver([payout("po_1", 100, 5)]).await;
    app.import(&january(&[(5, 100, "po_1")])).await;
    app.deliver([payout_event("po_2", "failed", 200, 6)]).await;
    wait_for_all_messages(&app).await;

    let with_alerts = format!("{CHECK_OFTEN}{}", receiver.for_alerts("ops", ""));
    let _checking = app.replica_with(&with_alerts, "all").await;
    have_a_problem(&app, &receiver).await;

    receiver.all().iter().map(Received::json).collect()
}

async fn have_a_problem(app: &App, receiver: &Receiver) {
    app.make_dead_letters(&[("pi_dead", 100)]).await;
    receiver.wait_for_alert("dead_letters", 1).await;

    app.cli(&["dead-letters", "replay", "--all", "--yes"])
        .await
        .success();
    app.let_pass("6 minutes").await;
    receiver.wait_for_alert("dead_letters", 2).await;
}

async fn live_a_subscription(app: &App) {
    let renewed = subscription_until("sub_1", "active", PERIOD_END + MONTH);
    app.deliver([
        subscription_event(0, "sub_1", "active"),
        checkout("sub_1", "user-1"),
        event_at(10, "customer.subscription.updated", renewed),
        subscription_event(20, "sub_1", "past_due"),
        subscription_event(30, "sub_1", "paused"),
        subscription_event(40, "sub_1", "active"),
        subscription_event(50, "sub_1", "canceled"),
        event_at(0, "invoice.finalized", invoice("in_1", "sub_1", "open")),
        event_at(
            10,
            "invoice.payment_failed",
            invoice("in_1", "sub_1", "open"),
        ),
        event_at(20, "invoice.paid", invoice("in_1", "sub_1", "paid")),
        event_at(30, "invoice.voided", invoice("in_2", "sub_1", "void")),
    ])
    .await;
}

/// Lines like `message subscription data status`, if it is about a subscription, an invoice, a
/// payout or a problem.
fn data_fields(message: &Value) -> Vec<String> {
    let (subject, _) = message["type"].as_str().unwrap().split_once('.').unwrap();
    if !["subscription", "invoice", "payout", "attention"].contains(&subject) {
        return Vec::new();
    }

    let data = &message["data"];
    let mut fields: Vec<String> = data.as_object().unwrap().keys().cloned().collect();
    if let Some(item) = data["items"][0].as_object() {
        fields.extend(item.keys().map(|key| format!("items[].{key}")));
    }
    fields
        .iter()
        .map(|field| format!("message {subject} data {field}"))
        .collect()
}

async fn wait_for_all_messages(app: &App) {
    let written = app.db.count("outbox").await;
    app.db
        .wait_for_count("deliveries WHERE status = 'succeeded'", written)
        .await;
}
