//! Looks up a Square payment with its refunds, and the seller whose token this is.

use super::client::{get_locations, get_object};
use crate::domain::failure::Failure;
use crate::providers::api::{Answers, ApiSession, answers};
use crate::providers::json::Object;
use crate::providers::square::catalog::ObjectKind;

pub async fn look_up(session: &ApiSession<'_>, payment_id: &str) -> Result<Answers, Failure> {
    let payment = get_object(session, ObjectKind::Payment, payment_id).await?;

    let mut refunds = Vec::new();
    for refund_id in refund_ids(&Object::of(&payment)?)? {
        refunds.push(get_object(session, ObjectKind::Refund, &refund_id).await?);
    }
    Ok(answers([
        (ObjectKind::Payment.into_str(), &[payment]),
        (ObjectKind::Refund.into_str(), &refunds),
    ]))
}

pub fn refund_ids(payment: &Object) -> Result<Vec<String>, Failure> {
    let field = payment.get("refund_ids");
    field
        .list()?
        .iter()
        .map(|id| serde_json::from_str(id.get()).map_err(|_| field.error("is not a list of IDs")))
        .collect()
}

/// A token reads one seller, whom each of its locations names.
pub async fn seller_of_token(session: &ApiSession<'_>) -> Result<Option<String>, Failure> {
    let mut locations = get_locations(session).await?;
    Ok(locations.pop().map(|location| location.seller))
}
