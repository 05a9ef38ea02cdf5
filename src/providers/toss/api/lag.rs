//! Tells whether a looked-up Payment does not yet show what a signed notice tells of.

use chrono::{SubsecRound, TimeDelta};

use crate::domain::Timestamp;
use crate::providers::api::Answers;
use crate::providers::json::Object;
use crate::providers::toss::catalog::{EventContent, PAYMENT_STATUSES, PaymentStatus};
use crate::providers::toss::dates::read_time;
use crate::providers::toss::notice::Notice;
use crate::providers::toss::payment::is_refund;

/// A notice is made within this time of the step that it tells of.
const LONGEST_NOTICE_DELAY: TimeDelta = TimeDelta::minutes(1);

/// `None` where the two cannot be compared.
pub fn is_behind(notice_body: &[u8], answers: &Answers) -> Option<bool> {
    let notice = Notice::parse(notice_body).ok()?;
    let answers = Object::of(answers).ok()?;
    let payment = answers.get("payments").only_object().ok()?;

    if notice.content()? == EventContent::Cancel {
        let cancel = notice.object().ok()?;
        return Some(lacks_refund(&payment, &cancel));
    }

    let api_status = PAYMENT_STATUSES.status(payment.get("status")).ok()?;
    let notice_status = notice.payment_status()?;
    match notice_status {
        // Neither tells of money, and `ABORTED` has been seen just after a `DONE` that stood.
        PaymentStatus::Started | PaymentStatus::Failed => Some(false),
        PaymentStatus::AwaitsDeposit => lacks_wait_for_deposit(&notice, &payment, api_status),
        PaymentStatus::Paid => Some(lacks_approval(&notice, &payment, api_status)),
        PaymentStatus::PartlyCanceled | PaymentStatus::Canceled => {
            lacks_cancels(&notice, notice_status, &payment, api_status)
        }
    }
}

/// The notice tells of a new virtual account, or of a reversed deposit.
fn lacks_wait_for_deposit(
    notice: &Notice,
    payment: &Object,
    api_status: PaymentStatus,
) -> Option<bool> {
    match api_status {
        PaymentStatus::Started => Some(true),
        PaymentStatus::Paid => {
            // A deposit that is older than the notice is the one that was reversed.
            let approved_at = read_time(payment.get("approvedAt"))?;
            let noticed_at = notice.created_at()?.trunc_subsecs(0);
            Some(approved_at < noticed_at)
        }
        _ => Some(false),
    }
}

fn lacks_approval(notice: &Notice, payment: &Object, api_status: PaymentStatus) -> bool {
    if matches!(
        api_status,
        PaymentStatus::Paid | PaymentStatus::PartlyCanceled | PaymentStatus::Canceled
    ) {
        return false;
    }

    // A payment that is unpaid again is ahead of the notice, if it still has that approval's time.
    let Some(approved_at) = read_time(payment.get("approvedAt")) else {
        return true;
    };
    let noticed_approval_at = approval_time_in(notice).or_else(|| earliest_step_at(notice));
    noticed_approval_at.is_some_and(|noticed_at| approved_at < noticed_at)
}

fn approval_time_in(notice: &Notice) -> Option<Timestamp> {
    let payment = notice.object().ok()?;
    read_time(payment.get("approvedAt"))
}

fn lacks_cancels(
    notice: &Notice,
    notice_status: PaymentStatus,
    payment: &Object,
    api_status: PaymentStatus,
) -> Option<bool> {
    let noticed_cancels = notice
        .object()
        .and_then(|object| object.get("cancels").any_objects())
        .unwrap_or_default();
    if !noticed_cancels.is_empty() {
        let lacks_one = noticed_cancels
            .iter()
            .any(|cancel| lacks_refund(payment, cancel));
        return Some(lacks_one);
    }

    if notice_status == PaymentStatus::Canceled || api_status != PaymentStatus::PartlyCanceled {
        return Some(api_status != PaymentStatus::Canceled);
    }
    lacks_later_partial_cancel(notice, payment)
}

/// Both say that a part is canceled, but the notice may tell of a later part.
fn lacks_later_partial_cancel(notice: &Notice, payment: &Object) -> Option<bool> {
    let key = notice.event.get("transactionKey").id().ok()?;
    let earliest_at = earliest_step_at(notice)?;
    let cancels = payment.get("cancels").any_objects().ok()?;

    let is_shown = cancels.iter().any(|cancel| {
        let canceled_at = read_time(cancel.get("canceledAt"));
        cancel.get("transactionKey").is(&key) || canceled_at.is_some_and(|at| at >= earliest_at)
    });
    Some(!is_shown)
}

/// Whether the notice's cancel is finished, and the payment does not show it as finished.
fn lacks_refund(payment: &Object, noticed_cancel: &Object) -> bool {
    let Ok(key) = noticed_cancel.get("transactionKey").id() else {
        return false;
    };
    let cancels = payment.get("cancels").any_objects().unwrap_or_default();
    let is_shown = cancels
        .iter()
        .any(|cancel| cancel.get("transactionKey").is(&key) && is_refund(cancel));
    is_refund(noticed_cancel) && !is_shown
}

/// The earliest time of the step that the notice tells of.
fn earliest_step_at(notice: &Notice) -> Option<Timestamp> {
    Some(notice.created_at()? - LONGEST_NOTICE_DELAY)
}
