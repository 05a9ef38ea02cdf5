//! Paddle Billing.

mod adjustment;
mod api;
mod catalog;
mod transaction;

use super::api::ReadApi;
use super::catalog::Handling;
use super::content::{VolatileFields, content_hash};
use super::facts_builder::build_facts;
use super::json::Object;
use super::mac::{any_equals, hex_hmac};
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::translator::Translator;
use super::verifier::{Verifier, VerifierSettings};
use super::{Envelope, Meaning, Profile, Provider, StoredEvent, Translated, VerifiedRequest};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::question::Unbooked;
use catalog::{EVENT_TYPES, Entity};

const HEADER: &str = "Paddle-Signature";
/// How the ID of an event from Paddle's simulator begins. It is signed like any other.
const SIMULATED: &str = "ntfsimevt_";
const VOLATILE: VolatileFields = VolatileFields {
    at_top: &["notification_id"],
    anywhere: &[],
};

pub struct Paddle;

impl Provider for Paddle {
    fn name(&self) -> &str {
        "paddle"
    }

    fn profile(&self) -> Profile {
        // Paddle's SDKs allow 5 s, which a small clock error uses up. A replay is only a duplicate here.
        Profile {
            shows_mode: false,
            ..Profile::USUAL
        }
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn translator(&self) -> Option<&dyn Translator> {
        Some(self)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&Paddle)
    }
}

impl Verifier for Paddle {
    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        if secret.contains("_apikey_") {
            Err("is an API key. Use the destination's secret key, which starts with pdl_ntfset_")
        } else {
            Ok(())
        }
    }

    fn read_signature<'a>(
        &self,
        _: VerifierSettings,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let (header, body) = (request.header(HEADER)?, request.body);
        let entries = |label| {
            header
                .split(';')
                .filter_map(move |entry| entry.trim().strip_prefix(label))
        };
        let time = entries("ts=")
            .next()
            .ok_or_else(|| Refusal::malformed(HEADER, "has no ts entry"))?;
        let at = time
            .parse()
            .map_err(|_| Refusal::malformed(HEADER, "has a ts that is not a Unix time"))?;
        let candidates: Vec<_> = entries("h1=").collect();
        Ok(RequestSignature::new(
            Some(at),
            request.copy_headers(&[HEADER]),
            move |key| {
                any_equals(
                    &candidates,
                    &hex_hmac(key.bytes(), &[time.as_bytes(), b":", body]),
                )
            },
        ))
    }

    fn envelopes(&self, &VerifiedRequest { body, .. }: &VerifiedRequest) -> Vec<Envelope> {
        let envelope = |event: Object| {
            Ok(Envelope {
                occurred_at: event.get("occurred_at").time(),
                ..Envelope::new(
                    event.get("event_id").id()?,
                    event.get("event_type").id().ok(),
                    content_hash(body, &VOLATILE),
                )
            })
        };
        vec![
            Object::parse(body)
                .and_then(envelope)
                .unwrap_or_else(|_: Failure| Envelope::unreadable(body)),
        ]
    }
}

impl Translator for Paddle {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        let is_simulated = event
            .get("event_id")
            .id()
            .is_ok_and(|id| id.starts_with(SIMULATED));
        if is_simulated && stored.mode == Mode::Live {
            return Ok(Meaning::WrongMode);
        }

        let event_type = event.get("event_type").id()?;
        let entity = match EVENT_TYPES.get(&event_type) {
            Some(Handling::Book(entity)) => entity,
            Some(Handling::Ignore(_)) => return Ok(Meaning::NoPayment),
            Some(Handling::Mismatch(_)) | None => return translate_unknown(&event, &event_type),
        };
        let at = event
            .get("occurred_at")
            .time()
            .unwrap_or(stored.received_at);
        let data = event.get("data").object()?;

        if entity == Entity::Adjustment {
            if adjustment::moves_no_money(&data) {
                return Ok(Meaning::NoPayment);
            }
            return build_facts(data.get("transaction_id").id()?, at, |facts| {
                adjustment::add(facts, &data)
            });
        }
        build_facts(data.get("id").id()?, at, |facts| {
            if entity == Entity::DeclinedTransaction {
                facts.add(Fact::AttemptFailed);
            }
            transaction::add(facts, &data, stored)
        })
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        (EVENT_TYPES.booked(event_type)? == Entity::PaidTransaction).then_some(Movement::Capture)
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        let transaction = answers.get("transactions").only_object()?;
        let updated_at = transaction.get("updated_at").time().unwrap_or(began_at);
        build_facts(transaction.get("id").id()?, updated_at, |facts| {
            transaction::add(facts, &transaction, stored)?;

            let mut adjustments = answers.get("adjustments").any_objects()?;
            adjustments.extend(transaction.get("adjustments").any_objects()?);
            adjustments.retain(|adjustment| !adjustment::moves_no_money(adjustment));
            adjustments.sort_by_key(|adjustment| adjustment.get("created_at").time());
            adjustments
                .iter()
                .try_for_each(|adjustment| adjustment::add(facts, adjustment))
        })
    }
}

/// A type that Paddle has added may move money if its entity has an amount, or belongs to a transaction.
fn translate_unknown(event: &Object, event_type: &str) -> Translated {
    let Ok(data) = event.get("data").object() else {
        return Ok(Meaning::NoPayment);
    };
    let may_move_money = ["amount", "totals", "transaction_id"]
        .iter()
        .any(|name| data.get(name).is_present());
    if !may_move_money {
        return Ok(Meaning::NoPayment);
    }
    Ok(Meaning::Unbooked(Unbooked {
        id: data
            .get("id")
            .id()
            .or_else(|_| event.get("event_id").id())?,
        money: None,
        cause: format!("{event_type} is an unknown type of event, and may move money"),
    }))
}
