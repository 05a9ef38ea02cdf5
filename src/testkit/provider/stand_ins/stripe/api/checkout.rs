//! Checkout Sessions. Each payment was made through one, which is named after its PaymentIntent.

use serde_json::{Value, json};

const SESSION_PREFIX: &str = "cs_test_";
const INTENT_PREFIX: &str = "pi_";

pub fn session_id(intent_id: &str) -> String {
    intent_id.replacen(INTENT_PREFIX, SESSION_PREFIX, 1)
}

pub fn intent_id(session_id: &str) -> Option<String> {
    let own_part = session_id.strip_prefix(SESSION_PREFIX)?;
    Some(format!("{INTENT_PREFIX}{own_part}"))
}

pub fn session(id: &str, intent: &Value) -> Value {
    let is_paid = intent["status"] == "succeeded";
    json!({
        "id": id,
        "object": "checkout.session",
        "amount_total": intent["amount"],
        "client_reference_id": intent["metadata"]["order_id"],
        "created": intent["created"],
        "currency": intent["currency"],
        "livemode": intent["livemode"],
        "metadata": {},
        "mode": "payment",
        "payment_intent": intent["id"],
        "payment_status": if is_paid { "paid" } else { "unpaid" },
        "status": if is_paid { "complete" } else { "open" },
    })
}
