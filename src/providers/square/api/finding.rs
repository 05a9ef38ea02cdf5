//! Finds the payments that an ID stands for, which is a payment's or an order's.

use super::client::{get, get_object};
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{ApiSession, IdShape, LookupTarget, QueryParams, no_payment};
use crate::providers::json::{Field, Object};
use crate::providers::square::catalog::ObjectKind;

const SHORTEST_ID: usize = 20;

pub fn id_shape(id: &str) -> IdShape {
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    IdShape::possible_if(is_plain && id.len() >= SHORTEST_ID)
}

/// The two kinds of ID look alike. A payment is tried first, since an order takes a permission that
/// nothing else needs.
pub async fn targets_of(session: &ApiSession<'_>, id: &str) -> Result<Vec<LookupTarget>, Failure> {
    match get_object(session, ObjectKind::Payment, id).await {
        Ok(_) => Ok(vec![LookupTarget::payment(id)]),
        Err(Failure::Permanent(Reason::NotFound, _)) => payments_of_order(session, id).await,
        Err(failure) => Err(failure),
    }
}

async fn payments_of_order(
    session: &ApiSession<'_>,
    id: &str,
) -> Result<Vec<LookupTarget>, Failure> {
    let answer = match get(session, &["orders", id], QueryParams::new()).await {
        Err(Failure::Permanent(Reason::Permission, _)) => {
            return Err(no_payment(
                "no payment has this ID, and the token lacks ORDERS_READ to ask for an order",
            ));
        }
        answer => answer?,
    };
    let order = Object::of(&answer)?.get("order").object()?;

    let mut targets = Vec::new();
    for tender in order.get("tenders").any_objects()? {
        // Where `payment_id` is left out, the tender's own ID is the payment's.
        let payment_id = match tender.get("payment_id").optional(Field::id)? {
            Some(payment_id) => payment_id,
            None => tender.get("id").id()?,
        };
        targets.push(LookupTarget::payment(&payment_id));
    }
    if targets.is_empty() {
        return Err(no_payment("the order has no payment yet"));
    }
    Ok(targets)
}
