//! When a Square payment completed. Only a card payment says so, and every fee, edit or refund
//! sends the same `COMPLETED` again with a new `updated_at`.

use chrono::TimeDelta;

use super::catalog::{PAYMENT_STATUSES, PaymentStatus};
use crate::domain::Timestamp;
use crate::providers::json::Object;

/// A bank transfer takes up to five business days, and a delayed capture up to a week.
const LONGEST_PENDING: TimeDelta = TimeDelta::days(14);
/// The event of a completion is made within this time of it.
const LONGEST_EVENT_DELAY: TimeDelta = TimeDelta::hours(1);

pub fn is_completed(payment: &Object) -> bool {
    PAYMENT_STATUSES.status(payment.get("status")) == Ok(PaymentStatus::Completed)
}

/// The best guess at when a completed payment completed.
pub fn completed_at(payment: &Object) -> Option<Timestamp> {
    if let Some(captured_at) = card_captured_at(payment) {
        return Some(captured_at);
    }
    let created_at = payment.get("created_at").time();
    let Some(updated_at) = payment.get("updated_at").time() else {
        return created_at;
    };

    let guess = match first_fee_at(payment) {
        // A fee is charged for a completed payment, so a later update cannot be the completion.
        Some(fee_at) => updated_at.min(fee_at),
        None if may_have_just_completed(payment, Some(updated_at)) => updated_at,
        None => return created_at,
    };
    match created_at {
        Some(created_at) => Some(guess.max(created_at)),
        None => Some(guess),
    }
}

/// Whether an event that shows this payment may have been sent to report its completion.
pub fn may_report_completion(payment: &Object, sent_at: Option<Timestamp>) -> bool {
    if !is_completed(payment) {
        return false;
    }

    // A card's capture needs no such guess, since its own date shows whether it is news.
    if card_captured_at(payment).is_some() {
        return false;
    }

    // A fee that was charged long before the event shows that the payment had completed by then.
    if let Some(sent_at) = sent_at
        && let Some(fee_at) = first_fee_at(payment)
        && sent_at - fee_at > LONGEST_EVENT_DELAY
    {
        return false;
    }
    may_have_just_completed(payment, sent_at)
}

fn may_have_just_completed(payment: &Object, now: Option<Timestamp>) -> bool {
    if let Some(now) = now
        && let Some(created_at) = payment.get("created_at").time()
        && now - created_at > LONGEST_PENDING
    {
        return false;
    }
    !has_refunds(payment)
}

fn has_refunds(payment: &Object) -> bool {
    let refund_ids = payment.get("refund_ids").list().unwrap_or_default();
    let refunded = payment.at("/refunded_money/amount", |amount| amount.integer());
    !refund_ids.is_empty() || refunded.is_ok_and(|amount| amount > 0)
}

fn card_captured_at(payment: &Object) -> Option<Timestamp> {
    let timeline = payment.at("/card_details/card_payment_timeline", |field| {
        field.object()
    });
    timeline.ok()?.get("captured_at").time()
}

fn first_fee_at(payment: &Object) -> Option<Timestamp> {
    let fees = payment.get("processing_fee").any_objects().ok()?;
    fees.iter()
        .filter_map(|fee| fee.get("effective_at").time())
        .min()
}
