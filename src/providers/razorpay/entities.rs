//! What Razorpay's entities prove.

use crate::domain::Timestamp;
use crate::domain::evidence::Fact;
use crate::domain::failure::Failure;
use crate::domain::item::Item;
use crate::domain::ledger::Movement;
use crate::providers::gather::{Gather, Gathered, Money, gather, looked_up, unknown_status};
use crate::providers::json::{Field, Object};
use crate::providers::{StoredEvent, Translated};

/// A dispute that was won can come back in a later one.
const PHASES: [&str; 5] = ["fraud", "retrieval", "chargeback", "pre_arbitration", "arbitration"];

/// Those of one payment.
pub struct Entities<'a> {
    pub payments: Vec<Object<'a>>,
    pub orders: Vec<Object<'a>>,
    pub refunds: Vec<Object<'a>>,
    pub disputes: Vec<Object<'a>>,
}

fn money(entity: &Object, field: &str) -> Result<Money, Failure> {
    let currency = entity.get("currency").currency()?;
    Ok((entity.get(field).minor_units(currency)?, currency))
}

impl Entities<'_> {
    /// `began_at` is given for a look-up.
    pub fn translate(
        &self,
        at: Option<Timestamp>,
        began_at: Option<Timestamp>,
        stored: &StoredEvent,
    ) -> Translated {
        let (id, first) = match (self.payments.first(), self.refunds.iter().chain(&self.disputes).next()) {
            (Some(payment), _) => (payment.get("id").id()?, payment),
            (None, Some(entity)) => (entity.get("payment_id").id()?, entity),
            (None, None) => return Err(Failure::format("payload.payment is missing").into()),
        };
        gather(id, at.or(first.get("created_at").time()).unwrap_or(stored.received_at), |facts| {
            self.orders.iter().for_each(|order| facts.reference(0, order.reference_at("receipt")));
            if let Some(payment) = self.payments.first()
                && self::payment(facts, payment, stored)? == Hold::Released
            {
                return Ok(());
            }
            self.refunds.iter().try_for_each(|entity| refund(facts, entity, began_at, stored))?;
            self.disputes.iter().try_for_each(|entity| dispute(facts, entity, began_at))
        })
    }
}

#[derive(PartialEq)]
enum Hold {
    /// Razorpay reports it as a refund, though nothing was captured.
    Released,
    Other,
}

fn payment(facts: &mut Gather, payment: &Object, stored: &StoredEvent) -> Result<Hold, Failure> {
    facts.configured_reference(payment, stored.reference_from);
    let money = money(payment, "amount")?;
    facts.price(money, true);
    match payment.get("status").text()?.as_str() {
        "created" => {}
        "authorized" => facts.authorized(money)?,
        "failed" => facts.add(Fact::AttemptFailed),
        "refunded" if !payment.get("captured").flag()? => {
            facts.add(Fact::Canceled);
            return Ok(Hold::Released);
        }
        // A payment has no time of capture, and its later events must not date the sale.
        "captured" | "refunded" => facts.captured(money, payment.get("created_at").time())?,
        _ => return Err(unknown_status(payment.get("status"))),
    }
    Ok(Hold::Other)
}

/// One refund can be reported as processed and as failed. The failure stands until a look-up decides.
fn refund(
    facts: &mut Gather,
    refund: &Object,
    began_at: Option<Timestamp>,
    stored: &StoredEvent,
) -> Gathered {
    let stands = match refund.get("status").text()?.as_str() {
        "created" | "pending" => None,
        "processed" => Some(true),
        "failed" => Some(false),
        _ => return Err(unknown_status(refund.get("status"))),
    };
    if let Some(stands) = stands {
        facts.unordered(Movement::Refund, stands, began_at, stored);
    }
    let ((amount, currency), void) = (money(refund, "amount")?, stands == Some(false));
    let item = Item::new(amount, stands.and(began_at).map_or(0, looked_up), void);
    let at = if void { began_at } else { refund.get("created_at").time() };
    facts.item(Movement::Refund, refund.get("id").id()?, at, currency, item)
}

fn dispute(facts: &mut Gather, dispute: &Object, began_at: Option<Timestamp>) -> Gathered {
    let (deducted, currency) = money(dispute, "amount_deducted")?;
    let phase = dispute.get("phase").optional(Field::text)?;
    let stage = PHASES.iter().position(|known| Some(*known) == phase.as_deref()).unwrap_or_default() as i64;
    let item = match dispute.get("status").text()?.as_str() {
        "won" => Item::new(0, stage, true),
        "open" | "under_review" | "closed" | "lost" if deducted > 0 => Item::new(deducted, stage, false),
        "open" | "under_review" | "closed" | "lost" => return Ok(()),
        _ => return Err(unknown_status(dispute.get("status"))),
    };
    // An event is dated when it happens. A look-up must not date an old dispute by the day on which we asked.
    let opened_at = dispute.get("created_at").time().filter(|_| !item.void);
    let at = began_at.map(|asked_at| opened_at.unwrap_or(asked_at));
    facts.item(Movement::Dispute, dispute.get("id").id()?, at, currency, item)
}
