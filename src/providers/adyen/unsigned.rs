//! What an item says outside its signature. Whoever has seen one request can change that, unless the
//! endpoint has basic auth.

use super::catalog::{EVENT_CODES, REPORT_AVAILABLE};
use super::money::Step;
use crate::providers::StoredEvent;
use crate::providers::json::Object;

pub const SIGNATURE: &str = "/additionalData/hmacSignature";

/// The `reason` of a capture or refund that Adyen has made again after it failed.
const RETRY_REASONS: [&str; 2] = ["Transaction Recaptured", "Transaction Auto-recaptured"];

/// Whether basic auth vouched for the item. One that has kept no settings has a date only if it did.
pub fn is_vouched_for(stored: &StoredEvent) -> bool {
    stored.basic_auth || stored.occurred_at.is_some()
}

/// Adyen has sent this one kind of item without a signature.
pub fn is_report_without_signature(item: &Object) -> bool {
    let is_signed = item.at(SIGNATURE, |field| field.raw()).is_ok();
    !is_signed && item.get("eventCode").is(REPORT_AVAILABLE)
}

/// Whether it is a capture or refund that is made again. Its signed fields can be those of the first attempt.
pub fn is_retry(item: &Object) -> bool {
    let code = item.get("eventCode").text().unwrap_or_default();
    let can_be_retried = matches!(
        EVENT_CODES.booked(&code),
        Some(Step::Captured | Step::Refunded | Step::CancelledOrRefunded)
    );
    let reason = item.get("reason").text().unwrap_or_default();
    can_be_retried
        && RETRY_REASONS
            .iter()
            .any(|known| known.eq_ignore_ascii_case(reason.trim()))
}

/// In lower case.
pub fn payment_method(item: &Object) -> Option<String> {
    let method = item.get("paymentMethod").id().ok()?;
    Some(method.to_ascii_lowercase())
}

/// What a `CANCEL_OR_REFUND` did.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Cancel,
    Refund,
}

pub fn action(item: &Object) -> Option<Action> {
    let action = item
        .at("/additionalData/modification.action", |field| field.text())
        .ok()?;
    match action.as_str() {
        "cancel" => Some(Action::Cancel),
        "refund" => Some(Action::Refund),
        _ => None,
    }
}
