//! Tells whether the API has yet to catch up with an event.
//!
//! Only a state that can still become the event's counts as behind. Any other difference
//! contradicts the event.

use crate::domain::failure::Failure;
use crate::providers::api::Answers;
use crate::providers::catalog::Catalog;
use crate::providers::json::Object;
use crate::providers::paypal::catalog::{
    AUTHORIZATION_STATUSES, CAPTURE_STATUSES, EVENT_TYPES, PaymentStatus, REFUND_STATUSES,
    RefundStatus, ResourceKind,
};
use crate::providers::paypal::dispute;
use crate::providers::paypal::fields::read_status;

pub fn is_behind(event_body: &[u8], answers: &Answers) -> Result<bool, Failure> {
    let event = Object::parse(event_body)?;
    let event_type = event.get("event_type").id()?;
    let Some(kind) = EVENT_TYPES.booked(&event_type) else {
        return Ok(false);
    };
    let in_event = event.get("resource").object()?;
    let answers = Object::of(answers)?;
    let in_api = answers.get(kind.into_str()).only_object()?;

    // The event may be about another refund or dispute of the payment that was looked up.
    if in_api.get(kind.id_field()).id()? != in_event.get(kind.id_field()).id()? {
        return Ok(false);
    }

    match kind {
        ResourceKind::Authorization => {
            is_payment_behind(&in_api, &in_event, &AUTHORIZATION_STATUSES)
        }
        ResourceKind::Capture => is_payment_behind(&in_api, &in_event, &CAPTURE_STATUSES),
        ResourceKind::Refund | ResourceKind::Reversal => {
            let capture = answers
                .get(ResourceKind::Capture.into_str())
                .only_object()?;
            is_refund_behind(&in_api, &in_event, &capture)
        }
        ResourceKind::Dispute => Ok(is_dispute_behind(&in_api, &in_event)),
    }
}

fn is_payment_behind(
    in_api: &Object,
    in_event: &Object,
    statuses: &Catalog<PaymentStatus>,
) -> Result<bool, Failure> {
    let api_status = read_status(in_api, statuses)?;
    let event_status = read_status(in_event, statuses)?;
    match api_status {
        PaymentStatus::Pending => Ok(event_status != PaymentStatus::Pending),
        PaymentStatus::Authorized => Ok(event_status == PaymentStatus::Voided),
        _ => Ok(false),
    }
}

fn is_refund_behind(in_api: &Object, in_event: &Object, capture: &Object) -> Result<bool, Failure> {
    let is_unpaid = read_status(capture, &CAPTURE_STATUSES)? == PaymentStatus::Pending;
    let lacks_the_failure = read_status(in_event, &REFUND_STATUSES)? == RefundStatus::Failed
        && read_status(in_api, &REFUND_STATUSES)? == RefundStatus::Stands;
    Ok(is_unpaid || lacks_the_failure)
}

fn is_dispute_behind(in_api: &Object, in_event: &Object) -> bool {
    // An appeal can open a dispute again, so an open one may also be the newer.
    if let Some(api_updated_at) = in_api.get("update_time").time()
        && let Some(event_updated_at) = in_event.get("update_time").time()
        && api_updated_at > event_updated_at
    {
        return false;
    }

    let lacks_the_end = dispute::is_resolved(in_event) && !dispute::is_resolved(in_api);
    let lacks_a_credit = dispute::amount_returned(in_api) < dispute::amount_returned(in_event);
    lacks_the_end || lacks_a_credit
}
