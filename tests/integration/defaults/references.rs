//! An order reference that is edited at the provider.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::stripe::{CREATED, charge, event, intent, with};

fn ordered(kind: &str, object: Value, order: &str, seconds_later: i64) -> Value {
    let object = with(object, json!({"metadata": {"order_id": order}}));
    with(
        event(kind, object),
        json!({"created": CREATED + seconds_later}),
    )
}

fn created_for_order_99(payment: &str) -> Value {
    ordered(
        "payment_intent.created",
        intent(payment, "requires_confirmation", 100, 0),
        "order-99",
        0,
    )
}

/// The reference that a payment ends with, which must be the same in every order of its events.
async fn reference_in_every_order(app: &App, story: impl Fn(&str) -> Vec<Value>) -> Value {
    let length = story("").len();
    let mut references = Vec::new();
    for order in (0..length).permutations(length) {
        let payment = format!("pi_{}", app.db.count("payments").await);
        let events = story(&payment);
        app.deliver(order.into_iter().map(|place| &events[place]))
            .await;
        let reference =
            format!("SELECT reference FROM hookledger.payments WHERE payment_id = '{payment}'");
        references.push(app.db.rows(&reference).await[0].clone());
    }
    assert!(references.iter().all_equal(), "{references:?}");
    app.cli(&["audit"]).await.success();
    references.remove(0)
}

#[tokio::test]
async fn the_value_at_the_capture_stands_over_earlier_and_later_ones() {
    let story = |payment: &str| {
        vec![
            created_for_order_99(payment),
            ordered("charge.succeeded", charge(payment, 100), "order-100", 60),
            // In the same second, and later in byte order.
            ordered("charge.updated", charge(payment, 100), "order-101", 60),
            ordered("charge.updated", charge(payment, 100), "order-102", 900),
        ]
    };
    assert_eq!(
        reference_in_every_order(&App::start().await, story).await,
        "order-100"
    );
}

#[tokio::test]
async fn until_the_capture_the_newest_value_stands() {
    let story = |payment: &str| {
        vec![
            created_for_order_99(payment),
            ordered(
                "payment_intent.requires_action",
                intent(payment, "requires_action", 100, 0),
                "order-100",
                60,
            ),
        ]
    };
    assert_eq!(
        reference_in_every_order(&App::start().await, story).await,
        "order-100"
    );
}

#[tokio::test]
async fn the_same_holds_where_no_event_type_names_the_capture() {
    let square = hookledger::testkit::provider::Dialect::Square;
    let app = App::of(square, "").await;
    let steps = [
        ("APPROVED", "order-99", 0),
        ("COMPLETED", "order-100", 1),
        ("COMPLETED", "order-101", 2),
    ];
    for (round, order) in steps.iter().permutations(3).enumerate() {
        for (status, reference, minute) in order {
            let payment = json!({
                "id": format!("p{round}"), "status": status, "reference_id": reference,
                "total_money": {"amount": 100, "currency": "USD"},
            });
            let event = json!({
                "event_id": format!("e{round}-{minute}"), "type": "payment.updated",
                "created_at": format!("2026-01-01T00:0{minute}:00Z"), "data": {"object": {"payment": payment}},
            });
            assert_eq!(app.post_as(square, "", event).await, 200);
            app.settle().await;
        }
    }
    let references = "SELECT reference, count(*) FROM hookledger.payments GROUP BY 1";
    assert_eq!(app.db.rows(references).await, json!([["order-100", 6]]));
}
