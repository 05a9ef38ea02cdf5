//! The facts in a looked-up PortOne payment.

use super::catalog::{
    CancellationStatus, DISPUTE_STATUSES, DisputeStatus, PAYMENT_STATUSES, PaymentStatus,
};
use super::money::{Cancellation, Sale, was_paid};
use super::stores::store_of;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::billing::links::Link;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::{Currency, Money};
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::domain::payment::question::{OpenWhile, Question};
use crate::providers::facts_builder::{FactsBuilder, build_facts, lookup_stage};
use crate::providers::json::Object;
use crate::providers::{Meaning, StoredEvent, Translated};

/// The ID of a payment's one capture.
const CAPTURE_ID: &str = "payment";
const PAYMENT_ID_RANK: u8 = 0;
/// A cancellation that has succeeded is final, so it has only this stage.
const CANCELLATION_STAGE: i64 = 0;
/// The change of a question that cannot say how much money it is about.
const UNKNOWN_CHANGE: i64 = 0;

/// `payments` have one ID, and each is of another store. The one that was paid first is booked.
pub fn translate(
    mut payments: Vec<Object>,
    began_at: Timestamp,
    stored: &StoredEvent,
) -> Translated {
    if payments.is_empty() {
        return Err(Failure::format("answers.payments is empty").into());
    }
    payments.retain(|payment| !is_of_other_mode(payment, stored.mode));
    payments.sort_by_key(|payment| payment.get("paidAt").time().unwrap_or(Timestamp::MAX_UTC));
    let Some((payment, in_other_stores)) = payments.split_first() else {
        return Ok(Meaning::WrongMode);
    };

    let id = payment.get("id").id()?;
    let changed_at = payment.get("statusChangedAt").time().unwrap_or(began_at);
    build_facts(id.clone(), changed_at, |facts| {
        // The merchant chooses the ID.
        facts.reference(PAYMENT_ID_RANK, Some(id));
        facts.configured_reference(payment, stored.reference_from);
        facts.link(Link::Customer, customer_id(payment));
        add_stores(facts, &payments);

        // A deposit can be reversed, so the latest look-up stands.
        add_payment(facts, payment, lookup_stage(began_at))?;
        for other in in_other_stores {
            question_payment_of_other_store(facts, other)?;
        }
        Ok(())
    })
}

fn is_of_other_mode(payment: &Object, mode: Mode) -> bool {
    let other_mode = match mode {
        Mode::Live => "TEST",
        Mode::Test => "LIVE",
    };
    let channel_type = payment.at("/channel/type", |field| field.text());
    channel_type.is_ok_and(|channel_type| channel_type == other_mode)
}

fn customer_id(payment: &Object) -> Option<String> {
    let customer = payment.get("customer").object().ok()?;
    customer.get("id").link_by_merchant()
}

fn add_stores(facts: &mut FactsBuilder, payments: &[Object]) {
    for store in payments.iter().filter_map(store_of) {
        facts.add(Fact::Fixed {
            what: "store".to_owned(),
            value: store,
            is_confirmed: false,
        });
    }
}

fn add_payment(facts: &mut FactsBuilder, payment: &Object, stage: i64) -> Result<(), Failure> {
    let status = PAYMENT_STATUSES.status(payment.get("status"))?;
    let price = read_price(payment)?;
    let currency = price.currency();
    if !was_paid(payment, status) {
        return add_unpaid(facts, status, price, stage);
    }

    let cancellations = Cancellation::all_of(payment)?;
    let sale = Sale::read(payment, &cancellations)?;

    facts.firm_price(price);
    let paid_at = payment.get("paidAt").time();
    let capture = Item {
        amount: sale.captured,
        stage,
        ..Item::default()
    };
    facts.item(
        Movement::Capture,
        CAPTURE_ID.to_owned(),
        paid_at,
        currency,
        capture,
    )?;

    for cancellation in &cancellations {
        add_cancellation(facts, cancellation, currency)?;
    }
    if status == PaymentStatus::Cancelled {
        // All of it went back, so it no longer matters what the discount was.
        add_rest_of_refund(facts, &sale, &cancellations, currency)?;
    } else if sale.unexplained > 0 {
        question_discount(facts, sale.unexplained, stage, currency)?;
    }

    for dispute in payment.get("disputes").any_objects()? {
        question_dispute(facts, &dispute)?;
    }
    Ok(())
}

fn read_price(payment: &Object) -> Result<Money, Failure> {
    let currency = payment.get("currency").currency()?;
    payment.at("/amount/total", |total| total.money(currency))
}

/// Also voids the capture that an earlier look-up may have shown.
fn add_unpaid(
    facts: &mut FactsBuilder,
    status: PaymentStatus,
    price: Money,
    stage: i64,
) -> Result<(), Failure> {
    match status {
        PaymentStatus::Cancelled => facts.add(Fact::Canceled),
        PaymentStatus::Failed => facts.add(Fact::AttemptFailed),
        _ => {}
    }
    facts.provisional_price(price);

    let voided = Item {
        stage,
        void: true,
        ..Item::default()
    };
    facts.item(
        Movement::Capture,
        CAPTURE_ID.to_owned(),
        None,
        price.currency(),
        voided,
    )
}

fn add_cancellation(
    facts: &mut FactsBuilder,
    cancellation: &Cancellation,
    currency: Currency,
) -> Result<(), Failure> {
    if cancellation.status != CancellationStatus::Succeeded {
        return Ok(());
    }
    let id = cancellation.id.clone();
    let item = cancellation_item(cancellation.amount);
    facts.item(cancellation.movement, id, cancellation.at, currency, item)
}

fn cancellation_item(amount: i64) -> Item {
    Item {
        amount,
        stage: CANCELLATION_STAGE,
        ..Item::default()
    }
}

/// The cancellations of a wholly cancelled payment should add up to its sale. If 8000 were
/// captured, 1000 of them in points, and cancellations give 7000 back, the rest is the points.
fn add_rest_of_refund(
    facts: &mut FactsBuilder,
    sale: &Sale,
    cancellations: &[Cancellation],
    currency: Currency,
) -> Result<(), Failure> {
    let returned = cancellations
        .iter()
        .map(|cancellation| cancellation.amount)
        .fold(0, i64::saturating_add);
    let rest = sale.captured - returned;
    if rest <= 0 {
        return Ok(());
    }

    let pending = cancellations
        .iter()
        .find(|cancellation| cancellation.status == CancellationStatus::Requested);
    if pending.is_none() && rest == sale.points {
        // The cancellations have counted the points apart from their amounts.
        let points = cancellation_item(rest);
        return facts.item(
            Movement::Refund,
            "points".to_owned(),
            None,
            currency,
            points,
        );
    }

    let id = match pending {
        Some(cancellation) => cancellation.id.as_str(),
        None => "rest",
    };
    let cause = "PortOne calls the payment wholly cancelled, but its cancellations give less back";
    let question =
        Question::new(Movement::Refund, id, rest, cause).answered_at_stage(CANCELLATION_STAGE);
    facts.question(question, Some(currency))
}

/// Any later look-up answers this question, and asks again about what is still unexplained then.
fn question_discount(
    facts: &mut FactsBuilder,
    amount: i64,
    stage: i64,
    currency: Currency,
) -> Result<(), Failure> {
    let cause = format!(
        "a discount of {amount} is not booked: it may be wallet points, \
         which are part of the sale, or a promotion"
    );
    let any_later_stage = stage + 1;
    let question = Question::new(Movement::Capture, CAPTURE_ID, amount, cause)
        .answered_at_stage(any_later_stage);
    facts.question(question, Some(currency))
}

/// A chargeback that PortOne lists as a cancellation answers this question.
fn question_dispute(facts: &mut FactsBuilder, dispute: &Object) -> Result<(), Failure> {
    let name = dispute
        .get("pgDisputeId")
        .id()
        .or_else(|_| dispute.get("createdAt").id())
        .unwrap_or_default();

    // A dispute's end is a question of its own, so that a mismatch closed meanwhile opens again.
    let question = match DISPUTE_STATUSES.status(dispute.get("status"))? {
        DisputeStatus::Open => {
            let cause = format!("dispute {name} was opened, and PortOne gives no amount");
            Question::new(
                Movement::Dispute,
                format!("{name} opened"),
                UNKNOWN_CHANGE,
                cause,
            )
        }
        DisputeStatus::Resolved => {
            let cause = format!("dispute {name} is resolved, and PortOne does not say who won");
            Question::new(
                Movement::Dispute,
                format!("{name} resolved"),
                UNKNOWN_CHANGE,
                cause,
            )
        }
    };
    facts.question(question.open_while(OpenWhile::NothingIsKnown), None)
}

/// Another store's payment with the same ID is another sale, and cannot be booked under that ID.
fn question_payment_of_other_store(
    facts: &mut FactsBuilder,
    other: &Object,
) -> Result<(), Failure> {
    let status = PAYMENT_STATUSES.status(other.get("status"))?;
    if !was_paid(other, status) {
        return Ok(());
    }

    // Its currency may be another, so its amount stands only in the text.
    let store = store_of(other).unwrap_or_default();
    let price = read_price(other)?;
    let cause = format!(
        "{store} has a payment of {} {} with the same ID, which is not booked",
        price.amount(),
        price.currency()
    );
    let question = Question::new(Movement::Capture, store, UNKNOWN_CHANGE, cause);
    facts.question(question, None)
}
