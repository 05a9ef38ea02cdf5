//! Says what a stored Stripe event or look-up means.

use chrono::SubsecRound;

use super::catalog::{EVENT_TYPES, EventPurpose, without_version};
use super::event::{EventKey, is_of_organization_member, is_thin, reports_release_as_refund};
use super::facts::{FactCollector, FactSource, subscription_facts};
use super::objects::{ObjectKind, comes_from_a_transfer, expanded, payment_of};
use super::{Stripe, answers, billing, settlement, thin, unbooked};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::domain::payment::question::Unbooked;
use crate::providers::catalog::Handling;
use crate::providers::json::{Field, Object};
use crate::providers::translator::Translator;
use crate::providers::{Meaning, StoredEvent, Translated};

impl Translator for Stripe {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let parsed = ParsedEvent::parse(stored.body)?;
        let event = &parsed.event;
        let event_id = EventKey::read(event).map_err(as_unreadable)?.id;
        let event_type = event.get("type").id().map_err(as_unreadable)?;
        if is_of_other_mode(event, stored.mode)? {
            return Ok(Meaning::WrongMode);
        }

        let listed_purpose = match EVENT_TYPES.get(without_version(&event_type)) {
            Some(Handling::Book(purpose)) => Some(purpose),
            Some(Handling::Ignore(_)) => return Ok(Meaning::NoPayment),
            Some(Handling::Mismatch(cause)) => {
                return Ok(Meaning::Unbooked(Unbooked {
                    id: event_id,
                    money: None,
                    cause: cause.to_owned(),
                }));
            }
            None => None,
        };
        if is_thin(event) {
            return match listed_purpose {
                Some(EventPurpose::Billing(billing_type)) => {
                    Ok(thin::translate_billing(event, billing_type, stored)?)
                }
                _ => Ok(thin::translate(event)?),
            };
        }

        let object = match &parsed.object {
            Ok(object) => object,
            Err(_) if listed_purpose.is_none() => return Ok(Meaning::NoPayment),
            Err(failure) => return Err(failure.clone().into()),
        };
        match listed_purpose {
            Some(EventPurpose::CashBalance) => return Ok(unbooked::of_cash_balance(object)?),
            Some(EventPurpose::Payout) => {
                return settlement::translate_payout_event(event, object, stored);
            }
            Some(EventPurpose::InvoicePayment) => {
                return billing::translate_invoice_payment(object);
            }
            Some(EventPurpose::Billing(billing_type)) => {
                let replaced = parsed.previous_attributes();
                return billing::translate_event(
                    billing_type,
                    event,
                    object,
                    replaced.as_ref(),
                    stored,
                );
            }
            _ => {}
        }

        // A listed type must say what its object is. An unknown type is read only if it does.
        let kind = match object.get("object").text() {
            Ok(name) => name.parse::<ObjectKind>().ok(),
            Err(_) if listed_purpose.is_none() => None,
            Err(failure) => return Err(failure.into()),
        };
        let Some(kind) = kind else {
            return Ok(unbooked::of_unknown_type(event_id, &event_type, object));
        };

        let purpose = listed_purpose.unwrap_or(EventPurpose::Snapshot);
        translate_object(kind, object, parsed.as_source(purpose, kind, stored))
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        if let Some(translated) = billing::translate_answers(answers, stored) {
            return translated;
        }
        answers::translate(answers, began_at, stored.reference_from)
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        let purpose = EVENT_TYPES.booked(without_version(event_type))?;
        purpose.movement()
    }

    fn is_of_parent_account(&self, body: &[u8]) -> bool {
        let Ok(event_or_lookup) = Object::parse(body) else {
            return false;
        };
        match event_or_lookup.get("answers").object() {
            Ok(answers) => answers.has(answers::IN_OWN_ACCOUNT),
            Err(_) => is_of_organization_member(&event_or_lookup),
        }
    }
}

fn as_unreadable(failure: Failure) -> Failure {
    Failure::Permanent(Reason::Unreadable, failure.to_string())
}

fn is_of_other_mode(event: &Object, endpoint_mode: Mode) -> Result<bool, Failure> {
    let Some(is_live) = event.get("livemode").optional(Field::flag)? else {
        return Ok(false);
    };
    Ok(is_live != (endpoint_mode == Mode::Live))
}

fn translate_object(kind: ObjectKind, object: &Object, source: FactSource) -> Translated {
    if comes_from_a_transfer(kind, object) {
        return Ok(Meaning::NoPayment);
    }
    let Some(payment) = payment_of(kind, object)? else {
        return Ok(translate_without_payment(kind, object, source));
    };

    let mut collector = FactCollector::new(payment, source);
    match collector.add_object(kind, object) {
        Ok(()) => Ok(Meaning::Facts(collector.finish())),
        Err(failure) => Err(collector.fail(failure)),
    }
}

/// A subscription's Checkout Session names no payment, and still tells whose subscription it is.
fn translate_without_payment(kind: ObjectKind, object: &Object, source: FactSource) -> Meaning {
    if kind != ObjectKind::CheckoutSession {
        return Meaning::NoPayment;
    }
    let billing = subscription_facts(object, source.reference_from);
    if billing.is_empty() {
        return Meaning::NoPayment;
    }
    Meaning::Billing(billing)
}

/// The three levels of an event's body: `{"data": {"object": {…}}}`.
struct ParsedEvent<'a> {
    event: Object<'a>,
    /// `None` for a thin or broken event.
    data: Option<Object<'a>>,
    /// The failure counts only for an event that needs its object.
    object: Result<Object<'a>, Failure>,
}

impl<'a> ParsedEvent<'a> {
    fn parse(body: &'a [u8]) -> Result<Self, Failure> {
        if let Some([event, data, object]) = Object::parse_along(body, &["data", "object"]) {
            return Ok(Self {
                event,
                data: Some(data),
                object: Ok(object),
            });
        }

        // A thin or broken event is read a level at a time, which names what is wrong.
        let event = Object::parse(body)?;
        let object = match event.get("data").object() {
            Ok(data) => data.get("object").object(),
            Err(failure) => Err(failure),
        };
        Ok(Self {
            event,
            data: None,
            object,
        })
    }

    fn as_source<'s>(
        &self,
        purpose: EventPurpose,
        kind: ObjectKind,
        stored: &StoredEvent<'s>,
    ) -> FactSource<'s> {
        let created = self.event.get("created").time();
        FactSource {
            purpose,
            at: created.unwrap_or(stored.received_at.trunc_subsecs(0)),
            received_at: stored.received_at,
            reports_release_as_refund: reports_release_as_refund(&self.event),
            money_just_moved: self.says_money_just_moved(purpose, kind),
            reference_from: stored.reference_from,
        }
    }

    /// Whether the event lists, as changed, one of the fields that change when money moves.
    fn says_money_just_moved(&self, purpose: EventPurpose, kind: ObjectKind) -> bool {
        let money_fields: &[&str] = match kind {
            ObjectKind::Charge if purpose == EventPurpose::Update => &[
                "captured",
                "amount_captured",
                "status",
                "balance_transaction",
            ],
            ObjectKind::Refund => &["balance_transaction"],
            _ => return false,
        };
        let Some(changed) = self.previous_attributes() else {
            return false;
        };
        money_fields.iter().any(|name| changed.has(name))
    }

    /// The old values of the fields that the event's change has replaced.
    fn previous_attributes(&self) -> Option<Object<'a>> {
        expanded(self.data.as_ref()?.get("previous_attributes"))
    }
}
