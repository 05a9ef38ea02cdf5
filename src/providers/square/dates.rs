//! When a Square payment completed. Only a card payment says so, and every fee, edit or refund sends the
//! same `COMPLETED` again with a new `updated_at`.

use chrono::TimeDelta;

use super::catalog::{PAYMENT_STATUSES, PaymentStatus};
use crate::domain::Timestamp;
use crate::providers::json::Object;

/// A bank transfer takes up to five business days, and a delayed capture up to a week.
const LONGEST_PENDING: TimeDelta = TimeDelta::days(14);
/// The event of a completion is made within this time of it.
const LONGEST_EVENT_DELAY: TimeDelta = TimeDelta::hours(1);

/// For a payment that is completed.
pub fn completed_at(payment: &Object) -> Option<Timestamp> {
    if let Some(captured_at) = card_captured_at(payment) {
        return Some(captured_at);
    }
    let created_at = payment.get("created_at").time();
    let Some(updated_at) = payment.get("updated_at").time() else {
        return created_at;
    };
    // A fee is charged for a completed payment, so a later update cannot be the completion.
    if let Some(first_fee_at) = first_fee_at(payment) {
        return Some(updated_at.min(first_fee_at)).max(created_at);
    }
    if may_have_just_completed(payment, Some(updated_at)) {
        Some(updated_at).max(created_at)
    } else {
        created_at
    }
}

/// Whether an event that shows this payment may have been sent to report its completion. A card's capture
/// needs no such guess, since its own date shows whether it is news.
pub fn may_report_completion(payment: &Object, sent_at: Option<Timestamp>) -> bool {
    let is_completed =
        PAYMENT_STATUSES.status(payment.get("status")) == Ok(PaymentStatus::Completed);
    let charged_since = sent_at
        .zip(first_fee_at(payment))
        .map(|(sent_at, fee_at)| sent_at - fee_at);
    let was_charged_before = charged_since.is_some_and(|since| since > LONGEST_EVENT_DELAY);
    let is_by_card = card_captured_at(payment).is_some();
    is_completed && !is_by_card && !was_charged_before && may_have_just_completed(payment, sent_at)
}

fn may_have_just_completed(payment: &Object, now: Option<Timestamp>) -> bool {
    let age = now
        .zip(payment.get("created_at").time())
        .map(|(now, created_at)| now - created_at);
    let is_old = age.is_some_and(|age| age > LONGEST_PENDING);
    !is_old && !has_refunds(payment)
}

fn has_refunds(payment: &Object) -> bool {
    let lists_refunds = payment
        .get("refund_ids")
        .list()
        .is_ok_and(|ids| !ids.is_empty());
    let refunded = payment.at("/refunded_money/amount", |amount| amount.integer());
    lists_refunds || refunded.is_ok_and(|amount| amount > 0)
}

fn card_captured_at(payment: &Object) -> Option<Timestamp> {
    payment
        .at("/card_details/card_payment_timeline/captured_at", |at| {
            Ok(at.time())
        })
        .ok()?
}

fn first_fee_at(payment: &Object) -> Option<Timestamp> {
    let fees = payment.get("processing_fee").any_objects().ok()?;
    fees.iter()
        .filter_map(|fee| fee.get("effective_at").time())
        .min()
}
