//! What an event, or the answers of a look-up, mean.

use strum::VariantArray;

use super::catalog::EVENTS;
use super::resources::{Kind, signed_money};
use super::{dispute, event_copy, row};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::money::Money;
use crate::domain::payment::question::Unbooked;
use crate::providers::api::LookupTarget;
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::build_facts;
use crate::providers::json::Object;
use crate::providers::{Meaning, StoredEvent, Translated};

pub fn of_event(stored: &StoredEvent) -> Translated {
    let event = Object::parse(stored.body)?;
    let event_type = event.get("event_type").id()?;
    let why = match EVENTS.get(&event_type) {
        Some(Handling::Book(kind)) => return of_resource(kind, &event, stored),
        Some(Handling::Ignore(_)) => return Ok(Meaning::NoPayment),
        Some(Handling::Mismatch(why)) => why,
        None if amount_in(&event).is_some() => "an unknown type of event that has an amount",
        None => return Ok(Meaning::NoPayment),
    };
    let cause = format!("{event_type} is not booked: {why}");
    Ok(Meaning::Unbooked(Unbooked {
        id: event.get("id").id()?,
        money: amount_in(&event),
        cause,
    }))
}

fn amount_in(event: &Object) -> Option<Money> {
    event.at("/resource/amount", signed_money).ok()
}

fn of_resource(kind: Kind, event: &Object, stored: &StoredEvent) -> Translated {
    let resource = event.get("resource").object()?;
    let subject = LookupTarget::of_kind(kind.into_str(), resource.get(kind.id_field()).id()?);
    if kind == Kind::Dispute && !dispute::may_return_money(&resource) {
        return Ok(Meaning::NoPayment);
    }

    let payment = match (kind.payment(&resource), kind) {
        (Ok(payment), _) => payment,
        // In v1, its webhook may name no sale.
        (Err(_), Kind::Refund | Kind::Reversal) => return Ok(Meaning::NeedsLookup(subject)),
        (Err(_), Kind::Dispute) => {
            return Ok(Meaning::Unbooked(dispute::without_payment(&resource)?));
        }
        (Err(failure), _) => return Err(failure.into()),
    };
    let at = event
        .get("create_time")
        .time()
        .unwrap_or(stored.received_at);
    Ok(
        match build_facts(payment, at, |facts| kind.read(facts, &resource, stored))? {
            Meaning::Facts(event_facts) => Meaning::Unconfirmed(event_facts, subject),
            other => other,
        },
    )
}

pub fn of_answers(answers: &Object, began_at: Timestamp, stored: &StoredEvent) -> Translated {
    if answers.has(event_copy::KIND) {
        return Ok(Meaning::NoPayment);
    }
    if answers.has(row::ANSWER) {
        return row::translate(&answers.get(row::ANSWER).only_object()?, began_at);
    }
    if answers.has(row::STRAY_ANSWER) {
        return row::translate_stray(&answers.get(row::STRAY_ANSWER).only_object()?);
    }

    let mut resources = Vec::new();
    for &kind in Kind::VARIANTS {
        let of_kind = answers.get(kind.into_str()).any_objects()?;
        resources.extend(of_kind.into_iter().map(|resource| (kind, resource)));
    }
    let (kind, first) = resources
        .first()
        .ok_or_else(|| Failure::format("the look-up holds no payment"))?;
    // The first release stored a dispute without its capture where it saw no money in it.
    if *kind == Kind::Dispute && !dispute::may_return_money(first) {
        return Ok(Meaning::NoPayment);
    }

    let at = first.get("update_time").time().unwrap_or(began_at);
    build_facts(kind.payment(first)?, at, |facts| {
        resources
            .iter()
            .try_for_each(|(kind, resource)| kind.read(facts, resource, stored))
    })
}
