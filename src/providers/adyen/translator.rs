//! Says what a stored item, platform webhook or set of report rows means.

use super::catalog::EVENT_CODES;
use super::change::PaymentChange;
use super::item_facts::BookedItem;
use super::signed_fields::SignedFields;
use super::{Adyen, platform, report, unsigned_fields};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::question::{Question, UNKNOWN_AMOUNT, Unbooked};
use crate::providers::catalog::Handling;
use crate::providers::facts_builder::build_facts;
use crate::providers::json::{Object, is_usable_id};
use crate::providers::translator::Translator;
use crate::providers::{Meaning, StoredEvent, Translated};

impl Translator for Adyen {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        if is_batch_item(&event) {
            return translate_item(&event, stored);
        }
        Ok(platform::translate(&event, stored.mode))
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        _: &StoredEvent,
    ) -> Translated {
        report::translate(answers, began_at)
    }

    fn signed_part(&self, stored: &StoredEvent) -> Option<String> {
        if unsigned_fields::are_vouched_for(stored) {
            return None;
        }
        let event = Object::parse(stored.body).ok()?;
        // Any other body is signed whole.
        if !is_batch_item(&event) {
            return None;
        }
        let signed = SignedFields::read(&event).ok()?;
        Some(signed.to_json())
    }
}

fn is_batch_item(event: &Object) -> bool {
    event.has("eventCode")
}

fn translate_item(item: &Object, stored: &StoredEvent) -> Translated {
    let signed = SignedFields::read(item)?;
    let event_time = stored.occurred_at.unwrap_or(stored.received_at);

    let change = match handling_of(&signed) {
        Handling::Book(change) => change,
        Handling::Ignore(_) => return Ok(Meaning::NoPayment),
        Handling::Mismatch(reason) => return open_mismatch(&signed, event_time, reason),
    };
    if change.is_modification() && signed.has_no_money_or_payment() {
        return Ok(Meaning::NoPayment);
    }

    let Some(payment) = payment_of(&signed, change) else {
        return open_mismatch(&signed, event_time, "it names no payment");
    };
    if !is_usable_id(payment) || !is_usable_id(&signed.psp_reference) {
        let problem = "originalReference or pspReference is missing or unusable";
        return Err(Failure::format(problem).into());
    }
    let Some(capture_setting) = stored.capture else {
        let problem = "its endpoint is not configured, so `capture` is unknown";
        return Err(Failure::Transient(problem.into()).into());
    };

    let booked = BookedItem {
        change,
        item,
        signed: &signed,
        stored,
        capture_setting,
    };
    build_facts(payment.to_owned(), event_time, |facts| {
        booked.add_facts(facts)
    })
}

/// What is done with an item. The catalog says so for a success, and this adds the failures.
fn handling_of(signed: &SignedFields) -> Handling<PaymentChange> {
    let listed = EVENT_CODES.get(&signed.event_code);
    if signed.succeeded() {
        return listed.unwrap_or(Handling::Mismatch("it is not a known event code"));
    }

    match listed {
        Some(Handling::Book(PaymentChange::Authorised)) => Handling::Book(PaymentChange::Refused),
        Some(Handling::Book(change)) if change.comes_unasked() => {
            Handling::Mismatch("it has success false, which has no known meaning here")
        }
        _ => Handling::Ignore("a request that was refused has changed nothing"),
    }
}

/// The reference of the payment that an item is about.
fn payment_of(signed: &SignedFields, change: PaymentChange) -> Option<&str> {
    if change.is_authorisation_result() {
        return Some(&signed.psp_reference);
    }
    if !signed.original_reference.is_empty() {
        return Some(&signed.original_reference);
    }

    match change {
        PaymentChange::Cancelled | PaymentChange::Expired | PaymentChange::OfferClosed => {
            Some(&signed.psp_reference)
        }
        // Their reference is the payment's, or the dispute's, which the chargeback makes an alias.
        PaymentChange::ChargebackReversed | PaymentChange::ChargedBackAgain => {
            Some(&signed.psp_reference)
        }
        _ => None,
    }
}

/// Opens a mismatch for the item's payment if it names one, and otherwise under its own reference.
fn open_mismatch(signed: &SignedFields, event_time: Timestamp, reason: &str) -> Translated {
    if signed.has_no_money_or_payment() {
        return Ok(Meaning::NoPayment);
    }

    let name = format!("{} {}", signed.event_code, signed.psp_reference);
    let cause = format!("{name} is not booked: {reason}");
    if !is_usable_id(&signed.original_reference) {
        return Ok(Meaning::Unbooked(Unbooked {
            id: signed.psp_reference.clone(),
            money: signed.money().ok(),
            cause,
        }));
    }

    let question = Question::new(Movement::Capture, name, UNKNOWN_AMOUNT, cause);
    build_facts(signed.original_reference.clone(), event_time, |facts| {
        facts.question(question, None)
    })
}
