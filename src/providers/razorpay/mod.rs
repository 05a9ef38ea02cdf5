//! Razorpay. Its event ID is in an unsigned header, so an event is known by its content.

mod api;
mod catalog;
mod entities;
mod lag;
mod occasion;

use super::api::ReadApi;
use super::catalog::Handling;
use super::json::Object;
use super::mac::{any_equals, hex_hmac};
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::translator::Translator;
use super::verifier::{Verifier, VerifierSettings};
use super::{Envelope, Meaning, Profile, Provider, StoredEvent, Translated, VerifiedRequest};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::question::Unbooked;
use catalog::{EVENTS, Role};
use entities::Entities;
use occasion::Occasion;

const HEADER: &str = "x-razorpay-signature";

pub struct Razorpay;

impl Provider for Razorpay {
    fn name(&self) -> &str {
        "razorpay"
    }

    fn profile(&self) -> Profile {
        Profile {
            free_secrets: true,
            shows_mode: false,
            ..Profile::UNTIMED
        }
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn translator(&self) -> Option<&dyn Translator> {
        Some(self)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&Razorpay)
    }
}

impl Verifier for Razorpay {
    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        let is_key = ["rzp_live_", "rzp_test_"]
            .iter()
            .any(|prefix| secret.starts_with(prefix));
        if is_key {
            Err("is an API key. Use the secret that you typed into the webhook's settings")
        } else {
            Ok(())
        }
    }

    fn read_signature<'a>(
        &self,
        _: VerifierSettings,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let (signature, body) = (request.header(HEADER)?, request.body);
        Ok(RequestSignature::new(
            None,
            request.copy_headers(&[HEADER]),
            move |key| any_equals(&[signature], &hex_hmac(key.bytes(), &[body])),
        ))
    }

    fn envelopes(&self, &VerifiedRequest { body, .. }: &VerifiedRequest) -> Vec<Envelope> {
        let envelope = |event: Object| {
            Ok(Envelope {
                occurred_at: event.get("created_at").time(),
                ..Envelope::by_content(event.get("event").id()?, body)
            })
        };
        vec![
            Object::parse(body)
                .and_then(envelope)
                .unwrap_or_else(|_: Failure| Envelope::unreadable(body)),
        ]
    }
}

impl Translator for Razorpay {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        let event_type = event.get("event").id()?;
        let holds_a_payment =
            || Entities::of_event(&event).is_ok_and(|entities| entities.main().is_some());
        let role = match EVENTS.get(&event_type) {
            Some(Handling::Book(Role::MayShow)) if !holds_a_payment() => {
                return Ok(Meaning::NoPayment);
            }
            Some(Handling::Book(role)) => role,
            Some(Handling::Ignore(_)) => return Ok(Meaning::NoPayment),
            None if holds_a_payment() => Role::Shows,
            Some(Handling::Mismatch(_)) | None => {
                return Ok(unlisted(&event_type, &event, stored.body));
            }
        };
        let occasion = Occasion::Event {
            sent_at: event.get("created_at").time(),
            reports_capture: role == Role::Reports(Movement::Capture),
        };
        Entities::of_event(&event)?.translate(occasion, stored)
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        match EVENTS.booked(event_type)? {
            Role::Reports(movement) => Some(movement),
            Role::Shows | Role::MayShow => None,
        }
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        let occasion = Occasion::Lookup {
            began_at,
            was_unfinished: answers.has(api::WAS_UNFINISHED),
        };
        Entities::of_answers(answers)?.translate(occasion, stored)
    }
}

/// An event of an unknown type that holds no payment may still move money, if it names an amount.
fn unlisted(event_type: &str, event: &Object, body: &[u8]) -> Meaning {
    if !String::from_utf8_lossy(body).contains("\"amount\"") {
        return Meaning::NoPayment;
    }
    // An event's type begins with the name of its entity.
    let entity = event_type.split('.').next().unwrap_or_default();
    let id = event.at(&format!("/payload/{entity}/entity/id"), |id| id.id());
    Meaning::Unbooked(Unbooked {
        id: id.unwrap_or_else(|_| event_type.to_owned()),
        money: None,
        cause: format!("an event of the unknown type {event_type} names an amount of money"),
    })
}
