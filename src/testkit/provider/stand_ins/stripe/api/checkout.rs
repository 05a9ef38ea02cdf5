//! Checkout Sessions. Each payment was made through one.

use serde_json::{Value, json};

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
