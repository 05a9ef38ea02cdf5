//! Small Stripe events about one payment of 1000 cents: the intent `pi_1` with its charge `ch_1`.

use serde_json::{Value, json};

/// An API version in which a partial capture releases the rest as a refund.
pub const OLD: &str = "2024-04-10";
/// An API version in which it does not.
pub const NEW: &str = "2025-03-31.basil";

/// An event about `object`, with the fields of `changes` laid over it.
pub fn event(version: &str, event_type: &str, mut object: Value, changes: Value) -> Value {
    for (name, value) in changes.as_object().unwrap() {
        object[name] = value.clone();
    }
    json!({
        "id": "evt_1",
        "type": event_type,
        "api_version": version,
        "created": 100,
        "data": {"object": object},
    })
}

/// The event `charge.{news}`. Without `changes`, the charge is captured in full.
pub fn charge(version: &str, news: &str, changes: Value) -> Value {
    let charge = json!({
        "id": "ch_1",
        "object": "charge",
        "payment_intent": "pi_1",
        "status": "succeeded",
        "paid": true,
        "captured": true,
        "currency": "usd",
        "amount": 1000,
        "amount_captured": 1000,
        "amount_refunded": 0,
    });
    event(version, &format!("charge.{news}"), charge, changes)
}

pub fn paid() -> Value {
    charge(NEW, "succeeded", json!({}))
}

/// The charge is authorised, and not captured.
pub fn held(version: &str) -> Value {
    let changes = json!({"captured": false, "amount_captured": 0});
    charge(version, "succeeded", changes)
}

/// The charge says how much is refunded in all, and names no refund.
pub fn refunded_total(amount: i64) -> Value {
    charge(NEW, "refunded", json!({"amount_refunded": amount}))
}

/// The event `payment_intent.{news}`.
pub fn intent(news: &str, status: &str, received: i64) -> Value {
    let intent = json!({
        "id": "pi_1",
        "object": "payment_intent",
        "currency": "usd",
        "amount": 1000,
        "latest_charge": "ch_1",
        "status": status,
        "amount_received": received,
    });
    event(NEW, &format!("payment_intent.{news}"), intent, json!({}))
}

/// A Checkout Session that has completed, with these further fields.
pub fn checkout(fields: Value) -> Value {
    let session = json!({"object": "checkout.session", "payment_intent": "pi_1"});
    event(NEW, "checkout.session.completed", session, fields)
}

pub fn refund(id: &str, amount: i64, status: &str) -> Value {
    let refund = json!({
        "id": id,
        "object": "refund",
        "payment_intent": "pi_1",
        "charge": "ch_1",
        "currency": "usd",
        "amount": amount,
        "status": status,
    });
    event(NEW, "refund.updated", refund, json!({}))
}

/// A dispute that has moved the balance by these amounts, in the payment's own currency.
pub fn dispute(id: &str, status: &str, movements: &[i64]) -> Value {
    dispute_settled_in("usd", id, status, movements)
}

/// A dispute that has moved a balance in `currency` by these amounts.
pub fn dispute_settled_in(currency: &str, id: &str, status: &str, movements: &[i64]) -> Value {
    let mut balance_transactions = Vec::new();
    for (index, amount) in movements.iter().enumerate() {
        balance_transactions.push(json!({
            "id": format!("txn_{index}"),
            "amount": amount,
            "currency": currency,
            "created": index,
        }));
    }

    let dispute = json!({
        "id": id,
        "object": "dispute",
        "charge": "ch_1",
        "currency": "usd",
        "amount": 1000,
        "status": status,
        "balance_transactions": balance_transactions,
    });
    event(NEW, "charge.dispute.updated", dispute, json!({}))
}
