//! Tells an answer of the API that lags behind a notice from one that has moved on since.

use std::cmp::Ordering;

use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::providers::api::Answers;
use crate::providers::json::Object;
use crate::providers::portone::catalog::{
    CancellationStatus, Change, DISPUTE_STATUSES, DisputeStatus, EVENT_TYPES, PAYMENT_STATUSES,
    PaymentStatus,
};
use crate::providers::portone::money::{Cancellation, was_paid};
use crate::providers::portone::notice::{Notice, exact_time};
use crate::providers::portone::stores::store_of;

pub fn is_behind(notice_body: &[u8], answers: &Answers) -> Result<bool, Failure> {
    let notice = Notice::parse(notice_body)?;
    let Some(change) = EVENT_TYPES.booked(&notice.event_type) else {
        return Ok(false);
    };

    let mut payments = Object::of(answers)?.get("payments").objects()?;
    if let Some(named_store) = &notice.store_id {
        payments.retain(|payment| store_of(payment).is_none_or(|store| store == *named_store));
    }

    for payment in &payments {
        if shows_change(payment, change, &notice)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the payment shows the change, or what came after it.
fn shows_change(payment: &Object, change: Change, notice: &Notice) -> Result<bool, Failure> {
    let status = PAYMENT_STATUSES.status(payment.get("status"))?;
    let order = compare_status_time(payment, notice);
    let is_older = order == Some(Ordering::Less);
    let is_newer = order == Some(Ordering::Greater);

    match change {
        Change::Paid => {
            let was_taken_back = status != PaymentStatus::Started && is_newer;
            Ok(was_paid(payment, status) || was_taken_back)
        }
        Change::AccountIssued => {
            let still_shows_deposit = status == PaymentStatus::Paid && is_older;
            Ok(!still_shows_deposit)
        }
        Change::Failed => {
            let attempt_id = notice.attempt_id.as_deref();
            let is_same_attempt = attempt_id.is_some_and(|id| payment.get("transactionId").is(id));
            let is_still_trying = status == PaymentStatus::Started && is_same_attempt && is_older;
            Ok(!is_still_trying)
        }
        Change::Cancelled | Change::PartlyCancelled => {
            shows_cancellation(payment, status, change, notice)
        }
        Change::DisputeOpened | Change::DisputeResolved => shows_dispute(payment, status, change),
        Change::Other => Ok(true),
    }
}

/// How the time of the payment's status compares with the notice's, if both have one.
fn compare_status_time(payment: &Object, notice: &Notice) -> Option<Ordering> {
    let changed_at = exact_time(payment.get("statusChangedAt"))?;
    Some(changed_at.cmp(&notice.happened_at?))
}

fn shows_cancellation(
    payment: &Object,
    status: PaymentStatus,
    change: Change,
    notice: &Notice,
) -> Result<bool, Failure> {
    let is_wholly_cancelled = status == PaymentStatus::Cancelled;
    let Some(id) = &notice.cancellation_id else {
        let both_are_partial =
            change == Change::PartlyCancelled && status == PaymentStatus::PartlyCancelled;
        return Ok(both_are_partial || is_wholly_cancelled);
    };

    let cancellations = Cancellation::all_of(payment)?;
    match cancellations.iter().find(|listed| listed.id == *id) {
        Some(cancellation) => Ok(cancellation.status == CancellationStatus::Succeeded),
        None => Ok(is_wholly_cancelled),
    }
}

/// Only a `PAID` payment lists its disputes. So the dispute of a partly cancelled one never shows,
/// and ends in a mismatch, as it should.
fn shows_dispute(payment: &Object, status: PaymentStatus, change: Change) -> Result<bool, Failure> {
    // A wholly cancelled payment has no money left to dispute.
    if status == PaymentStatus::Cancelled {
        return Ok(true);
    }

    let is_chargeback = |cancellation: &Cancellation| cancellation.movement == Movement::Dispute;
    if Cancellation::all_of(payment)?.iter().any(is_chargeback) {
        return Ok(true);
    }

    for dispute in payment.get("disputes").any_objects()? {
        let dispute_status = DISPUTE_STATUSES.status(dispute.get("status"))?;
        if dispute_status == DisputeStatus::Resolved || change == Change::DisputeOpened {
            return Ok(true);
        }
    }
    Ok(false)
}
