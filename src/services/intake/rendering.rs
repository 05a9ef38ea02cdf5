//! Tells a harmless conflict, which is one event written in two ways, from a real one.

use crate::db::intake::{FirstEvent, IncomingEvent};
use crate::domain::billing::facts::BillingFacts;
use crate::domain::outcome::Source;
use crate::domain::payment::Payment;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::settlement::facts::SettlementFacts;
use crate::domain::settlement::payout::PayoutStatus;
use crate::providers::{Meaning, StoredEvent, Translated};
use crate::services::translation::translate;

/// Whether this is the first event in another API version, or with other empty fields, and
/// proves the same money.
pub fn is_another_rendering(first_event: &FirstEvent, incoming: IncomingEvent) -> bool {
    let envelope = incoming.envelope;
    if first_event.event_type != envelope.event_type {
        return false;
    }

    let is_other_version = first_event.schema_version != envelope.schema_version;
    let has_same_values = match &first_event.body {
        Some(body) => incoming
            .arrival
            .differs_only_in_empty_fields(envelope, body),
        None => false,
    };
    if !is_other_version && !has_same_values {
        return false;
    }

    // Both are still read, since an empty field can mean something, such as a list of refunds that
    // is known to be complete.
    let first = meaning_of_first_event(first_event);
    let second = translate_in_place_of(first_event, incoming.payload());
    match (first, second) {
        (Ok(first), Ok(second)) => mean_the_same(&first, &second),
        // The first is a dead letter already, and the second could not mend it.
        (Err(_), Err(_)) => has_same_values,
        (Ok(_), Err(_)) | (Err(_), Ok(_)) => false,
    }
}

/// If its body has been removed, the facts that it gave stand for it.
fn meaning_of_first_event(first_event: &FirstEvent) -> Translated {
    match (&first_event.body, &first_event.event_facts) {
        (Some(body), _) => translate_in_place_of(first_event, body),
        (None, Some(facts)) => Ok(Meaning::from(facts.clone())),
        (None, None) => Ok(Meaning::NoPayment),
    }
}

/// Reads a body as if it had come to the first event's account, at its time.
fn translate_in_place_of(first_event: &FirstEvent, body: &[u8]) -> Translated {
    let stored = StoredEvent::new(body, first_event.account.mode, first_event.received_at);
    translate(&first_event.account, Source::Webhook, &stored)
}

fn mean_the_same(first: &Meaning, second: &Meaning) -> bool {
    match (first, second) {
        (
            Meaning::Facts(first) | Meaning::Unconfirmed(first, _),
            Meaning::Facts(second) | Meaning::Unconfirmed(second, _),
        ) => name_the_same_payment(first, second) && prove_the_same_money(first, second),
        (Meaning::Billing(first), Meaning::Billing(second)) => statuses(first).eq(statuses(second)),
        // The first was pruned by a release that did not read such events.
        (Meaning::NoPayment, Meaning::Billing(_) | Meaning::Settlement(_)) => true,
        (Meaning::Settlement(first), Meaning::Settlement(second)) => {
            payouts(first).eq(payouts(second))
        }
        _ => first == second,
    }
}

/// Each entity's ID and status. Two API versions can differ in the rest.
fn statuses(billing: &[BillingFacts]) -> impl Iterator<Item = (&str, Option<&str>)> {
    billing.iter().map(|facts| {
        let status = facts.snapshot.as_ref().map(|of| of.state.status());
        (facts.id.as_str(), status)
    })
}

/// Each payout's ID, status and amount. Two API versions can differ in the rest.
fn payouts(facts: &SettlementFacts) -> impl Iterator<Item = (&str, PayoutStatus, i64)> {
    let all = facts.payouts.iter();
    all.map(|payout| (payout.payout_id.as_str(), payout.status, payout.amount))
}

fn name_the_same_payment(first: &EventFacts, second: &EventFacts) -> bool {
    first
        .names()
        .any(|name| second.names().any(|other| other == name))
}

fn prove_the_same_money(first: &EventFacts, second: &EventFacts) -> bool {
    let first_alone = payment_of(first);
    let second_alone = payment_of(second);
    first_alone.record.facts.proven() == second_alone.record.facts.proven()
        && first_alone.state.currency == second_alone.state.currency
}

/// The payment as it would stand after this event alone.
fn payment_of(event_facts: &EventFacts) -> Payment {
    let mut payment = Payment::default();
    // This payment is never stored, so the inbox ID does not matter.
    payment.merge(event_facts, 0);
    payment
}
