//! Says what a stored Square event or look-up means. The object in it decides what is booked.

use super::catalog::{BILLING_EVENT_TYPES, EVENT_TYPES, ObjectKind, PAYOUT_EVENT_TYPES};
use super::{Square, billing, dates, objects, settlement};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::question::Unbooked;
use crate::providers::catalog::Handling;
use crate::providers::json::Object;
use crate::providers::snapshot_builder::translate_billing_answer;
use crate::providers::translator::Translator;
use crate::providers::{Meaning, StoredEvent, Translated};

/// The sellers in Square's own examples, which a subscription's test event is taken from.
const SAMPLE_SELLERS: [&str; 2] = ["6SSW7HV8K2ST5", "0HPGX5JYE6EE1"];

impl Translator for Square {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;

        let seller = event.get("merchant_id");
        let is_sample = SAMPLE_SELLERS.iter().any(|sample| seller.is(sample));
        if is_sample && stored.mode == Mode::Live {
            return Ok(Meaning::WrongMode);
        }

        let event_type = event.get("type").id()?;
        if let Some(billing_type) = BILLING_EVENT_TYPES.booked(&event_type) {
            return billing::translate_event(&event, billing_type, stored);
        }
        if PAYOUT_EVENT_TYPES.contains(&event_type.as_str()) {
            return settlement::translate_event(&event, stored);
        }

        match EVENT_TYPES.get(&event_type) {
            Some(Handling::Book(kind)) => translate_object_in(&event, kind, stored),
            Some(Handling::Ignore(_)) => Ok(Meaning::NoPayment),
            Some(Handling::Mismatch(_)) | None => {
                translate_unknown_type(&event, &event_type, stored)
            }
        }
    }

    /// The answers are a payment with its refunds, one refund or dispute from a list, or one
    /// subscription or invoice.
    fn translate_answers(
        &self,
        answers: &Object,
        _: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        if let Some(translated) = translate_billing_answer(answers, stored, billing::read) {
            return translated;
        }
        let objects_of = |kind: ObjectKind| answers.get(kind.into_str()).any_objects();

        if let Some(payment) = objects_of(ObjectKind::Payment)?.pop() {
            let refunds = objects_of(ObjectKind::Refund)?;
            let as_of = updated_at(&payment, stored);
            return objects::translate_with_refunds(&payment, &refunds, as_of, stored);
        }

        for kind in [ObjectKind::Refund, ObjectKind::Dispute] {
            if let Some(object) = objects_of(kind)?.pop() {
                return objects::translate(kind, &object, updated_at(&object, stored), stored);
            }
        }
        Ok(Meaning::NoPayment)
    }

    /// Square has one type for every change of a payment, so the payment has to show what the
    /// event is for.
    fn reported_movement(&self, event_type: &str, body: &[u8]) -> Option<Movement> {
        if EVENT_TYPES.booked(event_type) != Some(ObjectKind::Payment) {
            return None;
        }
        let event = Object::parse(body).ok()?;
        let payment = object_in(&event, ObjectKind::Payment).ok()?;
        let sent_at = event.get("created_at").time();
        dates::may_report_completion(&payment, sent_at).then_some(Movement::Capture)
    }
}

fn updated_at(object: &Object, stored: &StoredEvent) -> Timestamp {
    object
        .get("updated_at")
        .time()
        .unwrap_or(stored.received_at)
}

fn object_in<'a>(event: &Object<'a>, kind: ObjectKind) -> Result<Object<'a>, Failure> {
    event.at(&format!("/data/object/{kind}"), |object| object.object())
}

fn translate_object_in(event: &Object, kind: ObjectKind, stored: &StoredEvent) -> Translated {
    let object = object_in(event, kind)?;
    let sent_at = event.get("created_at").time().unwrap_or(stored.received_at);
    objects::translate(kind, &object, sent_at, stored)
}

fn translate_unknown_type(event: &Object, event_type: &str, stored: &StoredEvent) -> Translated {
    // A new type of event about a payment, refund or dispute is read like the known ones.
    let object_name = event_type.split('.').next().unwrap_or_default();
    if let Ok(kind) = object_name.parse()
        && object_in(event, kind).is_ok()
    {
        return translate_object_in(event, kind, stored);
    }

    // Any other may move money if it names some, always in a field that ends in `_money`.
    let names_money = String::from_utf8_lossy(stored.body).contains("_money\"");
    if !names_money {
        return Ok(Meaning::NoPayment);
    }

    let object_id = event.at("/data/id", |id| id.id());
    Ok(Meaning::Unbooked(Unbooked {
        id: object_id.or_else(|_| event.get("event_id").id())?,
        money: None,
        cause: format!("an event of the unknown type {event_type} names an amount of money"),
    }))
}
