//! What a looked-up payment proves.

use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::evidence::Fact;
use crate::domain::item::Item;
use crate::domain::ledger::Movement;
use crate::providers::gather::{gather, looked_up, unknown_status};
use crate::providers::json::Object;
use crate::providers::{Meaning, StoredEvent, Translated};

pub fn translate(payment: &Object, began_at: Timestamp, stored: &StoredEvent) -> Translated {
    let other_mode = if stored.mode == Mode::Live { "TEST" } else { "LIVE" };
    if payment.at("/channel/type", |mode| Ok(mode.is(other_mode))) == Ok(true) {
        return Ok(Meaning::WrongMode);
    }
    let (id, changed_at) = (payment.get("id").id()?, payment.get("statusChangedAt").time());
    gather(id.clone(), changed_at.unwrap_or(began_at), |facts| {
        // The merchant chooses the ID.
        facts.reference(0, Some(id));
        facts.configured_reference(payment, stored.reference_from);
        let status = payment.get("status").text()?;
        let paid = match status.as_str() {
            "PAID" | "PARTIAL_CANCELLED" => true,
            "CANCELLED" => payment.get("paidAt").is_present(),
            "READY" | "PAY_PENDING" | "VIRTUAL_ACCOUNT_ISSUED" | "FAILED" => false,
            _ => return Err(unknown_status(payment.get("status"))),
        };
        match status.as_str() {
            "CANCELLED" if !paid => facts.add(Fact::Canceled),
            "FAILED" => facts.add(Fact::AttemptFailed),
            _ => {}
        }

        let (currency, amounts) = (payment.get("currency").currency()?, payment.get("amount").object()?);
        let amount = |name| amounts.get(name).minor_units(currency);
        let or_none = |name| {
            amounts.get(name).optional(|field| field.minor_units(currency)).map(Option::unwrap_or_default)
        };
        facts.price((amount("total")?, currency), paid);
        let captured = match (paid, or_none("cancelled")?) {
            (false, _) => 0,
            (true, 0) => amount("paid")?,
            // `paid` may have fallen with the refunds.
            (true, _) => amount("paid")?.max(amount("total")? - or_none("discount")?),
        };
        // A deposit can be reversed, so the latest look-up stands.
        let (capture, paid_at) =
            (Item::new(captured, looked_up(began_at), !paid), payment.get("paidAt").time());
        facts.item(Movement::Capture, "payment".to_owned(), paid_at.filter(|_| paid), currency, capture)?;

        for cancellation in payment.get("cancellations").any_objects()?.iter().filter(|_| paid) {
            match cancellation.get("status").text()?.as_str() {
                "SUCCEEDED" => {}
                "REQUESTED" | "FAILED" => continue,
                _ => return Err(unknown_status(cancellation.get("status"))),
            }
            let refund = Item::new(cancellation.get("totalAmount").minor_units(currency)?, 0, false);
            let at = cancellation.get("cancelledAt").time().or(cancellation.get("requestedAt").time());
            facts.item(Movement::Refund, cancellation.get("id").id()?, at, currency, refund)?;
        }
        Ok(())
    })
}
