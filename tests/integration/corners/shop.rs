//! What a shop's app and its operator meet.

use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::corners::{Scripted, orders_of};
use crate::support::orders::{charge_for, paid_for};
use crate::support::shop::Shop;
use crate::support::stripe::{CREATED, charge, event, paid, with};

const A_MONTH_LATER: i64 = CREATED + 31 * 86_400;
/// Between the old orders and what happens to them.
const MOVED_IN: &str = "endpoints.shop.announce_from = 2026-01-15T00:00:00Z\n";

fn later(event: Value) -> Value {
    with(event, json!({"created": A_MONTH_LATER}))
}

fn dispute(payment: &str, status: &str, movements: &[i64]) -> Value {
    let transaction = |amount| json!({"id": format!("txn_{amount}"), "amount": amount, "currency": "usd", "created": A_MONTH_LATER});
    json!({
        "id": format!("du_{payment}"), "object": "dispute", "payment_intent": payment, "status": status,
        "amount": 1000, "currency": "usd", "balance_transactions": Vec::from_iter(movements.iter().map(transaction)),
    })
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn a_won_dispute_on_an_order_from_before_the_move_ships_nothing() {
    let shop = Shop::start("test").await;
    let app = App::with(&format!("{MOVED_IN}{}", shop.destination())).await;
    for (number, order) in orders_of(3).into_iter().enumerate() {
        let (payment, reference) = (format!("pi_{number}"), format!("o{number}"));
        shop.place_order(&app, &reference, 1000).await;
        let events = [
            paid_for(&reference, &payment, 1000),
            later(event(
                "charge.dispute.created",
                dispute(&payment, "needs_response", &[-1000]),
            )),
            later(event(
                "charge.dispute.funds_reinstated",
                dispute(&payment, "won", &[-1000, 1000]),
            )),
        ];
        app.deliver(order.iter().map(|&place| &events[place])).await;
    }
    shop.catch_up(&app).await;

    assert_eq!(
        app.messages_of("pi_0").await,
        json!(["payment.disputed", "payment.dispute_reversed"])
    );
    assert!(shop.shipments().await.is_empty());
}

#[tokio::test]
#[ignore = "needs Python with examples/fulfil/requirements.txt"]
async fn what_the_old_handler_has_shipped_does_not_ship_again_when_it_is_paid_anew() {
    let shop = Shop::start("test").await;
    let app = App::with(&format!("{MOVED_IN}{}", shop.destination())).await;
    for reference in ["new", "old", "shipped"] {
        shop.place_order(&app, reference, 1000).await;
    }
    shop.rows("INSERT INTO shipments VALUES ('old'), ('shipped')")
        .await;

    let session = json!({"object": "checkout.session", "payment_intent": "pi_new", "client_reference_id": "new"});
    app.deliver([
        later(paid("pi_new", 1000)),
        later(event("checkout.session.completed", session)),
    ])
    .await;

    let old = charge_for("old", "pi_old", 1000);
    app.deliver([
        event("charge.succeeded", old.clone()),
        later(event(
            "charge.failed",
            with(old.clone(), json!({"status": "failed"})),
        )),
        later(event(
            "charge.succeeded",
            with(old, json!({"id": "ch_again"})),
        )),
        later(paid_for("shipped", "pi_second", 1000)),
    ])
    .await;
    shop.catch_up(&app).await;

    assert_eq!(app.db.count("outbox WHERE type = 'order.paid'").await, 3);
    assert_eq!(shop.shipments().await, ["new", "old", "shipped"]);
    assert_eq!(shop.rows("SELECT * FROM reviews").await, json!([]));
}

/// The rows of `payments show` for the events of this type.
fn rows_of<'a>(shown: &'a str, event_type: &str) -> Vec<&'a str> {
    let events = shown
        .split("\n\n")
        .find(|section| section.starts_with("Events"))
        .unwrap();
    events
        .lines()
        .filter(|line| line.contains(event_type))
        .collect()
}

#[tokio::test]
async fn payments_show_says_what_a_deposit_and_its_reversal_proved() {
    let api = Scripted::start().await;
    let app = App::of(Dialect::Toss, &api.api("off")).await;
    let payment = |status: &str| {
        json!({
            "paymentKey": "tviva1", "orderId": "order-1", "status": status, "method": "가상계좌", "currency": "KRW",
            "totalAmount": 15000, "balanceAmount": 15000, "requestedAt": "2026-01-01T09:00:00+09:00",
            "approvedAt": (status == "DONE").then_some("2026-01-01T10:00:00+09:00"),
        })
    };
    api.answer("/v1/payments/tviva1", payment("WAITING_FOR_DEPOSIT"));
    for (status, at) in [
        ("DONE", "2026-01-01T10:00:00.000000"),
        ("WAITING_FOR_DEPOSIT", "2026-01-01T10:05:00.000000"),
    ] {
        let body = json!({"eventType": "PAYMENT_STATUS_CHANGED", "createdAt": at, "data": payment(status)});
        assert_eq!(app.post_as(Dialect::Toss, status, body).await, 200);
        app.settle_lookups().await;
    }
    assert_eq!(
        app.transfers().await,
        json!([["capture", 15000], ["capture_reversal", 15000]])
    );

    let shown = app
        .cli(&["payments", "show", "tviva1"])
        .await
        .success()
        .stdout;
    let webhooks = rows_of(&shown, "PAYMENT_STATUS_CHANGED");
    assert!(webhooks[0].contains("captured ₩15,000"), "{shown}");
    assert!(webhooks[1].contains("no capture stands"), "{shown}");
    assert!(
        rows_of(&shown, "lookup")[0].contains("no capture stands"),
        "{shown}"
    );
}

#[tokio::test]
async fn payments_show_says_what_an_event_without_money_proved() {
    let app = App::start().await;
    let session = json!({"object": "checkout.session", "payment_intent": "pi_1", "client_reference_id": "o1"});
    let held_back = json!({
        "id": "re_1", "object": "refund", "payment_intent": "pi_1", "amount": 300, "currency": "usd",
        "status": "pending", "balance_transaction": null,
    });
    app.deliver([
        event(
            "charge.pending",
            with(charge("pi_1", 1000), json!({"status": "pending"})),
        ),
        event("checkout.session.completed", session),
        paid("pi_1", 1000),
        event("refund.created", held_back),
    ])
    .await;

    let shown = app
        .cli(&["payments", "show", "pi_1"])
        .await
        .success()
        .stdout;
    for (event_type, words) in [
        ("charge.pending", "a price of $10.00"),
        ("checkout.session.completed", "its order is o1"),
        ("charge.succeeded", "  captured $10.00  "),
        (
            "refund.created",
            "in question: Stripe holds the refund re_1 back",
        ),
    ] {
        assert!(
            rows_of(&shown, event_type)[0].contains(words),
            "{words} in {shown}"
        );
    }
}
