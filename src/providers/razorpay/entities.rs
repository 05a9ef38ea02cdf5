//! The facts that Razorpay's payments, orders, refunds and disputes prove.

use super::catalog::{
    DISPUTE_PHASES, DISPUTE_STATUSES, DisputeStatus, METHODS, PAYMENT_STATUSES, PaymentStatus,
    REFUND_STATUSES, RefundStatus, WALLETS,
};
use super::source::FactSource;
use crate::domain::Timestamp;
use crate::domain::billing::links::Link;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::providers::facts_builder::{FactsBuilder, build_facts, lookup_stage};
use crate::providers::json::{Field, Object};
use crate::providers::{Meaning, StoredEvent, Translated};

/// An order's `receipt` is the reference only if the endpoint's `reference_from` gives none.
const RECEIPT_RANK: u8 = 0;
/// The lowest stage of an item, which any other supersedes.
const FIRST_STAGE: i64 = 0;

/// The entities that an event or a look-up holds of one payment.
pub struct Entities<'a> {
    payment: Option<Object<'a>>,
    order: Option<Object<'a>>,
    refunds: Vec<Object<'a>>,
    disputes: Vec<Object<'a>>,
}

impl<'a> Entities<'a> {
    pub fn of_event(event: &Object<'a>) -> Result<Self, Failure> {
        let payload = event.get("payload").object()?;
        Ok(Self {
            payment: entity_in(&payload, "payment")?,
            order: entity_in(&payload, "order")?,
            refunds: Vec::from_iter(entity_in(&payload, "refund")?),
            disputes: Vec::from_iter(entity_in(&payload, "dispute")?),
        })
    }

    pub fn of_answers(answers: &Object<'a>) -> Result<Self, Failure> {
        Ok(Self {
            payment: answers.get("payments").any_objects()?.pop(),
            order: answers.get("orders").any_objects()?.pop(),
            refunds: answers.get("refunds").any_objects()?,
            disputes: answers.get("disputes").any_objects()?,
        })
    }

    /// The payment or, without it, its first refund or dispute.
    pub fn main_entity(&self) -> Option<&Object<'a>> {
        let payment = self.payment.as_ref();
        payment.or(self.refunds.first()).or(self.disputes.first())
    }

    pub fn translate(&self, source: FactSource, stored: &StoredEvent) -> Translated {
        if self.payment.as_ref().is_some_and(brings_no_new_money) {
            return Ok(Meaning::NoPayment);
        }
        let Some(main_entity) = self.main_entity() else {
            return Err(Failure::format("payload.payment is missing").into());
        };

        let payment_id = match &self.payment {
            Some(payment) => payment.get("id").id()?,
            None => main_entity.get("payment_id").id()?,
        };
        let changed_at = source.changed_at(main_entity).unwrap_or(stored.received_at);
        build_facts(payment_id, changed_at, |facts| {
            self.add_facts(facts, source, stored)
        })
    }

    fn add_facts(
        &self,
        facts: &mut FactsBuilder,
        source: FactSource,
        stored: &StoredEvent,
    ) -> Result<(), Failure> {
        if let Some(order) = &self.order {
            facts.reference(RECEIPT_RANK, order.reference_at("receipt"));
        }

        if let Some(payment) = &self.payment {
            facts.configured_reference(payment, stored.reference_from);
            facts.link(Link::Customer, payment.get("customer_id").link());
            facts.link(Link::Invoice, payment.get("invoice_id").link());
            let price = money(payment, "amount")?;
            facts.firm_price(price);

            match PAYMENT_STATUSES.status(payment.get("status"))? {
                PaymentStatus::Unpaid => {}
                PaymentStatus::Authorized => facts.authorized(price)?,
                PaymentStatus::Failed => facts.add(Fact::AttemptFailed),
                // Razorpay reports a released authorisation as a refund, which must not be booked.
                PaymentStatus::Refunded if !was_captured(payment)? => {
                    facts.add(Fact::Canceled);
                    return Ok(());
                }
                PaymentStatus::Captured | PaymentStatus::Refunded => {
                    facts.captured(price, self.captured_at(payment, source))?;
                }
            }
        }

        for refund in &self.refunds {
            add_refund(facts, refund, source, stored)?;
        }
        for dispute in &self.disputes {
            add_dispute(facts, dispute, source)?;
        }
        Ok(())
    }

    /// A capture that a look-up finds late was still made before its first refund.
    fn captured_at(&self, payment: &Object, source: FactSource) -> Option<Timestamp> {
        let mut captured_at = source.captured_at(payment)?;
        for refund in &self.refunds {
            if let Some(refunded_at) = refund.get("created_at").time() {
                captured_at = captured_at.min(refunded_at);
            }
        }
        Some(captured_at)
    }
}

/// Whether the payment's money is booked with another payment. The catalog has the cases.
pub fn brings_no_new_money(payment: &Object) -> bool {
    let method = payment.get("method").text().unwrap_or_default();
    if METHODS.booked(&method).is_none() {
        return true;
    }
    let wallet = payment.get("wallet").text().unwrap_or_default();
    WALLETS.get(&wallet).is_some()
}

/// Whether the refund shows a status that is known to be a failure.
pub fn refund_has_failed(refund: &Object) -> bool {
    REFUND_STATUSES.status(refund.get("status")) == Ok(RefundStatus::Failed)
}

/// One refund can be reported as processed and as failed, in any order. The failure stands until a
/// look-up decides.
fn add_refund(
    facts: &mut FactsBuilder,
    refund: &Object,
    source: FactSource,
    stored: &StoredEvent,
) -> Result<(), Failure> {
    let status = REFUND_STATUSES.status(refund.get("status"))?;
    let is_decided = status != RefundStatus::Pending;
    let has_failed = status == RefundStatus::Failed;
    let lookup_began_at = source.lookup_began_at();
    if is_decided {
        let stands = !has_failed;
        facts.unordered(Movement::Refund, stands, lookup_began_at, stored);
    }

    let refunded = money(refund, "amount")?;
    let id = refund.get("id").id()?;
    let stage = match lookup_began_at {
        Some(began_at) if is_decided => lookup_stage(began_at),
        _ => FIRST_STAGE,
    };
    // A failure has no date of its own, so it takes that of the look-up or the event.
    let moved_at = if has_failed {
        lookup_began_at
    } else {
        refund.get("created_at").time()
    };

    let item = Item::new(refunded.amount(), stage, has_failed);
    facts.item(Movement::Refund, id, moved_at, refunded.currency(), item)
}

/// A dispute holds its `amount_deducted` until it is won.
fn add_dispute(
    facts: &mut FactsBuilder,
    dispute: &Object,
    source: FactSource,
) -> Result<(), Failure> {
    let deducted = money(dispute, "amount_deducted")?;
    let stage = dispute_stage(dispute)?;
    let is_won = DISPUTE_STATUSES.status(dispute.get("status"))? == DisputeStatus::Won;
    if !is_won && deducted.amount() == 0 {
        return Ok(());
    }

    let id = dispute.get("id").id()?;
    let moved_at = match source {
        // An event is sent when the money moves, so its own date stands.
        FactSource::Event { .. } => None,
        FactSource::Lookup { began_at, .. } if is_won => Some(began_at),
        // An old dispute must not be dated by the day on which we asked.
        FactSource::Lookup { began_at, .. } => dispute.get("created_at").time().or(Some(began_at)),
    };

    let amount = if is_won { 0 } else { deducted.amount() };
    let item = Item::new(amount, stage, is_won);
    facts.item(Movement::Dispute, id, moved_at, deducted.currency(), item)
}

/// The place of the dispute's phase in their order, so that a later phase supersedes a win.
fn dispute_stage(dispute: &Object) -> Result<i64, Failure> {
    let Some(phase) = dispute.get("phase").optional(Field::text)? else {
        return Ok(FIRST_STAGE);
    };
    match DISPUTE_PHASES.iter().position(|known| *known == phase) {
        Some(position) => Ok(position as i64),
        None => Ok(FIRST_STAGE),
    }
}

/// An event's payload wraps each entity: `{"refund": {"entity": {…}}}`.
pub fn entity_in<'a>(payload: &Object<'a>, name: &str) -> Result<Option<Object<'a>>, Failure> {
    let wrapper = payload.get(name);
    wrapper.optional(|field| field.object()?.get("entity").object())
}

fn money(entity: &Object, amount_field: &str) -> Result<Money, Failure> {
    let currency = entity.get("currency").currency()?;
    entity.get(amount_field).money(currency)
}

/// A subscription's events write this flag as the text `"1"` or `"0"`.
fn was_captured(payment: &Object) -> Result<bool, Failure> {
    let captured = payment.get("captured");
    match captured.scalar()?.as_str() {
        "1" => Ok(true),
        "0" => Ok(false),
        _ => captured.flag(),
    }
}
