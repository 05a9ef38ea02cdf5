//! Says what a stored Paddle event or look-up means.

use super::catalog::{EVENT_TYPES, EventContent};
use super::transaction::Transaction;
use super::{Paddle, adjustment, billing, settlement};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::question::Unbooked;
use crate::providers::api::billing::answered_at;
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::build_facts;
use crate::providers::json::Object;
use crate::providers::snapshot_builder::{
    BillingEvent, SnapshotSource, build_billing, translate_billing_answer, unreadable,
};
use crate::providers::translator::Translator;
use crate::providers::{Meaning, StoredEvent, Translated};

/// How the ID of an event from Paddle's simulator begins. Such an event is signed like any other.
const SIMULATED_ID_PREFIX: &str = "ntfsimevt_";

impl Translator for Paddle {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        if is_simulated(&event) && stored.mode == Mode::Live {
            return Ok(Meaning::WrongMode);
        }

        let event_type = event.get("event_type").id()?;
        let content = match EVENT_TYPES.get(&event_type) {
            Some(Handling::Book(content)) => content,
            Some(Handling::Ignore(_)) => return Ok(Meaning::NoPayment),
            Some(Handling::Mismatch(_)) | None => {
                return translate_unknown_type(&event, &event_type);
            }
        };

        let occurred_at = event.get("occurred_at").time();
        let event_time = occurred_at.unwrap_or(stored.received_at);
        let entity = event.get("data").object()?;
        let billing_type = match content {
            EventContent::Adjustment => return translate_adjustment(&entity, event_time),
            EventContent::Payout => return settlement::translate_event(&event),
            EventContent::NewSubscription => BillingEvent::Created(BillingKind::Subscription),
            EventContent::Subscription => BillingEvent::Changed(BillingKind::Subscription),
            EventContent::NewTransaction => BillingEvent::Created(BillingKind::Invoice),
            EventContent::DeclinedTransaction => BillingEvent::InvoicePaymentFailed,
            EventContent::Transaction | EventContent::PaidTransaction => {
                BillingEvent::Changed(BillingKind::Invoice)
            }
        };
        let exact_time = event.get("occurred_at").exact_time();
        let source = exact_time.map(|at| SnapshotSource::of_event(billing_type, at, stored));
        if billing_type.kind() == BillingKind::Subscription {
            return translate_subscription(&entity, source);
        }

        let transaction_id = entity.get("id").id()?;
        build_facts(transaction_id.clone(), event_time, |facts| {
            if content == EventContent::DeclinedTransaction {
                facts.add(Fact::AttemptFailed);
            }
            let transaction = Transaction::read(&entity)?;
            transaction.add_facts(facts, stored)?;
            facts.billing(invoice_facts(
                transaction_id,
                &transaction,
                source,
                event_time,
            ));
            Ok(())
        })
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        let billing =
            translate_billing_answer(answers, stored, |kind, entity, source| match kind {
                BillingKind::Subscription => billing::read_subscription(entity, source),
                BillingKind::Invoice => billing::read_invoice(&Transaction::read(entity)?),
            });
        if let Some(translated) = billing {
            return translated;
        }

        let entity = answers.get("transactions").only_object()?;
        let transaction_id = entity.get("id").id()?;
        let updated_at = entity.get("updated_at").time().unwrap_or(began_at);

        build_facts(transaction_id.clone(), updated_at, |facts| {
            let transaction = Transaction::read(&entity)?;
            transaction.add_facts(facts, stored)?;
            for adjustment in &adjustments_to_book(answers, &entity)? {
                adjustment::add_facts(facts, adjustment)?;
            }

            let source = source_of_answer(answers, &entity, stored);
            facts.billing(invoice_facts(
                transaction_id,
                &transaction,
                source,
                updated_at,
            ));
            Ok(())
        })
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        match EVENT_TYPES.booked(event_type)? {
            EventContent::PaidTransaction => Some(Movement::Capture),
            _ => None,
        }
    }
}

fn is_simulated(event: &Object) -> bool {
    let event_id = event.get("event_id").id();
    event_id.is_ok_and(|id| id.starts_with(SIMULATED_ID_PREFIX))
}

fn translate_subscription(
    subscription: &Object,
    source: Result<SnapshotSource, Failure>,
) -> Translated {
    build_billing(subscription, |id| {
        let source = source?;
        let first_invoice = billing::first_invoice(subscription, &id);
        let snapshot = billing::read_subscription(subscription, source)?;

        let mut facts = vec![snapshot.finish(id, source)];
        facts.extend(first_invoice);
        Ok(facts)
    })
}

/// The transaction's money is booked even if it cannot be read as an invoice, as of `event_time`.
fn invoice_facts(
    id: String,
    transaction: &Transaction,
    source: Result<SnapshotSource, Failure>,
    event_time: Timestamp,
) -> BillingFacts {
    match (billing::read_invoice(transaction), source) {
        (Ok(invoice), Ok(source)) => invoice.finish(id, source),
        (Err(failure), _) | (_, Err(failure)) => {
            unreadable(BillingKind::Invoice, id, event_time, &failure)
        }
    }
}

/// Without the time of the answer, the transaction counts as an event of its last update.
fn source_of_answer<'s>(
    answers: &Object,
    transaction: &Object,
    stored: &StoredEvent<'s>,
) -> Result<SnapshotSource<'s>, Failure> {
    if let Some(answered_at) = answered_at(answers)? {
        return Ok(SnapshotSource::of_answer(answered_at, stored));
    }
    let updated_at = transaction.get("updated_at").exact_time()?;
    let change = BillingEvent::Changed(BillingKind::Invoice);
    Ok(SnapshotSource::of_event(change, updated_at, stored))
}

fn translate_adjustment(adjustment: &Object, event_time: Timestamp) -> Translated {
    if adjustment::moves_no_money(adjustment) {
        return Ok(Meaning::NoPayment);
    }
    let transaction_id = adjustment.get("transaction_id").id()?;
    build_facts(transaction_id, event_time, |facts| {
        adjustment::add_facts(facts, adjustment)
    })
}

/// The adjustments that move money, oldest first. A look-up has them beside the transaction, and
/// the list of transactions has them inside it.
fn adjustments_to_book<'a>(
    answers: &Object<'a>,
    transaction: &Object<'a>,
) -> Result<Vec<Object<'a>>, Failure> {
    let mut adjustments = answers.get("adjustments").any_objects()?;
    adjustments.extend(transaction.get("adjustments").any_objects()?);
    adjustments.retain(|adjustment| !adjustment::moves_no_money(adjustment));
    adjustments.sort_by_key(|adjustment| adjustment.get("created_at").time());
    Ok(adjustments)
}

/// A type that Paddle has added may move money if its entity has an amount, or belongs to a
/// transaction.
fn translate_unknown_type(event: &Object, event_type: &str) -> Translated {
    let Ok(entity) = event.get("data").object() else {
        return Ok(Meaning::NoPayment);
    };
    let may_move_money = ["amount", "totals", "transaction_id"]
        .iter()
        .any(|name| entity.get(name).is_present());
    if !may_move_money {
        return Ok(Meaning::NoPayment);
    }

    let id = match entity.get("id").id() {
        Ok(entity_id) => entity_id,
        Err(_) => event.get("event_id").id()?,
    };
    Ok(Meaning::Unbooked(Unbooked {
        id,
        money: None,
        cause: format!("{event_type} is an unknown type of event, and may move money"),
    }))
}
