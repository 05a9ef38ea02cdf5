//! The facts in a Square payment, refund or dispute.

use super::catalog::{
    DISPUTE_STATES, DisputeState, ObjectKind, PAYMENT_STATUSES, PaymentStatus, REFUND_STATUSES,
    RefundStatus, Tender,
};
use super::{dates, tender};
use crate::domain::Timestamp;
use crate::domain::billing::links::Link;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::domain::payment::question::{OpenWhile, Question, Unbooked};
use crate::providers::facts_builder::{FactsBuilder, build_facts};
use crate::providers::json::{Field, Object};
use crate::providers::{Meaning, StoredEvent, Translated};

const REFERENCE_ID_RANK: u8 = 0;

/// The payment that the object is, or belongs to. `None` for an unlinked refund.
pub fn payment_id(kind: ObjectKind, object: &Object) -> Result<Option<String>, Failure> {
    match kind {
        ObjectKind::Payment => object.get("id").id().map(Some),
        ObjectKind::Refund if object.get("unlinked").flag() == Ok(true) => Ok(None),
        ObjectKind::Refund => Ok(object.get("payment_id").id().ok()),
        ObjectKind::Dispute => object
            .at("/disputed_payment/payment_id", |id| id.id())
            .map(Some),
    }
}

/// Whether the object's tender is known to leave the seller's Square balance alone.
pub fn moves_no_money(kind: ObjectKind, object: &Object) -> bool {
    let tender = match kind {
        ObjectKind::Payment => tender::of_payment(object),
        ObjectKind::Refund => tender::of_refund(object),
        ObjectKind::Dispute => return false,
    };
    tender.is_ok_and(|tender| tender != Tender::Processed)
}

/// Translates one object by itself, as an event or a list gives it.
pub fn translate(
    kind: ObjectKind,
    object: &Object,
    as_of: Timestamp,
    stored: &StoredEvent,
) -> Translated {
    if kind == ObjectKind::Payment && is_paid_with_stored_value(object) {
        return translate_without_new_money(object, as_of);
    }
    if moves_no_money(kind, object) {
        return Ok(Meaning::NoPayment);
    }

    let Some(payment_id) = payment_id(kind, object)? else {
        return translate_unlinked_refund(object);
    };
    build_facts(payment_id, as_of, |facts| match kind {
        ObjectKind::Payment => add_payment(facts, object, stored),
        ObjectKind::Refund => add_refund(facts, object),
        ObjectKind::Dispute => add_dispute(facts, object),
    })
}

/// Translates a payment that was looked up, with all its refunds.
pub fn translate_with_refunds(
    payment: &Object,
    refunds: &[Object],
    as_of: Timestamp,
    stored: &StoredEvent,
) -> Translated {
    // A cash sale gets this fact too: it was looked up for a refund that did not show its tender.
    if moves_no_money(ObjectKind::Payment, payment) {
        return translate_without_new_money(payment, as_of);
    }
    build_facts(payment.get("id").id()?, as_of, |facts| {
        add_payment(facts, payment, stored)?;
        for refund in refunds {
            if !moves_no_money(ObjectKind::Refund, refund) {
                add_refund(facts, refund)?;
            }
        }
        Ok(())
    })
}

fn is_paid_with_stored_value(payment: &Object) -> bool {
    dates::is_completed(payment) && tender::of_payment(payment) == Ok(Tender::StoredValue)
}

/// Gives no price or reference, so that nobody takes the payment for an order still to be paid.
fn translate_without_new_money(payment: &Object, as_of: Timestamp) -> Translated {
    build_facts(payment.get("id").id()?, as_of, |facts| {
        facts.add(Fact::NoNewMoney);
        Ok(())
    })
}

fn translate_unlinked_refund(refund: &Object) -> Translated {
    if REFUND_STATUSES.status(refund.get("status")) == Ok(RefundStatus::Failed) {
        return Ok(Meaning::NoPayment);
    }
    Ok(Meaning::Unbooked(Unbooked {
        id: refund.get("id").id()?,
        money: read_money(refund.get("amount_money")).ok(),
        cause: "this refund is paid from the Square balance, and is linked to no payment"
            .to_owned(),
    }))
}

pub fn read_money(field: Field) -> Result<Money, Failure> {
    let money = field.object()?;
    let currency = money.get("currency").currency()?;
    money.get("amount").money(currency)
}

fn add_payment(
    facts: &mut FactsBuilder,
    payment: &Object,
    stored: &StoredEvent,
) -> Result<(), Failure> {
    // Fails on a tender that we do not know, since that may be stored value.
    tender::of_payment(payment)?;

    facts.reference(REFERENCE_ID_RANK, payment.reference_at("reference_id"));
    facts.configured_reference(payment, stored.reference_from);
    facts.link(Link::Customer, payment.get("customer_id").link());
    // A payment does not name its invoice, but the two name the same order.
    facts.link(Link::ProviderOrder, payment.get("order_id").link());

    // The total includes the tip, which `amount_money` leaves out.
    let total = read_money(payment.get("total_money"))?;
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
        PaymentStatus::Failed => add_failure(facts, payment, total)?,
    }
    Ok(())
}

fn add_failure(facts: &mut FactsBuilder, payment: &Object, total: Money) -> Result<(), Failure> {
    facts.add(Fact::AttemptFailed);
    if !payment.get("source_type").is("BANK_ACCOUNT") {
        return Ok(());
    }

    // Square documents no way from completed to failed, but a bank can return a transfer.
    let cause = "the bank transfer is both completed and failed";
    let question = Question::new(Movement::Capture, "FAILED", -total.amount(), cause);
    facts.question(question.open_while(OpenWhile::MoneyIsBooked), None)
}

fn add_refund(facts: &mut FactsBuilder, refund: &Object) -> Result<(), Failure> {
    // Fails on a tender that we do not know, since that may be stored value.
    tender::of_refund(refund)?;

    let has_failed = REFUND_STATUSES.status(refund.get("status"))? == RefundStatus::Failed;
    let refunded = read_money(refund.get("amount_money"))?;
    let id = refund.get("id").id()?;
    let time_field = if has_failed {
        "updated_at"
    } else {
        "created_at"
    };
    let moved_at = refund.get(time_field).time();

    let item = Item {
        amount: refunded.amount(),
        void: has_failed,
        ..Item::default()
    };
    facts.item(Movement::Refund, id, moved_at, refunded.currency(), item)
}

fn add_dispute(facts: &mut FactsBuilder, dispute: &Object) -> Result<(), Failure> {
    let state = DISPUTE_STATES.status(dispute.get("state"))?;
    let stage = dispute_stage(dispute, state)?;
    let disputed = read_money(dispute.get("amount_money"))?;
    let id = dispute
        .get("id")
        .id()
        .or_else(|_| dispute.get("dispute_id").id())?;
    let updated_at = dispute.get("updated_at").time();

    let seller_has_the_money = matches!(state, DisputeState::Inquiry | DisputeState::Won);
    let item = Item {
        amount: disputed.amount(),
        stage,
        void: seller_has_the_money,
        ..Item::default()
    };
    facts.item(Movement::Dispute, id, updated_at, disputed.currency(), item)
}

/// The version orders a dispute's states, and their progress does where there is no version.
/// An open dispute of version 4 has the stage 4 * 3 + 1 = 13.
fn dispute_stage(dispute: &Object, state: DisputeState) -> Result<i64, Failure> {
    const STAGES_PER_VERSION: i64 = 3;

    let progress = match state {
        DisputeState::Inquiry => 0,
        DisputeState::Open => 1,
        DisputeState::Lost | DisputeState::Won => 2,
    };
    let version = dispute.get("version").optional(Field::integer)?;
    let first_stage = version.unwrap_or(0).saturating_mul(STAGES_PER_VERSION);
    Ok(first_stage.saturating_add(progress))
}
