//! What each Square object proves.

use super::catalog::{
    DISPUTE_STATES, DisputeState, Kind, PAYMENT_STATUSES, PaymentStatus, REFUND_STATUSES,
    RefundStatus, Tender,
};
use super::{dates, tender};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::domain::payment::question::{OpenWhile, Question, Unbooked};
use crate::providers::facts_builder::{FactsBuilder, build_facts};
use crate::providers::json::{Field, Object};
use crate::providers::{Meaning, StoredEvent, Translated};

/// `None` for an unlinked refund.
pub fn payment_id(kind: Kind, object: &Object) -> Result<Option<String>, Failure> {
    match kind {
        Kind::Payment => object.get("id").id().map(Some),
        Kind::Refund if object.get("unlinked").flag() == Ok(true) => Ok(None),
        Kind::Refund => Ok(object.get("payment_id").id().ok()),
        Kind::Dispute => object
            .at("/disputed_payment/payment_id", |id| id.id())
            .map(Some),
    }
}

/// Whether its tender is known to leave the seller's Square balance alone.
pub fn moves_no_money(kind: Kind, object: &Object) -> bool {
    let tender = match kind {
        Kind::Payment => tender::of_payment(object),
        Kind::Refund => tender::of_refund(object),
        Kind::Dispute => return false,
    };
    tender.is_ok_and(|tender| tender != Tender::Processed)
}

/// One object by itself, as an event or a list gives it.
pub fn translate(kind: Kind, object: &Object, at: Timestamp, stored: &StoredEvent) -> Translated {
    if kind == Kind::Payment && is_paid_with_stored_value(object) {
        return without_new_money(object, at);
    }
    if moves_no_money(kind, object) {
        return Ok(Meaning::NoPayment);
    }
    let Some(payment_id) = payment_id(kind, object)? else {
        return unlinked_refund(object);
    };
    build_facts(payment_id, at, |facts| match kind {
        Kind::Payment => read_payment(facts, object, stored),
        Kind::Refund => read_refund(facts, object),
        Kind::Dispute => read_dispute(facts, object),
    })
}

/// A payment that was looked up, with all its refunds.
pub fn translate_whole(
    payment: &Object,
    refunds: &[Object],
    at: Timestamp,
    stored: &StoredEvent,
) -> Translated {
    // Also of a cash sale, since it is a refund that hid its tender which has us ask about one.
    if moves_no_money(Kind::Payment, payment) {
        return without_new_money(payment, at);
    }
    build_facts(payment.get("id").id()?, at, |facts| {
        read_payment(facts, payment, stored)?;
        for refund in refunds
            .iter()
            .filter(|refund| !moves_no_money(Kind::Refund, refund))
        {
            read_refund(facts, refund)?;
        }
        Ok(())
    })
}

fn is_paid_with_stored_value(payment: &Object) -> bool {
    let is_completed =
        PAYMENT_STATUSES.status(payment.get("status")) == Ok(PaymentStatus::Completed);
    is_completed && tender::of_payment(payment) == Ok(Tender::StoredValue)
}

/// It gets no price or reference, so that nobody takes it for an order that is still to be paid.
fn without_new_money(payment: &Object, at: Timestamp) -> Translated {
    build_facts(payment.get("id").id()?, at, |facts| {
        facts.add(Fact::NoNewMoney);
        Ok(())
    })
}

fn unlinked_refund(refund: &Object) -> Translated {
    if REFUND_STATUSES.status(refund.get("status")) == Ok(RefundStatus::Undone) {
        return Ok(Meaning::NoPayment);
    }
    Ok(Meaning::Unbooked(Unbooked {
        id: refund.get("id").id()?,
        money: money(refund.get("amount_money")).ok(),
        cause: "this refund is paid from the Square balance, and is linked to no payment"
            .to_owned(),
    }))
}

fn money(field: Field) -> Result<Money, Failure> {
    let money = field.object()?;
    let currency = money.get("currency").currency()?;
    money.get("amount").money(currency)
}

fn read_payment(
    facts: &mut FactsBuilder,
    payment: &Object,
    stored: &StoredEvent,
) -> Result<(), Failure> {
    // A tender that we do not know may be stored value.
    tender::of_payment(payment)?;
    facts.reference(0, payment.reference_at("reference_id"));
    facts.configured_reference(payment, stored.reference_from);

    // With the tip, which `amount_money` leaves out.
    let total = money(payment.get("total_money"))?;
    let status = PAYMENT_STATUSES.status(payment.get("status"))?;
    if status == PaymentStatus::Completed {
        facts.firm_price(total);
    } else {
        facts.provisional_price(total);
    }
    match status {
        PaymentStatus::Pending => {}
        PaymentStatus::Approved => facts.authorized(total)?,
        PaymentStatus::Completed => facts.captured(total, dates::completed_at(payment))?,
        PaymentStatus::Canceled => facts.add(Fact::Canceled),
        PaymentStatus::Failed => read_failure(facts, payment, total)?,
    }
    Ok(())
}

/// Square documents no way from completed to failed, but a bank can return a transfer.
fn read_failure(facts: &mut FactsBuilder, payment: &Object, total: Money) -> Result<(), Failure> {
    facts.add(Fact::AttemptFailed);
    if !payment.get("source_type").is("BANK_ACCOUNT") {
        return Ok(());
    }
    let question = Question::new(
        Movement::Capture,
        "FAILED",
        -total.amount(),
        "the bank transfer is both completed and failed",
    );
    facts.question(question.open_while(OpenWhile::MoneyIsBooked), None)
}

fn read_refund(facts: &mut FactsBuilder, refund: &Object) -> Result<(), Failure> {
    // A tender that we do not know may be stored value.
    tender::of_refund(refund)?;
    let is_undone = REFUND_STATUSES.status(refund.get("status"))? == RefundStatus::Undone;
    let refunded = money(refund.get("amount_money"))?;
    let at = refund
        .get(if is_undone {
            "updated_at"
        } else {
            "created_at"
        })
        .time();
    facts.item(
        Movement::Refund,
        refund.get("id").id()?,
        at,
        refunded.currency(),
        Item::new(refunded.amount(), 0, is_undone),
    )
}

fn read_dispute(facts: &mut FactsBuilder, dispute: &Object) -> Result<(), Failure> {
    let state = DISPUTE_STATES.status(dispute.get("state"))?;
    let holds_nothing = matches!(state, DisputeState::Inquiry | DisputeState::Won);
    let progress = match state {
        DisputeState::Inquiry => 0,
        DisputeState::Open => 1,
        DisputeState::Lost | DisputeState::Won => 2,
    };
    // The version orders its states, and their progress does where there is none.
    let version = dispute
        .get("version")
        .optional(Field::integer)?
        .unwrap_or_default();
    let stage = version.saturating_mul(3).saturating_add(progress);

    let disputed = money(dispute.get("amount_money"))?;
    let id = dispute
        .get("id")
        .id()
        .or_else(|_| dispute.get("dispute_id").id())?;
    let at = dispute.get("updated_at").time();
    facts.item(
        Movement::Dispute,
        id,
        at,
        disputed.currency(),
        Item::new(disputed.amount(), stage, holds_nothing),
    )
}
