//! Finds the payments that an ID stands for: an order's, a capture's or an authorisation's.

use std::ops::RangeInclusive;

use super::client::{get, get_resource};
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{ApiSession, IdShape, LookupTarget, QueryParams, no_payment};
use crate::providers::json::{Field, Object};
use crate::providers::paypal::catalog::ResourceKind;

const ID_LENGTHS: RangeInclusive<usize> = 17..=36;
/// The lists in the `payments` of an order's purchase unit.
const LISTS_OF_AN_ORDER: [(&str, ResourceKind); 3] = [
    ("captures", ResourceKind::Capture),
    ("refunds", ResourceKind::Refund),
    ("authorizations", ResourceKind::Authorization),
];

pub fn id_shape(id: &str) -> IdShape {
    let is_plain = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit();
    IdShape::possible_if(ID_LENGTHS.contains(&id.len()) && id.bytes().all(is_plain))
}

/// The three kinds of ID look alike. An order is tried first, since that is what a checkout holds.
pub async fn targets_of(session: &ApiSession<'_>, id: &str) -> Result<Vec<LookupTarget>, Failure> {
    // An app that may not read orders can still read its payments.
    match resources_of_order(session, id).await {
        Err(Failure::Permanent(Reason::NotFound | Reason::Rejected | Reason::Permission, _)) => {}
        Ok(targets) if targets.is_empty() => {
            return Err(no_payment("the order is not captured or authorised yet"));
        }
        of_order => return of_order,
    }

    let capture = match get_resource(session, ResourceKind::Capture, id).await {
        Err(Failure::Permanent(Reason::NotFound, _)) => {
            return Ok(vec![target(ResourceKind::Authorization, id.to_owned())]);
        }
        capture => capture?,
    };
    let capture = Object::of(&capture)?;
    let status = capture.get("status");
    if status.is("REFUNDED") || status.is("PARTIALLY_REFUNDED") {
        return with_refunds(session, &capture).await;
    }
    Ok(vec![target(ResourceKind::Capture, id.to_owned())])
}

/// Only its order lists a capture's refunds. Booked without them, the sale would pass for paid.
async fn with_refunds(
    session: &ApiSession<'_>,
    capture: &Object<'_>,
) -> Result<Vec<LookupTarget>, Failure> {
    let order_id = capture.at("/supplementary_data/related_ids/order_id", |id| id.id());
    if let Ok(order_id) = order_id {
        match resources_of_order(session, &order_id).await {
            Err(Failure::Permanent(Reason::NotFound, _)) => {}
            of_order => return of_order,
        }
    }
    Err(Failure::format(
        "the capture has refunds, and no order lists them. `reconcile` books it with them",
    ))
}

async fn resources_of_order(
    session: &ApiSession<'_>,
    order_id: &str,
) -> Result<Vec<LookupTarget>, Failure> {
    let path = ["v2", "checkout", "orders", order_id];
    let order = get(session, &path, QueryParams::new()).await?;

    let mut targets = Vec::new();
    for unit in Object::of(&order)?.get("purchase_units").any_objects()? {
        let Some(payments) = unit.get("payments").optional(Field::object)? else {
            continue;
        };
        for (list, kind) in LISTS_OF_AN_ORDER {
            for resource in payments.get(list).any_objects()? {
                targets.push(target(kind, resource.get("id").id()?));
            }
        }
    }
    Ok(targets)
}

fn target(kind: ResourceKind, id: String) -> LookupTarget {
    LookupTarget::of_kind(kind.into_str(), id)
}
