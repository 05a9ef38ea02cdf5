//! Small events of Paddle, PayPal and Square.

use serde_json::{Value, json};

use crate::support::billing::CUSTOMER;
use crate::support::unique_number;

/// The time this many seconds into the minute in which everything happens.
fn time(seconds: f64) -> String {
    format!("2026-01-01T00:00:{seconds:09.6}Z")
}

pub fn paddle_event(seconds: f64, event_type: &str, data: Value) -> Value {
    json!({
        "event_id": format!("evt_{}", unique_number()), "event_type": event_type,
        "occurred_at": time(seconds), "data": data,
    })
}

pub fn paddle_subscription(id: &str, status: &str) -> Value {
    json!({
        "id": id, "status": status, "customer_id": CUSTOMER, "created_at": time(0.0),
        "items": [{"quantity": 1, "price": {"id": "pri_1", "product_id": "pro_1"}}],
        "current_billing_period": {"starts_at": time(0.0), "ends_at": "2100-01-01T00:00:00Z"},
    })
}

/// Of 1250 USD.
pub fn paddle_transaction(id: &str, status: &str, subscription_id: Option<&str>) -> Value {
    json!({
        "id": id, "status": status, "customer_id": CUSTOMER, "subscription_id": subscription_id,
        "currency_code": "USD", "details": {"totals": {"total": "1250", "grand_total": "1250"}},
        "created_at": time(0.0),
    })
}

/// `change` is the end of the event's type.
pub fn paypal_event(seconds: f64, change: &str, subscription: Value) -> Value {
    json!({
        "id": format!("WH-{}", unique_number()), "create_time": time(seconds), "resource": subscription,
        "event_type": format!("BILLING.SUBSCRIPTION.{change}"), "resource_type": "subscription",
    })
}

pub fn paypal_subscription(id: &str, status: &str) -> Value {
    json!({
        "id": id, "status": status, "plan_id": "P-1", "custom_id": "user_7",
        "subscriber": {"payer_id": CUSTOMER}, "create_time": time(0.0),
    })
}

pub fn square_event(seconds: f64, event_type: &str, entity: Value) -> Value {
    let (kind, _) = event_type.split_once('.').unwrap();
    json!({
        "event_id": unique_number().to_string(), "merchant_id": "SELLER", "type": event_type,
        "created_at": time(seconds), "data": {"type": kind, "id": entity["id"], "object": {kind: entity}},
    })
}

/// It is of version 1.
pub fn square_subscription(id: &str, status: &str) -> Value {
    json!({
        "id": id, "status": status, "customer_id": CUSTOMER, "plan_variation_id": "PLAN",
        "charged_through_date": "2099-12-31", "version": 1, "created_at": time(0.0),
    })
}
