//! Paddle Billing.

mod api;
mod entities;

use super::api::ReadApi;
use super::content::{Volatile, content_hash};
use super::endpoint::Endpoint;
use super::gather::gather;
use super::json::Object;
use super::verification::{Delivery, Refusal, Signed, any_equals, hex_hmac};
use super::{Envelope, Meaning, Profile, Provider, Received, StoredEvent, Translated};
use crate::domain::Timestamp;
use crate::domain::evidence::Fact;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;

const HEADER: &str = "Paddle-Signature";
const VOLATILE: Volatile = Volatile { at_top: &["notification_id"], anywhere: &[] };

pub struct Paddle;

impl Provider for Paddle {
    fn name(&self) -> &str {
        "paddle"
    }

    fn profile(&self) -> Profile {
        // Paddle's SDKs allow 5 s, which a small clock error uses up. A replay is only a duplicate here.
        Profile { shows_mode: false, ..Profile::USUAL }
    }

    fn check_secret(&self, _: &Endpoint, secret: &str) -> Result<(), &'static str> {
        if secret.contains("_apikey_") {
            Err("is an API key. Use the destination's secret key, which starts with pdl_ntfset_")
        } else {
            Ok(())
        }
    }

    fn signature<'a>(&self, _: &Endpoint, delivery: &Delivery<'a>) -> Result<Signed<'a>, Refusal> {
        let (header, body) = (delivery.header(HEADER)?, delivery.body);
        let entries = |label| header.split(';').filter_map(move |entry| entry.trim().strip_prefix(label));
        let time = entries("ts=").next().ok_or_else(|| Refusal::malformed(HEADER, "has no ts entry"))?;
        let at = time.parse().map_err(|_| Refusal::malformed(HEADER, "has a ts that is not a Unix time"))?;
        let candidates: Vec<_> = entries("h1=").collect();
        Ok(Signed::new(Some(at), delivery.keep(&[HEADER]), move |key| {
            any_equals(&candidates, &hex_hmac(key.bytes(), &[time.as_bytes(), b":", body]))
        }))
    }

    fn envelopes(&self, &Received { body, .. }: &Received) -> Vec<Envelope> {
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
        vec![Object::parse(body).and_then(envelope).unwrap_or_else(|_: Failure| Envelope::unreadable(body))]
    }

    fn translate(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        let (at, data) =
            (event.get("occurred_at").time().unwrap_or(stored.received_at), event.get("data").object());
        match event.get("event_type").id()?.split_once('.') {
            Some(("transaction", change)) => {
                let transaction = data?;
                gather(transaction.get("id").id()?, at, |facts| {
                    if change == "payment_failed" {
                        facts.add(Fact::AttemptFailed);
                    }
                    entities::transaction(facts, &transaction, stored)
                })
            }
            Some(("adjustment", _)) => match data? {
                adjustment if entities::moves_no_money(&adjustment) => Ok(Meaning::NoPayment),
                adjustment => gather(adjustment.get("transaction_id").id()?, at, |facts| {
                    entities::adjustment(facts, &adjustment)
                }),
            },
            _ => Ok(Meaning::NoPayment),
        }
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        matches!(event_type, "transaction.paid" | "transaction.completed").then_some(Movement::Capture)
    }

    fn translate_answers(&self, answers: &Object, began_at: Timestamp, stored: &StoredEvent) -> Translated {
        let transaction = answers.get("transactions").only_object()?;
        gather(
            transaction.get("id").id()?,
            transaction.get("updated_at").time().unwrap_or(began_at),
            |facts| {
                entities::transaction(facts, &transaction, stored)?;
                let mut adjustments = answers.get("adjustments").any_objects()?;
                adjustments.extend(transaction.get("adjustments").any_objects()?);
                adjustments.retain(|adjustment| !entities::moves_no_money(adjustment));
                adjustments.sort_by_key(|adjustment| adjustment.get("created_at").time());
                adjustments.iter().try_for_each(|adjustment| entities::adjustment(facts, adjustment))
            },
        )
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&Paddle)
    }
}
