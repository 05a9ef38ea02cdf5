//! The smallest Stripe events that book something.

use serde_json::{Value, json};

pub fn capture(payment: &str) -> String {
    capture_by(payment, None)
}

pub fn capture_by(payment: &str, customer: Option<&str>) -> String {
    let charge = json!({
        "id": format!("ch_{payment}"), "object": "charge", "currency": "usd",
        "amount": 1_000_000, "amount_captured": 1_000_000, "customer": customer,
    });
    event(payment, 0, "charge.succeeded", charge)
}

/// Of one cent. Each `number` above 0 gives another.
pub fn refund(payment: &str, number: usize, currency: &str) -> String {
    let refund = json!({"id": format!("re_{number}"), "object": "refund", "currency": currency, "amount": 1});
    event(payment, number, "refund.created", refund)
}

fn event(payment: &str, number: usize, kind: &str, mut object: Value) -> String {
    object["status"] = "succeeded".into();
    object["payment_intent"] = payment.into();
    json!({"id": format!("evt_{payment}_{number}"), "type": kind, "data": {"object": object}})
        .to_string()
}
