//! Says what a stored Razorpay event or look-up means. The entities in it decide what is booked.

use super::catalog::{BILLING_EVENT_TYPES, EVENT_TYPES, EventPurpose, SETTLEMENT_EVENT_TYPE};
use super::entities::Entities;
use super::source::{FactSource, WAS_UNFINISHED};
use super::{Razorpay, billing, settlement};
use crate::domain::Timestamp;
use crate::domain::ledger::Movement;
use crate::domain::payment::question::Unbooked;
use crate::providers::catalog::Handling;
use crate::providers::json::Object;
use crate::providers::snapshot_builder::translate_billing_answer;
use crate::providers::translator::Translator;
use crate::providers::{Meaning, StoredEvent, Translated};

impl Translator for Razorpay {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        let event_type = event.get("event").id()?;
        if event_type == SETTLEMENT_EVENT_TYPE {
            return settlement::translate_event(&event, stored);
        }

        let of_payment = translate_payment_in(&event, &event_type, stored)?;
        let Some(kind) = BILLING_EVENT_TYPES.booked(&event_type) else {
            return Ok(of_payment);
        };

        match of_payment {
            Meaning::Facts(mut payment) => {
                let of_billing = billing::translate_event(&event, kind, stored);
                billing::add_to_payment(&mut payment, kind, of_billing);
                Ok(Meaning::Facts(payment))
            }
            Meaning::NoPayment => billing::translate_event(&event, kind, stored),
            may_move_money => Ok(may_move_money),
        }
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        if let Some(translated) = translate_billing_answer(answers, stored, billing::read) {
            return translated;
        }

        let source = FactSource::Lookup {
            began_at,
            was_unfinished: answers.has(WAS_UNFINISHED),
        };
        Entities::of_answers(answers)?.translate(source, stored)
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        match EVENT_TYPES.booked(event_type)? {
            EventPurpose::Reports(movement) => Some(movement),
            EventPurpose::ShowsPayment | EventPurpose::MayShowPayment => None,
        }
    }
}

/// What the event says of money.
fn translate_payment_in(event: &Object, event_type: &str, stored: &StoredEvent) -> Translated {
    let purpose = match EVENT_TYPES.get(event_type) {
        Some(Handling::Book(purpose)) => purpose,
        Some(Handling::Ignore(_)) => return Ok(Meaning::NoPayment),
        // A type that Razorpay has added can still hold entities that we know.
        None if shows_a_payment(event) => EventPurpose::ShowsPayment,
        Some(Handling::Mismatch(_)) | None => {
            return Ok(translate_unknown_type(event, event_type, stored.body));
        }
    };
    if purpose == EventPurpose::MayShowPayment && !shows_a_payment(event) {
        return Ok(Meaning::NoPayment);
    }

    let source = FactSource::Event {
        sent_at: event.get("created_at").time(),
        reports_capture: purpose == EventPurpose::Reports(Movement::Capture),
    };
    Entities::of_event(event)?.translate(source, stored)
}

/// Whether the event holds a payment, or a refund or dispute of one.
fn shows_a_payment(event: &Object) -> bool {
    Entities::of_event(event).is_ok_and(|entities| entities.main_entity().is_some())
}

/// An event of an unknown type that holds no payment may still move money, if it names an amount.
fn translate_unknown_type(event: &Object, event_type: &str, body: &[u8]) -> Meaning {
    let names_an_amount = String::from_utf8_lossy(body).contains("\"amount\"");
    if !names_an_amount {
        return Meaning::NoPayment;
    }

    // An event's type begins with the name of its entity.
    let entity_name = event_type.split('.').next().unwrap_or_default();
    let entity_id = event.at(&format!("/payload/{entity_name}/entity/id"), |id| id.id());
    Meaning::Unbooked(Unbooked {
        id: entity_id.unwrap_or_else(|_| event_type.to_owned()),
        money: None,
        cause: format!("an event of the unknown type {event_type} names an amount of money"),
    })
}
