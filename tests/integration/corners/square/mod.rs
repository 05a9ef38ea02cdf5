//! Square, and the objects that its tests share.

mod dates;
mod tenders;

use hookledger::testkit::provider::{Dialect, Webhook};
use serde_json::{Value, json};

use crate::support::App;
use crate::support::corners::Scripted;
use crate::support::dialects::signed;
use crate::support::stripe::with;

const SELLER: &str = "MLSELLER";
const MARCH: &str = "2025-03-10T10:00:00Z";

fn usd(amount: i64) -> Value {
    json!({"amount": amount, "currency": "USD"})
}

/// A completed card payment.
fn payment(id: &str, amount: i64) -> Value {
    json!({
        "id": id, "status": "COMPLETED", "amount_money": usd(amount), "total_money": usd(amount),
        "source_type": "CARD", "card_details": {"card": {"card_brand": "VISA"}}, "location_id": "L1",
        "created_at": MARCH, "updated_at": MARCH,
    })
}

/// A completed refund to the card that paid.
fn refund(payment_id: &str, amount: i64) -> Value {
    json!({
        "id": format!("{payment_id}_r"), "status": "COMPLETED", "payment_id": payment_id, "amount_money": usd(amount),
        "destination_type": "CARD", "created_at": MARCH, "updated_at": MARCH,
    })
}

/// It is sent when its object was updated.
fn event(event_type: &str, object: &Value) -> Value {
    let kind = event_type.split('.').next().unwrap();
    json!({
        "merchant_id": SELLER, "type": event_type,
        "event_id": crate::support::unique_number().to_string(),
        "created_at": object["updated_at"], "data": {"type": kind, "id": object["id"], "object": {kind: object}},
    })
}

/// Waits until a worker has had the event.
async fn deliver(app: &App, event: &Value) {
    assert_eq!(app.post_as(Dialect::Square, "", event).await, 200);
    app.settle().await;
}

/// An API that holds these objects.
async fn api_with(payments: &[Value], refunds: &[Value]) -> Scripted {
    let api = Scripted::start().await;
    api.answer(
        "/v2/locations",
        json!({"locations": [{"id": "L1", "merchant_id": SELLER}]}),
    );
    api.answer("/v2/disputes", json!({}));
    for (kind, objects) in [("payment", payments), ("refund", refunds)] {
        api.answer(
            &format!("/v2/{kind}s"),
            json!({format!("{kind}s"): objects}),
        );
        for object in objects {
            api.answer(
                &format!("/v2/{kind}s/{}", object["id"].as_str().unwrap()),
                json!({kind: object}),
            );
        }
    }
    api
}

const RECONCILE: [&str; 3] = ["reconcile", "--endpoint=other", "--since=2025-01-01"];

#[tokio::test]
async fn only_an_unknown_event_that_names_money_opens_a_mismatch() {
    let app = App::of(Dialect::Square, "").await;
    let with_money = |id| json!({"id": id, "amount_money": usd(700), "updated_at": MARCH});
    for known in [
        "gift_card.activity.created",
        "order.updated",
        "terminal.checkout.updated",
    ] {
        deliver(&app, &event(known, &with_money("known"))).await;
    }
    deliver(
        &app,
        &event(
            "shelf.created",
            &json!({"id": "shelf", "updated_at": MARCH}),
        ),
    )
    .await;
    deliver(&app, &event("loan.repaid", &with_money("loan"))).await;
    deliver(&app, &event("payment.settled", &payment("p1", 900))).await;

    let mismatches = app
        .db
        .rows("SELECT payment_id, kind FROM hookledger.mismatches")
        .await;
    assert_eq!(mismatches, json!([["loan", "unbooked_money"]]));
    assert_eq!(app.transfers().await, json!([["capture", 900]]));
    assert_eq!(app.unfinished_events().await, json!([]));
}

#[tokio::test]
async fn a_sample_event_books_nothing_on_a_live_endpoint() {
    let app = App::of(Dialect::Square, "mode = 'live'").await;
    let sample = with(
        event("payment.updated", &payment("p1", 100)),
        json!({"merchant_id": "6SSW7HV8K2ST5"}),
    );
    let webhook = Webhook {
        id: String::new(),
        body: sample.to_string().into(),
    };
    let mut request = signed(Dialect::Square, &webhook);
    request
        .headers
        .retain(|(name, _)| !name.ends_with("environment"));
    assert_eq!(app.request(request).send().await.unwrap().status(), 200);
    app.settle().await;

    let outcomes = app
        .db
        .rows("SELECT status, outcome FROM hookledger.inbox")
        .await;
    assert_eq!(outcomes, json!([["succeeded", "wrong_mode"]]));
}
