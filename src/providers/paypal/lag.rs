//! Whether the API has yet to catch up with an event.
//!
//! Only a state that can still become the event's counts as behind. Any other difference contradicts the event.

use super::catalog::{
    AUTHORIZATION_STATUSES, CAPTURE_STATUSES, EVENTS, PaymentStatus, REFUND_STATUSES, RefundStatus,
};
use super::dispute;
use super::resources::{Kind, status};
use crate::domain::failure::Failure;
use crate::providers::api::Answers;
use crate::providers::json::Object;

pub fn is_behind(event: &[u8], answers: &Answers) -> Result<bool, Failure> {
    let event = Object::parse(event)?;
    let Some(kind) = EVENTS.booked(&event.get("event_type").id()?) else {
        return Ok(false);
    };
    let told = event.get("resource").object()?;
    let answers = Object::of(answers)?;
    let found = answers.get(kind.into_str()).only_object()?;
    // The event may be about another refund or dispute of the payment that was looked up.
    if found.get(kind.id_field()).id()? != told.get(kind.id_field()).id()? {
        return Ok(false);
    }

    match kind {
        Kind::Authorization => Ok(comes_before(
            status(&found, &AUTHORIZATION_STATUSES)?,
            status(&told, &AUTHORIZATION_STATUSES)?,
        )),
        Kind::Capture => Ok(comes_before(
            status(&found, &CAPTURE_STATUSES)?,
            status(&told, &CAPTURE_STATUSES)?,
        )),
        Kind::Refund | Kind::Reversal => {
            let capture = answers.get(Kind::Capture.into_str()).only_object()?;
            let is_unpaid = status(&capture, &CAPTURE_STATUSES)? == PaymentStatus::Pending;
            let lacks_the_failure = status(&told, &REFUND_STATUSES)? == RefundStatus::Failed
                && status(&found, &REFUND_STATUSES)? == RefundStatus::Stands;
            Ok(is_unpaid || lacks_the_failure)
        }
        Kind::Dispute => Ok(is_older_dispute(&found, &told)),
    }
}

fn comes_before(found: PaymentStatus, told: PaymentStatus) -> bool {
    match found {
        PaymentStatus::Pending => told != PaymentStatus::Pending,
        PaymentStatus::Held => told == PaymentStatus::Released,
        _ => false,
    }
}

fn is_older_dispute(found: &Object, told: &Object) -> bool {
    let updates = found
        .get("update_time")
        .time()
        .zip(told.get("update_time").time());
    // A dispute can be opened again by an appeal, so an open one may also be the newer.
    if updates.is_some_and(|(found, told)| found > told) {
        return false;
    }
    let lacks_the_end = dispute::is_resolved(told) && !dispute::is_resolved(found);
    lacks_the_end || dispute::amount_returned(found) < dispute::amount_returned(told)
}
