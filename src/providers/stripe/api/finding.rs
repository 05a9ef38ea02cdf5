//! Finds a payment by the ID of any of its objects, or by the order's reference in its metadata.

use super::client::{PAGE_SIZE, PAYMENT_INTENTS, get};
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::api::{ApiSession, IdShape, LookupTarget, ReferenceQuery, no_payment, query};
use crate::providers::json::Object;
use crate::providers::stripe::objects::ObjectKind;

const ID_PREFIXES: [(&str, ObjectKind); 8] = [
    ("pi_", ObjectKind::PaymentIntent),
    ("ch_", ObjectKind::Charge),
    ("py_", ObjectKind::Charge),
    ("re_", ObjectKind::Refund),
    ("pyr_", ObjectKind::Refund),
    ("dp_", ObjectKind::Dispute),
    ("du_", ObjectKind::Dispute),
    ("cs_", ObjectKind::CheckoutSession),
];

pub fn id_shape(id: &str, mode: Mode) -> IdShape {
    // Only a Checkout Session's ID tells its mode.
    let is_of_other_mode = id.starts_with(&format!("cs_{}_", mode.other()));
    IdShape::own_if(kind_of(id).is_some() && !is_of_other_mode)
}

/// The target names its kind, as a thin event's does. So a sub-account that is in truth the key's
/// own account is found out, and its payment is not booked in both.
pub fn target_of(id: &str) -> LookupTarget {
    let kind = kind_of(id).unwrap_or(ObjectKind::Charge);
    LookupTarget::of_kind(kind.into_str(), id.to_owned())
}

fn kind_of(id: &str) -> Option<ObjectKind> {
    let (_, kind) = ID_PREFIXES
        .iter()
        .find(|(prefix, _)| id.starts_with(prefix))?;
    Some(*kind)
}

/// Of all the places that can hold a reference, Stripe searches only metadata.
pub fn metadata_key(reference_from: Option<&str>) -> Option<&str> {
    reference_from?.strip_prefix("metadata.")
}

pub async fn search(
    session: &ApiSession<'_>,
    wanted: &ReferenceQuery<'_>,
) -> Result<Vec<LookupTarget>, Failure> {
    let Some(key) = metadata_key(wanted.reference_from) else {
        return Ok(Vec::new());
    };
    let clause = format!("metadata[{}]:{}", quoted(key), quoted(wanted.reference));
    let params = query([("query", &clause), ("limit", &PAGE_SIZE)]);
    let answer = get(session, &[PAYMENT_INTENTS, "search"], params).await?;

    let mut targets = Vec::new();
    for intent in Object::of(&answer)?.get("data").objects()? {
        // The search ignores case, and a reference does not.
        let reference = intent.reference_at(&format!("metadata.{key}"));
        if reference.as_deref() == Some(wanted.reference) {
            targets.push(target_of(&intent.get("id").id()?));
        }
    }
    if targets.is_empty() {
        return Err(no_payment(
            "no PaymentIntent has it in its metadata. The search can be a minute behind, and \
             does not see Checkout Sessions",
        ));
    }
    Ok(targets)
}

/// A string of Stripe's query language, which no text can break out of.
fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('"', r#"\""#);
    format!("\"{escaped}\"")
}
