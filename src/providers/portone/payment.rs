//! What a looked-up payment proves.

use super::catalog::{CancellationStatus, DISPUTE_STATUSES, DisputeStatus, STATUSES, Status};
use super::money::{Cancellation, Sale, was_paid};
use super::stores::store_of;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::domain::payment::question::{OpenWhile, Question};
use crate::providers::facts_builder::{FactsBuilder, build_facts, lookup_stage};
use crate::providers::json::Object;
use crate::providers::{Meaning, StoredEvent, Translated};

/// The ID of a payment's one capture.
const CAPTURE: &str = "payment";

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
    let Some((payment, namesakes)) = payments.split_first() else {
        return Ok(Meaning::WrongMode);
    };

    let id = payment.get("id").id()?;
    let changed_at = payment.get("statusChangedAt").time().unwrap_or(began_at);
    build_facts(id.clone(), changed_at, |facts| {
        // The merchant chooses the ID.
        facts.reference(0, Some(id));
        facts.configured_reference(payment, stored.reference_from);
        for store in payments.iter().filter_map(store_of) {
            facts.add(Fact::Fixed {
                what: "store".to_owned(),
                value: store,
                is_confirmed: false,
            });
        }
        // A deposit can be reversed, so the latest look-up stands.
        add_payment(facts, payment, lookup_stage(began_at))?;
        namesakes
            .iter()
            .try_for_each(|namesake| question_namesake(facts, namesake))
    })
}

fn is_of_other_mode(payment: &Object, mode: Mode) -> bool {
    let other_mode = if mode == Mode::Live { "TEST" } else { "LIVE" };
    payment.at("/channel/type", |channel| Ok(channel.is(other_mode))) == Ok(true)
}

fn add_payment(facts: &mut FactsBuilder, payment: &Object, stage: i64) -> Result<(), Failure> {
    let status = STATUSES.status(payment.get("status"))?;
    let currency = payment.get("currency").currency()?;
    let price = payment.at("/amount/total", |total| total.money(currency))?;

    if !was_paid(payment, status) {
        match status {
            Status::Cancelled => facts.add(Fact::Canceled),
            Status::Failed => facts.add(Fact::AttemptFailed),
            _ => {}
        }
        facts.provisional_price(price);
        return facts.item(
            Movement::Capture,
            CAPTURE.to_owned(),
            None,
            currency,
            Item::new(0, stage, true),
        );
    }

    let cancellations = Cancellation::all_of(payment)?;
    let sale = Sale::read(payment, &cancellations)?;
    let capture = Item::new(sale.captured, stage, false);
    facts.firm_price(price);
    facts.item(
        Movement::Capture,
        CAPTURE.to_owned(),
        payment.get("paidAt").time(),
        currency,
        capture,
    )?;

    for cancellation in &cancellations {
        if cancellation.status == CancellationStatus::Succeeded {
            let item = Item::new(cancellation.amount, 0, false);
            facts.item(
                cancellation.movement,
                cancellation.id.clone(),
                cancellation.at,
                currency,
                item,
            )?;
        }
    }
    if status == Status::Cancelled {
        // All of it went back, so it no longer matters what the discount was.
        add_rest_of_refund(facts, &sale, &cancellations, currency)?;
    } else if sale.unexplained > 0 {
        question_discount(facts, sale.unexplained, stage, currency)?;
    }
    payment
        .get("disputes")
        .any_objects()?
        .iter()
        .try_for_each(|dispute| question_dispute(facts, dispute))
}

/// For a payment that is wholly cancelled, whose cancellations should add up to its sale.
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
        return facts.item(
            Movement::Refund,
            "points".to_owned(),
            None,
            currency,
            Item::new(rest, 0, false),
        );
    }
    let id = pending.map_or("rest", |cancellation| &cancellation.id);
    let cause = "PortOne calls the payment wholly cancelled, but its cancellations give less back";
    facts.question(
        Question::new(Movement::Refund, id, rest, cause).answered_at_stage(0),
        Some(currency),
    )
}

/// Any later look-up answers it, and asks again about what is still unexplained then.
fn question_discount(
    facts: &mut FactsBuilder,
    amount: i64,
    stage: i64,
    currency: Currency,
) -> Result<(), Failure> {
    let cause = format!(
        "a discount of {amount} is not booked: it may be wallet points, which are part of the sale, or a promotion"
    );
    let question =
        Question::new(Movement::Capture, CAPTURE, amount, cause).answered_at_stage(stage + 1);
    facts.question(question, Some(currency))
}

/// A chargeback that PortOne lists as a cancellation answers it.
fn question_dispute(facts: &mut FactsBuilder, dispute: &Object) -> Result<(), Failure> {
    let name = dispute
        .get("pgDisputeId")
        .id()
        .or_else(|_| dispute.get("createdAt").id())
        .unwrap_or_default();
    // Its end is a question of its own, so that a mismatch that was closed meanwhile opens again.
    let (id, cause) = match DISPUTE_STATUSES.status(dispute.get("status"))? {
        DisputeStatus::Open => (
            format!("{name} opened"),
            format!("dispute {name} was opened, and PortOne gives no amount"),
        ),
        DisputeStatus::Resolved => (
            format!("{name} resolved"),
            format!("dispute {name} is resolved, and PortOne does not say who won"),
        ),
    };
    facts.question(
        Question::new(Movement::Dispute, id, 0, cause).open_while(OpenWhile::NothingIsKnown),
        None,
    )
}

/// Another store's payment with the same ID is another sale, and cannot be booked under that ID too.
fn question_namesake(facts: &mut FactsBuilder, namesake: &Object) -> Result<(), Failure> {
    let status = STATUSES.status(namesake.get("status"))?;
    if !was_paid(namesake, status) {
        return Ok(());
    }
    let store = store_of(namesake).unwrap_or_default();
    let currency = namesake.get("currency").currency()?;
    let total = namesake.at("/amount/total", |total| total.minor_units(currency))?;
    // Its currency may be another, so its amount is only told.
    let cause = format!(
        "{store} has a payment of {total} {currency} with the same ID, which is not booked"
    );
    facts.question(Question::new(Movement::Capture, store, 0, cause), None)
}
