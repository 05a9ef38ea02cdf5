//! What Razorpay's entities prove.

use super::catalog::{
    DISPUTE_PHASES, DISPUTE_STATUSES, DisputeStatus, METHODS, PAYMENT_STATUSES, PaymentStatus,
    REFUND_STATUSES, RefundStatus, WALLETS,
};
use super::occasion::Occasion;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::providers::facts_builder::{FactsBuilder, build_facts, lookup_stage};
use crate::providers::json::{Field, Object};
use crate::providers::{Meaning, StoredEvent, Translated};

/// Those of one payment.
pub struct Entities<'a> {
    pub payment: Option<Object<'a>>,
    pub order: Option<Object<'a>>,
    pub refunds: Vec<Object<'a>>,
    pub disputes: Vec<Object<'a>>,
}

#[derive(PartialEq)]
enum Hold {
    /// Razorpay reports it as a refund, though nothing was captured.
    Released,
    Other,
}

impl<'a> Entities<'a> {
    pub fn of_event(event: &Object<'a>) -> Result<Self, Failure> {
        let payload = event.get("payload").object()?;
        let entity = |name| {
            payload
                .get(name)
                .optional(|part| part.object()?.get("entity").object())
        };
        Ok(Self {
            payment: entity("payment")?,
            order: entity("order")?,
            refunds: Vec::from_iter(entity("refund")?),
            disputes: Vec::from_iter(entity("dispute")?),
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

    /// The payment, or else what there is of it.
    pub fn main(&self) -> Option<&Object<'a>> {
        self.payment
            .iter()
            .chain(&self.refunds)
            .chain(&self.disputes)
            .next()
    }

    pub fn translate(&self, occasion: Occasion, stored: &StoredEvent) -> Translated {
        if self.payment.as_ref().is_some_and(brings_no_new_money) {
            return Ok(Meaning::NoPayment);
        }
        let main = self
            .main()
            .ok_or_else(|| Failure::format("payload.payment is missing"))?;
        let payment_id = main
            .get(if self.payment.is_some() {
                "id"
            } else {
                "payment_id"
            })
            .id()?;
        let changed_at = occasion.changed_at(main);

        build_facts(
            payment_id,
            changed_at.unwrap_or(stored.received_at),
            |facts| {
                facts.reference(
                    0,
                    self.order
                        .as_ref()
                        .and_then(|order| order.reference_at("receipt")),
                );
                if let Some(payment) = &self.payment
                    && read_payment(facts, payment, self.captured_at(payment, occasion), stored)?
                        == Hold::Released
                {
                    return Ok(());
                }
                for refund in &self.refunds {
                    read_refund(facts, refund, occasion.lookup_began_at(), stored)?;
                }
                for dispute in &self.disputes {
                    read_dispute(facts, dispute, occasion.lookup_began_at())?;
                }
                Ok(())
            },
        )
    }

    /// A capture that a look-up finds late was still made before its first refund.
    fn captured_at(&self, payment: &Object, occasion: Occasion) -> Option<Timestamp> {
        let captured_at = occasion.captured_at(payment)?;
        let refunded_at = self
            .refunds
            .iter()
            .filter_map(|refund| refund.get("created_at").time());
        refunded_at.chain([captured_at]).min()
    }
}

pub fn brings_no_new_money(payment: &Object) -> bool {
    let name = |field| payment.get(field).text().unwrap_or_default();
    METHODS.booked(&name("method")).is_none() || WALLETS.get(&name("wallet")).is_some()
}

fn money(entity: &Object, field: &str) -> Result<Money, Failure> {
    let currency = entity.get("currency").currency()?;
    entity.get(field).money(currency)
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

fn read_payment(
    facts: &mut FactsBuilder,
    payment: &Object,
    captured_at: Option<Timestamp>,
    stored: &StoredEvent,
) -> Result<Hold, Failure> {
    facts.configured_reference(payment, stored.reference_from);
    let money = money(payment, "amount")?;
    facts.firm_price(money);
    match PAYMENT_STATUSES.status(payment.get("status"))? {
        PaymentStatus::Unpaid => {}
        PaymentStatus::Authorized => facts.authorized(money)?,
        PaymentStatus::Failed => facts.add(Fact::AttemptFailed),
        PaymentStatus::Refunded if !was_captured(payment)? => {
            facts.add(Fact::Canceled);
            return Ok(Hold::Released);
        }
        PaymentStatus::Captured | PaymentStatus::Refunded => facts.captured(money, captured_at)?,
    }
    Ok(Hold::Other)
}

/// One refund can be reported as processed and as failed. The failure stands until a look-up, which
/// `began_at` some time, decides.
fn read_refund(
    facts: &mut FactsBuilder,
    refund: &Object,
    began_at: Option<Timestamp>,
    stored: &StoredEvent,
) -> Result<(), Failure> {
    let status = REFUND_STATUSES.status(refund.get("status"))?;
    let has_failed = status == RefundStatus::Failed;
    let is_decided = status != RefundStatus::Pending;
    if is_decided {
        facts.unordered(Movement::Refund, !has_failed, began_at, stored);
    }

    let refunded = money(refund, "amount")?;
    let stage = began_at.filter(|_| is_decided).map_or(0, lookup_stage);
    let at = if has_failed {
        began_at
    } else {
        refund.get("created_at").time()
    };
    facts.item(
        Movement::Refund,
        refund.get("id").id()?,
        at,
        refunded.currency(),
        Item::new(refunded.amount(), stage, has_failed),
    )
}

fn read_dispute(
    facts: &mut FactsBuilder,
    dispute: &Object,
    began_at: Option<Timestamp>,
) -> Result<(), Failure> {
    let deducted = money(dispute, "amount_deducted")?;
    let phase = dispute.get("phase").optional(Field::text)?;
    let stage = DISPUTE_PHASES
        .iter()
        .position(|known| Some(*known) == phase.as_deref());
    let stage = stage.unwrap_or_default() as i64;
    let item = match DISPUTE_STATUSES.status(dispute.get("status"))? {
        DisputeStatus::Won => Item::new(0, stage, true),
        DisputeStatus::NotWon if deducted.amount() > 0 => {
            Item::new(deducted.amount(), stage, false)
        }
        DisputeStatus::NotWon => return Ok(()),
    };
    // An event is dated when it happens. A look-up must not date an old dispute by the day on which we asked.
    let opened_at = dispute.get("created_at").time().filter(|_| !item.void);
    let at = began_at.map(|asked_at| opened_at.unwrap_or(asked_at));
    facts.item(
        Movement::Dispute,
        dispute.get("id").id()?,
        at,
        deducted.currency(),
        item,
    )
}
