//! What each Square object proves. Its status decides, not the event's type.

use crate::domain::Timestamp;
use crate::domain::evidence::Fact;
use crate::domain::failure::Failure;
use crate::domain::item::Item;
use crate::domain::ledger::Movement;
use crate::domain::words::words;
use crate::providers::gather::{Gather, Gathered, Money, gather, unknown_status};
use crate::providers::json::{Field, Object};
use crate::providers::{Meaning, StoredEvent, Translated};

words! {
    Kind {
        Payment = "payment",
        Refund = "refund",
        Dispute = "dispute",
    }
}

/// `None` where Square only records a sale or refund, and for a refund of no Square payment.
pub fn payment_of(kind: Kind, object: &Object) -> Result<Option<String>, Failure> {
    let is_outside = |name| object.get(name).is("CASH") || object.get(name).is("EXTERNAL");
    match kind {
        Kind::Payment if is_outside("source_type") => Ok(None),
        Kind::Payment => object.get("id").id().map(Some),
        Kind::Refund if is_outside("destination_type") || object.get("unlinked").flag() == Ok(true) => {
            Ok(None)
        }
        Kind::Refund => object.get("payment_id").id().map(Some),
        Kind::Dispute => object.at("/disputed_payment/payment_id", |id| id.id()).map(Some),
    }
}

/// The objects are of one payment.
pub fn translate(objects: &[(Kind, Object)], at: Option<Timestamp>, stored: &StoredEvent) -> Translated {
    let payment = objects.first().map(|(kind, first)| payment_of(*kind, first)).transpose()?.flatten();
    let Some(payment) = payment else { return Ok(Meaning::NoPayment) };
    gather(payment, at.unwrap_or(stored.received_at), |facts| {
        objects.iter().try_for_each(|(kind, object)| match kind {
            Kind::Payment => self::payment(facts, object, stored),
            Kind::Refund if payment_of(*kind, object)?.is_none() => Ok(()),
            Kind::Refund => refund(facts, object),
            Kind::Dispute => dispute(facts, object),
        })
    })
}

fn money(field: Field) -> Result<Money, Failure> {
    let money = field.object()?;
    let currency = money.get("currency").currency()?;
    Ok((money.get("amount").minor_units(currency)?, currency))
}

fn payment(facts: &mut Gather, payment: &Object, stored: &StoredEvent) -> Gathered {
    facts.reference(0, payment.reference_at("reference_id"));
    facts.configured_reference(payment, stored.reference_from);
    // With the tip, which `amount_money` leaves out.
    let (total, status) = (money(payment.get("total_money"))?, payment.get("status").text()?);
    facts.price(total, status == "COMPLETED");
    match status.as_str() {
        "PENDING" => {}
        "APPROVED" => facts.authorized(total)?,
        "COMPLETED" => {
            // The same status comes again with each fee and refund, so `updated_at` is not the capture's time.
            facts.captured(total, captured_at(payment).or(payment.get("created_at").time()))?;
        }
        "CANCELED" => facts.add(Fact::Canceled),
        "FAILED" => facts.add(Fact::AttemptFailed),
        _ => return Err(unknown_status(payment.get("status"))),
    }
    Ok(())
}

/// Only a card payment has this.
pub fn captured_at(payment: &Object) -> Option<Timestamp> {
    payment.at("/card_details/card_payment_timeline/captured_at", |at| Ok(at.time())).ok()?
}

fn refund(facts: &mut Gather, refund: &Object) -> Gathered {
    let void = match refund.get("status").text()?.as_str() {
        "PENDING" | "COMPLETED" => false,
        "REJECTED" | "FAILED" => true,
        _ => return Err(unknown_status(refund.get("status"))),
    };
    let (amount, currency) = money(refund.get("amount_money"))?;
    let at = refund.get(if void { "updated_at" } else { "created_at" }).time();
    facts.item(Movement::Refund, refund.get("id").id()?, at, currency, Item::new(amount, 0, void))
}

fn dispute(facts: &mut Gather, dispute: &Object) -> Gathered {
    let (progress, void) = match dispute.get("state").text()?.as_str() {
        "INQUIRY_EVIDENCE_REQUIRED" | "INQUIRY_PROCESSING" | "INQUIRY_CLOSED" => (0, true),
        "EVIDENCE_REQUIRED" | "PROCESSING" => (1, false),
        "LOST" | "ACCEPTED" => (2, false),
        "WON" => (2, true),
        _ => return Err(unknown_status(dispute.get("state"))),
    };
    let version = dispute.get("version").optional(Field::integer)?.unwrap_or_default();
    let stage = version.saturating_mul(3).saturating_add(progress);
    let (amount, currency) = money(dispute.get("amount_money"))?;
    let id = dispute.get("id").id().or_else(|_| dispute.get("dispute_id").id())?;
    facts.item(
        Movement::Dispute,
        id,
        dispute.get("updated_at").time(),
        currency,
        Item::new(amount, stage, void),
    )
}
