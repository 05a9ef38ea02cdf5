//! Whether a looked-up Payment does not yet show what a signed notice tells of.

use chrono::{SubsecRound, TimeDelta};

use super::catalog::{Content, STATUSES, Status};
use super::notice::Notice;
use super::payment::is_refund;
use super::time;
use crate::domain::Timestamp;
use crate::providers::json::Object;

/// A notice is made within this time of the step that it tells of.
const NOTICE_DELAY: TimeDelta = TimeDelta::minutes(1);

/// `None` where the two cannot be compared.
pub fn is_behind(notice: &Notice, payment: &Object) -> Option<bool> {
    if notice.content()? == Content::Cancel {
        return Some(lacks_refund(payment, &notice.object().ok()?));
    }
    let answered = STATUSES.status(payment.get("status")).ok()?;
    match notice.status()? {
        // Neither tells of money, and `ABORTED` has been seen just after a `DONE` that stood.
        Status::Started | Status::Failed => Some(false),
        Status::AwaitsDeposit => lacks_wait(notice, payment, answered),
        Status::Paid => Some(lacks_approval(notice, payment, answered)),
        told @ (Status::PartlyCanceled | Status::Canceled) => {
            lacks_cancels(notice, told, payment, answered)
        }
    }
}

/// The notice tells of a new account or a reversed deposit. A deposit that is older than it was reversed.
fn lacks_wait(notice: &Notice, payment: &Object, answered: Status) -> Option<bool> {
    match answered {
        Status::Started => Some(true),
        Status::Paid => Some(time(payment.get("approvedAt"))? < notice.made_at()?.trunc_subsecs(0)),
        _ => Some(false),
    }
}

/// A payment that is unpaid again is ahead of the notice, if it still has the time of that approval.
fn lacks_approval(notice: &Notice, payment: &Object, answered: Status) -> bool {
    if matches!(
        answered,
        Status::Paid | Status::PartlyCanceled | Status::Canceled
    ) {
        return false;
    }
    let Some(approved_at) = time(payment.get("approvedAt")) else {
        return true;
    };
    let told_at = notice
        .object()
        .ok()
        .and_then(|told| time(told.get("approvedAt")));
    told_at
        .or_else(|| earliest_step(notice))
        .is_some_and(|told_at| approved_at < told_at)
}

fn lacks_cancels(
    notice: &Notice,
    told: Status,
    payment: &Object,
    answered: Status,
) -> Option<bool> {
    let told_cancels = notice
        .object()
        .and_then(|told| told.get("cancels").any_objects())
        .unwrap_or_default();
    if !told_cancels.is_empty() {
        return Some(
            told_cancels
                .iter()
                .any(|cancel| lacks_refund(payment, cancel)),
        );
    }
    if told == Status::Canceled || answered != Status::PartlyCanceled {
        return Some(answered != Status::Canceled);
    }

    // Both say that a part is canceled, but the notice may tell of a later part.
    let key = notice.event.get("transactionKey").id().ok()?;
    let earliest = earliest_step(notice)?;
    let is_the_one = |cancel: &Object| {
        cancel.get("transactionKey").is(&key)
            || time(cancel.get("canceledAt")).is_some_and(|at| at >= earliest)
    };
    Some(
        !payment
            .get("cancels")
            .any_objects()
            .ok()?
            .iter()
            .any(is_the_one),
    )
}

/// Whether `told` is a finished Cancel that the payment does not show as finished.
fn lacks_refund(payment: &Object, told: &Object) -> bool {
    let Ok(key) = told.get("transactionKey").id() else {
        return false;
    };
    let cancels = payment.get("cancels").any_objects().unwrap_or_default();
    let is_shown = cancels
        .iter()
        .any(|cancel| cancel.get("transactionKey").is(&key) && is_refund(cancel));
    is_refund(told) && !is_shown
}

fn earliest_step(notice: &Notice) -> Option<Timestamp> {
    Some(notice.made_at()? - NOTICE_DELAY)
}
