//! Confirms the events that tell of money and book nothing, such as an order's, an open
//! dispute's or a subscription's. No payment can bear those out, so they are compared with PayPal's
//! own copy.

use serde_json::Value;

use crate::domain::Timestamp;
use crate::providers::api::Answers;
use crate::providers::empty_fields::without_empty_fields;

/// The kind of a look-up for an event's copy, and the name of its answer.
pub const KIND: &str = "event";

const TYPES_ABOUT_MONEY: [&str; 6] = [
    "PAYMENT.",
    "CHECKOUT.",
    "CUSTOMER.DISPUTE.",
    "BILLING.SUBSCRIPTION.",
    "INVOICING.INVOICE.PAID",
    "INVOICING.INVOICE.REFUNDED",
];

pub fn is_about_money(event_type: &str) -> bool {
    TYPES_ABOUT_MONEY
        .iter()
        .any(|prefix| event_type.starts_with(prefix))
}

/// Compares the type, the time and the resource. The copy's other fields tell of its deliveries.
pub fn matches(body: &[u8], answers: &Answers) -> bool {
    let Ok(event) = serde_json::from_slice(body).map(without_empty_fields) else {
        return false;
    };
    let Ok(answers) = serde_json::from_str(answers.get()).map(without_empty_fields) else {
        return false;
    };
    let copy = &answers[KIND][0];
    event["event_type"] == copy["event_type"]
        && event["resource"] == copy["resource"]
        && second_of(&event) == second_of(copy)
}

/// An event's time can order its snapshot. The copy may write that time in another way.
fn second_of(event: &Value) -> Option<i64> {
    let created_at: Timestamp = event["create_time"].as_str()?.parse().ok()?;
    Some(created_at.timestamp())
}
