//! Small Razorpay entities, and an API that holds them.

use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use super::App;
use super::corners::{Parameters, Scripted};

/// Of 50000 paise.
pub fn payment(id: &str, method: &str, status: &str, created_at: i64) -> Value {
    json!({
        "id": id, "entity": "payment", "amount": 50000, "currency": "INR", "status": status, "method": method,
        "captured": status == "captured", "amount_refunded": 0, "order_id": null, "notes": [], "created_at": created_at,
    })
}

/// Of 10000 paise.
pub fn refund(payment_id: &str, status: &str, created_at: i64) -> Value {
    json!({
        "id": format!("rfnd_{payment_id}"), "entity": "refund", "payment_id": payment_id, "amount": 10000,
        "currency": "INR", "status": status, "created_at": created_at,
    })
}

pub fn event(event_type: &str, created_at: i64, entities: &[&Value]) -> Value {
    let mut payload = json!({});
    for entity in entities {
        payload[entity["entity"].as_str().unwrap()] = json!({"entity": entity});
    }
    json!({"entity": "event", "account_id": "acc_Shop", "event": event_type, "payload": payload, "created_at": created_at})
}

/// Waits until a worker has had the event.
pub async fn deliver(app: &App, event: &Value) {
    assert_eq!(app.post_as(Dialect::Razorpay, "unsigned", event).await, 200);
    app.settle().await;
}

/// Has the API hold these payments, refunds and disputes, and list them by their creation.
pub fn hold(api: &Scripted, entities: &[Value]) {
    let all = |kind: &str| {
        Vec::from_iter(
            entities
                .iter()
                .filter(|entity| entity["entity"] == kind)
                .cloned(),
        )
    };
    for payment in all("payment") {
        let path = format!("/v1/payments/{}", payment["id"].as_str().unwrap());
        let mut refunds = all("refund");
        refunds.retain(|refund| refund["payment_id"] == payment["id"]);
        api.answer(&format!("{path}/refunds"), json!({"items": refunds}));
        api.answer(&path, payment);
    }
    for kind in ["payment", "refund", "dispute"] {
        let entities = all(kind);
        api.answer_with(&format!("/v1/{kind}s"), move |query| {
            let listed = entities.iter().filter(|entity| is_in_span(entity, query));
            (200, json!({"items": Vec::from_iter(listed)}))
        });
    }
}

fn is_in_span(entity: &Value, query: &Parameters) -> bool {
    let limit = |name, default| {
        query
            .get(name)
            .map_or(default, |text: &String| text.parse().unwrap())
    };
    (limit("from", 0)..=limit("to", i64::MAX)).contains(&entity["created_at"].as_i64().unwrap())
}
