//! Small Stripe events, written out where a test turns on one field. Whole stories come from the test provider.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

pub const CREATED: i64 = 1_767_225_600;

/// A test-mode event with an ID of its own.
pub fn event(kind: &str, object: Value) -> Value {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    json!({
        "id": format!("evt_{}", COUNT.fetch_add(1, Ordering::Relaxed)), "object": "event", "type": kind,
        "api_version": "2025-03-31.basil", "created": CREATED, "livemode": false, "pending_webhooks": 1,
        "data": { "object": object },
    })
}

/// `base`, with the top-level fields of `changes` in place of its own.
pub fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    base
}

/// The fully captured charge `ch_<payment>`, in USD.
pub fn charge(payment: &str, amount: i64) -> Value {
    json!({
        "id": format!("ch_{payment}"), "object": "charge", "payment_intent": payment, "created": CREATED,
        "status": "succeeded", "paid": true, "captured": true, "currency": "usd",
        "amount": amount, "amount_captured": amount, "amount_refunded": 0,
    })
}

pub fn intent(payment: &str, status: &str, amount: i64, received: i64) -> Value {
    json!({
        "id": payment, "object": "payment_intent", "status": status, "currency": "usd", "created": CREATED,
        "amount": amount, "amount_received": received, "latest_charge": format!("ch_{payment}"),
    })
}

pub fn refund(payment: &str, id: &str, amount: i64) -> Value {
    json!({
        "id": id, "object": "refund", "payment_intent": payment, "charge": format!("ch_{payment}"),
        "status": "succeeded", "currency": "usd", "amount": amount, "created": CREATED + 60,
    })
}

pub fn paid(payment: &str, amount: i64) -> Value {
    event("charge.succeeded", charge(payment, amount))
}

pub fn refunded(payment: &str, id: &str, amount: i64) -> Value {
    event("refund.created", refund(payment, id, amount))
}

/// An event without amounts, which only names its object.
pub fn thin(kind: &str, id: &str) -> Value {
    json!({
        "id": format!("evt_thin_{id}"), "object": "v2.core.event", "type": format!("v1.{kind}.updated"), "livemode": false,
        "created": "2026-01-01T00:00:00.000Z", "related_object": {"id": id, "type": kind, "url": "/never/fetched"},
    })
}

/// The only page of one of the API's lists.
pub fn list(objects: impl IntoIterator<Item = Value>) -> Value {
    json!({"object": "list", "data": Vec::from_iter(objects), "has_more": false})
}
