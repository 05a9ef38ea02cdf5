//! Square. Each seller is a sub-account, since one subscription can serve many.

mod api;
mod catalog;
mod dates;
mod objects;
mod tender;

use super::api::ReadApi;
use super::catalog::Handling;
use super::content::{VolatileFields, content_hash};
use super::json::{Field, Object};
use super::mac::{any_equals, base64_hmac};
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::translator::Translator;
use super::verifier::{SettingProblem, Verifier, VerifierSettings};
use super::{
    Envelope, Headers, Meaning, Profile, Provider, StoredEvent, Translated, VerifiedRequest,
};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::question::Unbooked;
use catalog::{EVENTS, Kind};

const HEADER: &str = "x-square-hmacsha256-signature";
/// The sellers in Square's own examples, which a subscription's test event is taken from.
const SAMPLE_MERCHANTS: [&str; 2] = ["6SSW7HV8K2ST5", "0HPGX5JYE6EE1"];
const ENVIRONMENT: &str = "square-environment";

pub struct Square;

impl Provider for Square {
    fn name(&self) -> &str {
        "square"
    }

    fn profile(&self) -> Profile {
        Profile::UNTIMED
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn translator(&self) -> Option<&dyn Translator> {
        Some(self)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&Square)
    }
}

impl Verifier for Square {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        let missing = "needs `public_url`: the notification URL exactly as Square has it, since Square signs it";
        endpoint
            .public_url
            .map(drop)
            .ok_or(SettingProblem::of_endpoint(missing))
    }

    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        let is_token = ["EAAA", "sq0"]
            .iter()
            .any(|prefix| secret.starts_with(prefix))
            && secret.len() > 24;
        if is_token {
            Err("is an access token or application secret. Use the subscription's signature key")
        } else {
            Ok(())
        }
    }

    fn read_signature<'a>(
        &self,
        endpoint: VerifierSettings<'a>,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let (signature, body) = (request.header(HEADER)?, request.body);
        let url = endpoint.public_url.unwrap_or_default();
        Ok(RequestSignature::new(
            None,
            request.copy_headers(&[HEADER, ENVIRONMENT]),
            move |key| {
                any_equals(
                    &[signature],
                    &base64_hmac(key.bytes(), &[url.as_bytes(), body]),
                )
            },
        ))
    }

    fn envelopes(&self, &VerifiedRequest { body, .. }: &VerifiedRequest) -> Vec<Envelope> {
        let envelope = |event: Object| {
            Ok(Envelope {
                sub_account: event.get("merchant_id").optional(Field::id)?,
                occurred_at: event.get("created_at").time(),
                ..Envelope::new(
                    event.get("event_id").id()?,
                    event.get("type").id().ok(),
                    content_hash(body, &VolatileFields::NONE),
                )
            })
        };
        vec![
            Object::parse(body)
                .and_then(envelope)
                .unwrap_or_else(|_: Failure| Envelope::unreadable(body)),
        ]
    }

    fn marked_mode(&self, headers: &Headers, _: &[u8]) -> Option<Mode> {
        match headers.get(ENVIRONMENT)?.to_ascii_lowercase().as_str() {
            "production" => Some(Mode::Live),
            "sandbox" => Some(Mode::Test),
            _ => None,
        }
    }
}

impl Translator for Square {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        let is_sample = SAMPLE_MERCHANTS
            .iter()
            .any(|merchant| event.get("merchant_id").is(merchant));
        if is_sample && stored.mode == Mode::Live {
            return Ok(Meaning::WrongMode);
        }
        let event_type = event.get("type").id()?;
        match EVENTS.get(&event_type) {
            Some(Handling::Book(kind)) => translate_object(kind, &event, stored),
            Some(Handling::Ignore(_)) => Ok(Meaning::NoPayment),
            Some(Handling::Mismatch(_)) | None => translate_unlisted(&event_type, &event, stored),
        }
    }

    /// Square has one type for every change of a payment, so the payment has to show what the event is for.
    fn reported_movement(&self, event_type: &str, body: &[u8]) -> Option<Movement> {
        if EVENTS.booked(event_type) != Some(Kind::Payment) {
            return None;
        }
        let event = Object::parse(body).ok()?;
        let payment = object_in(&event, Kind::Payment).ok()?;
        dates::may_report_completion(&payment, event.get("created_at").time())
            .then_some(Movement::Capture)
    }

    /// The answers are a payment with its refunds, or one refund or dispute from a list.
    fn translate_answers(
        &self,
        answers: &Object,
        _: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        let objects = |kind: Kind| answers.get(kind.into_str()).any_objects();
        let updated_at = |object: &Object| {
            object
                .get("updated_at")
                .time()
                .unwrap_or(stored.received_at)
        };

        if let Some(payment) = objects(Kind::Payment)?.pop() {
            return objects::translate_whole(
                &payment,
                &objects(Kind::Refund)?,
                updated_at(&payment),
                stored,
            );
        }
        for kind in [Kind::Refund, Kind::Dispute] {
            if let Some(object) = objects(kind)?.pop() {
                return objects::translate(kind, &object, updated_at(&object), stored);
            }
        }
        Ok(Meaning::NoPayment)
    }
}

fn object_in<'a>(event: &Object<'a>, kind: Kind) -> Result<Object<'a>, Failure> {
    event.at(&format!("/data/object/{kind}"), |object| object.object())
}

fn translate_object(kind: Kind, event: &Object, stored: &StoredEvent) -> Translated {
    let sent_at = event.get("created_at").time().unwrap_or(stored.received_at);
    objects::translate(kind, &object_in(event, kind)?, sent_at, stored)
}

/// A new type of event about a payment, refund or dispute is read like the others. Any other may move money
/// if it names some, which Square always does in a field that ends in `_money`.
fn translate_unlisted(event_type: &str, event: &Object, stored: &StoredEvent) -> Translated {
    let family = event_type.split('.').next().unwrap_or_default();
    if let Ok(kind) = family.parse()
        && object_in(event, kind).is_ok()
    {
        return translate_object(kind, event, stored);
    }
    if !String::from_utf8_lossy(stored.body).contains("_money\"") {
        return Ok(Meaning::NoPayment);
    }
    Ok(Meaning::Unbooked(Unbooked {
        id: event
            .at("/data/id", |id| id.id())
            .or_else(|_| event.get("event_id").id())?,
        money: None,
        cause: format!("an event of the unknown type {event_type} names an amount of money"),
    }))
}
