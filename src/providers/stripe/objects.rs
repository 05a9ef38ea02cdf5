//! The kinds of Stripe object that make up a payment, and the links between them.

use strum::{EnumString, IntoStaticStr};

use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::providers::json::{Field, Object};

/// The `object` field of an object that belongs to a payment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum ObjectKind {
    PaymentIntent,
    Charge,
    Refund,
    Dispute,
    #[strum(serialize = "checkout.session")]
    CheckoutSession,
}

/// The ID of the PaymentIntent that an object belongs to, or else of its charge. `None` if it
/// belongs to no payment, like the Checkout Session of a subscription.
pub fn payment_of(kind: ObjectKind, object: &Object) -> Result<Option<String>, Failure> {
    let intent_id = linked_id(object.get("payment_intent"))?;
    if kind != ObjectKind::PaymentIntent && intent_id.is_some() {
        return Ok(intent_id);
    }

    match kind {
        ObjectKind::PaymentIntent | ObjectKind::Charge => Ok(Some(object.get("id").id()?)),
        // A refund of a customer's cash balance has null for both links.
        ObjectKind::Refund if object.has("charge") => linked_id(object.get("charge")),
        ObjectKind::Refund | ObjectKind::Dispute => {
            let charge = object.get("charge");
            match linked_id(charge)? {
                Some(charge_id) => Ok(Some(charge_id)),
                None => Err(charge.error("is missing, and so is payment_intent")),
            }
        }
        ObjectKind::CheckoutSession => Ok(None),
    }
}

/// Whether the object is a charge that a transfer from another Stripe account created, or belongs
/// to one. That money is a share of a sale, which is booked where the customer paid.
pub fn comes_from_a_transfer(kind: ObjectKind, object: &Object) -> bool {
    match kind {
        ObjectKind::Charge => object.get("source_transfer").is_present(),
        ObjectKind::Refund => {
            object.get("source_transfer_reversal").is_present()
                || charge_comes_from_a_transfer(object)
        }
        ObjectKind::Dispute => charge_comes_from_a_transfer(object),
        ObjectKind::PaymentIntent | ObjectKind::CheckoutSession => false,
    }
}

fn charge_comes_from_a_transfer(refund_or_dispute: &Object) -> bool {
    let charge = expanded(refund_or_dispute.get("charge"));
    charge.is_some_and(|charge| comes_from_a_transfer(ObjectKind::Charge, &charge))
}

/// The ID in a link, which may have been expanded into its object.
pub fn linked_id(link: Field) -> Result<Option<String>, Failure> {
    if !link.is_object() {
        return link.optional(Field::id);
    }
    let id = link.object()?.get("id").id()?;
    Ok(Some(id))
}

/// Like [`linked_id`], for a link on which no money depends. An unusable one counts as absent.
pub fn usable_link(link: Field) -> Option<String> {
    linked_id(link).ok().flatten()
}

/// The object in a link, if the link has been expanded.
pub fn expanded<'a>(link: Field<'_, 'a>) -> Option<Object<'a>> {
    // Checked first, so that a plain ID costs no error message.
    if !link.is_object() {
        return None;
    }
    link.object().ok()
}

/// When the money of a balance transaction moved, if the link to it has been expanded.
pub fn balance_transaction_time(link: Field) -> Option<Timestamp> {
    expanded(link)?.get("created").time()
}

/// A list inside an object, such as a charge's refunds.
pub struct EmbeddedList<'a> {
    pub objects: Vec<Object<'a>>,
    /// The list says that it has no more than these.
    pub is_complete: bool,
}

impl<'a> EmbeddedList<'a> {
    /// An absent list is empty, and not complete.
    pub fn read(field: Field<'_, 'a>) -> Result<Self, Failure> {
        if !field.is_object() {
            // The oldest versions embed a bare array.
            return Ok(Self {
                objects: field.any_objects()?,
                is_complete: false,
            });
        }

        let list = field.object()?;
        Ok(Self {
            objects: list.get("data").any_objects()?,
            is_complete: list.get("has_more").flag() == Ok(false),
        })
    }
}
