//! Says what a stored PayPal event or look-up means. PayPal signs only a checksum of the body, so a
//! payment's facts are never more than unconfirmed, and a subscription's wait for `event_copy`.

use strum::VariantArray;

use super::catalog::{EVENT_TYPES, ResourceKind, SUBSCRIPTION_EVENT_TYPES};
use super::fields::signed_money;
use super::resources::Resource;
use super::{PayPal, billing, dispute, event_copy, search_row};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::question::Unbooked;
use crate::providers::api::LookupTarget;
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::build_facts;
use crate::providers::json::Object;
use crate::providers::snapshot_builder::translate_billing_answer;
use crate::providers::translator::Translator;
use crate::providers::{Meaning, StoredEvent, Translated};

impl Translator for PayPal {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        let event_type = event.get("event_type").id()?;
        if let Some(billing_type) = SUBSCRIPTION_EVENT_TYPES.booked(&event_type) {
            return billing::translate_event(&event, billing_type, stored);
        }

        match EVENT_TYPES.get(&event_type) {
            Some(Handling::Book(kind)) => translate_resource_in(&event, kind, stored),
            Some(Handling::Ignore(_)) => Ok(Meaning::NoPayment),
            Some(Handling::Mismatch(why)) => unbooked_event(&event, &event_type, why),
            None if money_in(&event).is_some() => {
                let why = "an unknown type of event that has an amount";
                unbooked_event(&event, &event_type, why)
            }
            None => Ok(Meaning::NoPayment),
        }
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        if answers.has(event_copy::KIND) {
            return Ok(Meaning::NoPayment);
        }
        let subscription = translate_billing_answer(answers, stored, |_, subscription, source| {
            billing::read_subscription(subscription, source)
        });
        if let Some(translated) = subscription {
            return translated;
        }
        if answers.has(search_row::ANSWER) {
            let row = answers.get(search_row::ANSWER).only_object()?;
            return search_row::translate(&row, began_at);
        }
        if answers.has(search_row::ANSWER_WITHOUT_PAYMENT) {
            let row = answers
                .get(search_row::ANSWER_WITHOUT_PAYMENT)
                .only_object()?;
            return search_row::translate_without_payment(&row);
        }
        translate_looked_up_resources(answers, began_at, stored)
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        match EVENT_TYPES.booked(event_type)? {
            ResourceKind::Capture if event_type.ends_with(".COMPLETED") => Some(Movement::Capture),
            ResourceKind::Refund => Some(Movement::Refund),
            ResourceKind::Reversal => Some(Movement::Dispute),
            _ => None,
        }
    }
}

fn money_in(event: &Object) -> Option<Money> {
    event.at("/resource/amount", signed_money).ok()
}

fn unbooked_event(event: &Object, event_type: &str, why: &str) -> Translated {
    Ok(Meaning::Unbooked(Unbooked {
        id: event.get("id").id()?,
        money: money_in(event),
        cause: format!("{event_type} is not booked: {why}"),
    }))
}

fn translate_resource_in(event: &Object, kind: ResourceKind, stored: &StoredEvent) -> Translated {
    let object = event.get("resource").object()?;
    let resource_id = object.get(kind.id_field()).id()?;
    let target_kind = match kind {
        ResourceKind::Capture if billing::is_subscription_sale(&object) => {
            billing::SUBSCRIPTION_SALE
        }
        _ => kind.into_str(),
    };
    let target = LookupTarget::of_kind(target_kind, resource_id);

    let resource = Resource { kind, object };
    if resource.is_dispute_without_money() {
        return Ok(Meaning::NoPayment);
    }

    let payment_id = match resource.payment_id() {
        Ok(payment_id) => payment_id,
        // In v1, the webhook of a refund may name no sale.
        Err(_) if matches!(kind, ResourceKind::Refund | ResourceKind::Reversal) => {
            return Ok(Meaning::NeedsLookup(target));
        }
        Err(_) if kind == ResourceKind::Dispute => {
            return Ok(Meaning::Unbooked(dispute::without_payment(
                &resource.object,
            )?));
        }
        Err(failure) => return Err(failure.into()),
    };

    let sent_at = event
        .get("create_time")
        .time()
        .unwrap_or(stored.received_at);
    let meaning = build_facts(payment_id, sent_at, |facts| {
        resource.add_facts(facts, stored)
    })?;
    match meaning {
        Meaning::Facts(event_facts) => Ok(Meaning::Unconfirmed(event_facts, target)),
        other => Ok(other),
    }
}

fn translate_looked_up_resources(
    answers: &Object,
    began_at: Timestamp,
    stored: &StoredEvent,
) -> Translated {
    let mut resources = Vec::new();
    for &kind in ResourceKind::VARIANTS {
        for object in answers.get(kind.into_str()).any_objects()? {
            resources.push(Resource { kind, object });
        }
    }
    let Some(first) = resources.first() else {
        return Err(Failure::format("the look-up holds no payment").into());
    };

    // The first release stored a dispute without its capture where it saw no money in it.
    if first.is_dispute_without_money() {
        return Ok(Meaning::NoPayment);
    }

    let as_of = first.object.get("update_time").time().unwrap_or(began_at);
    build_facts(first.payment_id()?, as_of, |facts| {
        for resource in &resources {
            resource.add_facts(facts, stored)?;
        }
        Ok(())
    })
}
