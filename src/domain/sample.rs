//! Made-up messages, which show whether a destination can be reached.
//!
//! An app must never act on one, even if it has not heard of samples. So a sample has a type that no
//! real message has, its mode is `test`, and its IDs are new and name nothing.

use serde_json::{Value, json};

use super::Timestamp;
use super::billing::message::{INVOICE_TYPES, SUBSCRIPTION_TYPES};
use super::message::{ATTENTION_TYPES, Outgoing};
use super::order::message::ORDER_TYPES;
use super::payment::message::PAYMENT_TYPES;
use super::settlement::message::PAYOUT_TYPES;

const TYPE_PREFIX: &str = "sample.";
const AMOUNT: i64 = 1250;

/// Every type of message but those of forwarded events.
pub fn own_types() -> impl Iterator<Item = &'static str> {
    PAYMENT_TYPES
        .into_iter()
        .chain(ORDER_TYPES)
        .chain(SUBSCRIPTION_TYPES)
        .chain(INVOICE_TYPES)
        .chain(PAYOUT_TYPES)
        .chain(ATTENTION_TYPES)
}

/// The type that a sample stands for. `None` for a real message.
pub fn imitated_type(message_type: &str) -> Option<&str> {
    message_type.strip_prefix(TYPE_PREFIX)
}

/// A sample that stands for a message of this type. `random` makes its IDs.
pub fn sample(imitated_type: &str, random: u64, now: Timestamp) -> Outgoing {
    let id = format!("sample_{random:016x}");
    let mut data = match imitated_type.split_once('.') {
        Some(("payment", change)) => payment(change, &id),
        Some(("order", change)) => order(change, &id),
        Some(("subscription", change)) => subscription(change, &id, now),
        Some(("invoice", change)) => invoice(change, &id),
        Some(("payout", change)) => payout(change, &id, now),
        Some(("attention", _)) => attention(&id, now),
        _ => json!({}),
    };
    data["mode"] = json!("test");
    data["sample"] = json!(true);

    Outgoing {
        id: format!("msg_{id}"),
        kind: format!("{TYPE_PREFIX}{imitated_type}"),
        timestamp: now,
        data: data.to_string().into_bytes(),
        event: None,
        replay_of: None,
    }
}

fn payment(change: &str, id: &str) -> Value {
    let (status, captured) = match change {
        "authorized" | "failed" | "canceled" => (change, 0),
        "capture_reversed" => ("failed", 0),
        "refunded" => ("refunded", AMOUNT),
        _ => ("captured", AMOUNT),
    };
    json!({
        "provider": "sample", "account": "sample", "payment_id": id, "reference": id,
        "status": status, "currency": "EUR", "amount": AMOUNT, "captured": captured,
        "refunded": amount_if(change == "refunded"), "disputed": amount_if(change == "disputed"),
        "customer_id": null, "invoice_id": null, "subscription_id": null,
        "revision": 1, "cause": "webhook",
    })
}

fn order(change: &str, id: &str) -> Value {
    let status = match change {
        "paid" | "refunded" => change,
        _ => "open",
    };
    json!({
        "reference": id, "status": status, "currency": "EUR", "amount": AMOUNT,
        "captured": amount_if(status != "open"), "refunded": amount_if(status == "refunded"),
        "disputed": 0, "revision": 1, "cause": "webhook",
    })
}

fn subscription(change: &str, id: &str, now: Timestamp) -> Value {
    let status = match change {
        "past_due" | "paused" => change,
        "ended" => "canceled",
        _ => "active",
    };
    json!({
        "provider": "sample", "account": "sample", "subscription_id": id, "customer_id": id,
        "reference": id, "status": status, "provider_status": status,
        "items": [{ "price_id": id, "product_id": id, "quantity": 1 }],
        "current_period_end": now, "trial_end": null, "cancel_at": null,
        "revision": 1, "cause": "webhook",
    })
}

fn invoice(change: &str, id: &str) -> Value {
    let status = match change {
        "paid" => "paid",
        "voided" => "void",
        _ => "open",
    };
    json!({
        "provider": "sample", "account": "sample", "invoice_id": id, "customer_id": id,
        "subscription_id": null, "status": status, "currency": "EUR", "total": AMOUNT,
        "amount_paid": amount_if(status == "paid"), "revision": 1, "cause": "webhook",
    })
}

fn payout(change: &str, id: &str, now: Timestamp) -> Value {
    let status = if change == "failed" { "failed" } else { "paid" };
    json!({
        "provider": "sample", "account": "sample", "payout_id": id, "status": status,
        "currency": "EUR", "amount": AMOUNT, "arrival_date": now.date_naive(), "cause": "webhook",
    })
}

fn attention(id: &str, now: Timestamp) -> Value {
    json!({
        "attention_id": id, "cause": "dead_letters", "subject": null, "problem": "1 dead letter",
        "urgency": "today", "count": 1, "at_stake": [{ "currency": "EUR", "amount": AMOUNT }],
        "test_at_stake": [], "advice": "Find the cause, and replay the event.",
        "command": "hookledger dead-letters list", "url": null, "opened_at": now, "reminder": 0,
    })
}

fn amount_if(applies: bool) -> i64 {
    if applies { AMOUNT } else { 0 }
}
