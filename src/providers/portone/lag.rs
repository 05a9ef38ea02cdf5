//! Tells an answer of the API that lags behind a notice from one that has moved on since.

use super::catalog::{
    CancellationStatus, Change, DISPUTE_STATUSES, DisputeStatus, EVENT_TYPES, STATUSES, Status,
};
use super::money::{Cancellation, was_paid};
use super::notice::{Notice, exact_time};
use super::stores::store_of;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::providers::api::Answers;
use crate::providers::json::Object;

pub fn is_behind(notice: &[u8], answers: &Answers) -> Result<bool, Failure> {
    let notice = Notice::parse(notice)?;
    let Some(change) = EVENT_TYPES.booked(&notice.event_type) else {
        return Ok(false);
    };

    let mut payments = Object::of(answers)?.get("payments").objects()?;
    if let Some(named) = &notice.store {
        payments.retain(|payment| store_of(payment).is_none_or(|store| store == *named));
    }
    for payment in &payments {
        if shows(payment, change, &notice)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the payment shows the change, or what came after it.
fn shows(payment: &Object, change: Change, notice: &Notice) -> Result<bool, Failure> {
    let status = STATUSES.status(payment.get("status"))?;
    let times = exact_time(payment.get("statusChangedAt")).zip(notice.happened_at);
    let is_older = times.is_some_and(|(changed_at, happened_at)| changed_at < happened_at);
    let is_newer = times.is_some_and(|(changed_at, happened_at)| changed_at > happened_at);

    Ok(match change {
        Change::Paid => {
            let was_taken_back = status != Status::Started && is_newer;
            was_paid(payment, status) || was_taken_back
        }
        Change::AccountIssued => !(status == Status::Paid && is_older),
        Change::Failed => {
            let is_same_attempt = notice
                .attempt
                .as_ref()
                .is_some_and(|id| payment.get("transactionId").is(id));
            !(status == Status::Started && is_same_attempt && is_older)
        }
        Change::Cancelled | Change::PartlyCancelled => {
            shows_cancellation(payment, status, change, notice)?
        }
        Change::DisputeOpened | Change::DisputeResolved => shows_dispute(payment, status, change)?,
        Change::Other => true,
    })
}

fn shows_cancellation(
    payment: &Object,
    status: Status,
    change: Change,
    notice: &Notice,
) -> Result<bool, Failure> {
    let Some(id) = &notice.cancellation else {
        let is_partial = change == Change::PartlyCancelled && status == Status::PartlyCancelled;
        return Ok(is_partial || status == Status::Cancelled);
    };
    let cancellations = Cancellation::all_of(payment)?;
    Ok(
        match cancellations
            .iter()
            .find(|cancellation| cancellation.id == *id)
        {
            Some(cancellation) => cancellation.status == CancellationStatus::Succeeded,
            None => status == Status::Cancelled,
        },
    )
}

/// Only a `PAID` payment lists its disputes. The dispute of a partly cancelled one thus never shows, and ends
/// in a mismatch as it should. One that is wholly cancelled has no money left to dispute.
fn shows_dispute(payment: &Object, status: Status, change: Change) -> Result<bool, Failure> {
    let is_chargeback = |cancellation: &Cancellation| cancellation.movement == Movement::Dispute;
    if status == Status::Cancelled || Cancellation::all_of(payment)?.iter().any(is_chargeback) {
        return Ok(true);
    }
    for dispute in payment.get("disputes").any_objects()? {
        let is_resolved =
            DISPUTE_STATUSES.status(dispute.get("status"))? == DisputeStatus::Resolved;
        if is_resolved || change == Change::DisputeOpened {
            return Ok(true);
        }
    }
    Ok(false)
}
