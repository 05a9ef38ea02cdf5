//! What an item says outside its signature. Whoever has seen one request can change these fields,
//! unless the endpoint has basic auth.

use super::catalog::{EVENT_CODES, REPORT_AVAILABLE};
use super::change::PaymentChange;
use crate::providers::StoredEvent;
use crate::providers::json::Object;

/// Where an item has its signature.
pub const SIGNATURE_POINTER: &str = "/additionalData/hmacSignature";

/// The `reason` of a capture or refund that Adyen has made again after it failed.
const RETRY_REASONS: [&str; 2] = ["Transaction Recaptured", "Transaction Auto-recaptured"];

/// Whether basic auth vouched for the item's unsigned fields. An event that was stored without its
/// settings shows this by its date, which is only kept under basic auth.
pub fn are_vouched_for(stored: &StoredEvent) -> bool {
    stored.basic_auth || stored.occurred_at.is_some()
}

/// A notice of a report is the one kind of item that Adyen has sent without a signature.
pub fn is_report_without_signature(item: &Object) -> bool {
    let is_signed = item.at(SIGNATURE_POINTER, |field| field.raw()).is_ok();
    !is_signed && item.get("eventCode").is(REPORT_AVAILABLE)
}

/// Whether the item is a capture or refund that is made again. Its signed fields can be those of
/// the first attempt.
pub fn is_retry(item: &Object) -> bool {
    let event_code = item.get("eventCode").text().unwrap_or_default();
    let can_be_retried = matches!(
        EVENT_CODES.booked(&event_code),
        Some(
            PaymentChange::Captured | PaymentChange::Refunded | PaymentChange::CancelledOrRefunded
        )
    );
    if !can_be_retried {
        return false;
    }

    let reason = item.get("reason").text().unwrap_or_default();
    RETRY_REASONS
        .iter()
        .any(|known| known.eq_ignore_ascii_case(reason.trim()))
}

/// The item's `paymentMethod`, in lower case.
pub fn payment_method(item: &Object) -> Option<String> {
    let method = item.get("paymentMethod").id().ok()?;
    Some(method.to_ascii_lowercase())
}

/// The merchant's own ID for the customer. The second name is that of an item which stores a card.
pub fn shopper_reference(item: &Object) -> Option<String> {
    let additional_data = item.get("additionalData").object().ok()?;
    ["shopperReference", "recurring.shopperReference"]
        .into_iter()
        .find_map(|name| additional_data.get(name).link_by_merchant())
}

/// What a `CANCEL_OR_REFUND` did.
#[derive(Clone, Copy, PartialEq)]
pub enum ModificationAction {
    Cancel,
    Refund,
}

pub fn modification_action(item: &Object) -> Option<ModificationAction> {
    let action = item.at("/additionalData/modification.action", |field| field.text());
    match action.as_deref() {
        Ok("cancel") => Some(ModificationAction::Cancel),
        Ok("refund") => Some(ModificationAction::Refund),
        _ => None,
    }
}
