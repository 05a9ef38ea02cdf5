//! Looks up a PayPal resource with its payment, or PayPal's own copy of an event.

use super::client::{get, get_resource};
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{
    Answers, ApiSession, LookupTarget, QueryParams, answers, single_answer,
};
use crate::providers::json::Object;
use crate::providers::paypal::billing::SUBSCRIPTION_SALE;
use crate::providers::paypal::catalog::ResourceKind;
use crate::providers::paypal::event_copy;
use crate::providers::paypal::resources::Resource;

pub async fn look_up(session: &ApiSession<'_>, target: &LookupTarget) -> Result<Answers, Failure> {
    let kind_name = target.kind.as_deref().unwrap_or_default();
    if kind_name == event_copy::KIND {
        return look_up_event_copy(session, &target.id).await;
    }
    if kind_name == SUBSCRIPTION_SALE {
        return look_up_subscription_sale(session, &target.id).await;
    }

    match kind_name.parse() {
        Ok(kind @ (ResourceKind::Authorization | ResourceKind::Capture)) => {
            look_up_alone(session, kind, &target.id).await
        }
        Ok(kind) => look_up_with_capture(session, kind, &target.id).await,
        Err(_) => look_up_payment(session, &target.id).await,
    }
}

async fn look_up_event_copy(session: &ApiSession<'_>, id: &str) -> Result<Answers, Failure> {
    let path = ["v1", "notifications", "webhooks-events", id];
    let copy = get(session, &path, QueryParams::new()).await?;
    Ok(single_answer(event_copy::KIND, &copy))
}

/// Only v1 names a sale's subscription. If it refuses for good, v2 can still prove the money.
async fn look_up_subscription_sale(session: &ApiSession<'_>, id: &str) -> Result<Answers, Failure> {
    let kind = ResourceKind::Capture;
    let path = ["v1", "payments", "sale", id];
    match get(session, &path, QueryParams::new()).await {
        Ok(sale) => Ok(single_answer(kind.into_str(), &sale)),
        Err(Failure::Permanent(..)) => look_up_alone(session, kind, id).await,
        Err(transient) => Err(transient),
    }
}

/// A payment's ID does not tell whether it is a capture or an authorisation.
async fn look_up_payment(session: &ApiSession<'_>, id: &str) -> Result<Answers, Failure> {
    match look_up_alone(session, ResourceKind::Capture, id).await {
        Err(Failure::Permanent(Reason::NotFound, _)) => {
            look_up_alone(session, ResourceKind::Authorization, id).await
        }
        capture => capture,
    }
}

async fn look_up_alone(
    session: &ApiSession<'_>,
    kind: ResourceKind,
    id: &str,
) -> Result<Answers, Failure> {
    let found = get_resource(session, kind, id).await?;
    Ok(single_answer(kind.into_str(), &found))
}

/// For a refund, reversal or dispute.
async fn look_up_with_capture(
    session: &ApiSession<'_>,
    kind: ResourceKind,
    id: &str,
) -> Result<Answers, Failure> {
    let found = get_resource(session, kind, id).await?;
    let object = Object::of(&found)?;
    let payment_id = Resource { kind, object }.payment_id()?;

    let capture = get_resource(session, ResourceKind::Capture, &payment_id).await?;
    Ok(answers([
        (ResourceKind::Capture.into_str(), &[capture]),
        (kind.into_str(), &[found]),
    ]))
}
