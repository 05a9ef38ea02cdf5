//! Square. Each seller is a sub-account, since one subscription can serve many.

mod api;
mod objects;

use super::api::ReadApi;
use super::content::{Volatile, content_hash};
use super::endpoint::Endpoint;
use super::json::{Field, Object};
use super::verification::{Delivery, Refusal, Signed, any_equals, base64_hmac};
use super::{Envelope, Headers, Meaning, Profile, Provider, Received, StoredEvent, Translated};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use objects::Kind;

const HEADER: &str = "x-square-hmacsha256-signature";
/// A bank transfer takes up to five business days, and a delayed capture up to a week.
const LONGEST_PENDING: chrono::TimeDelta = chrono::TimeDelta::days(14);
const ENVIRONMENT: &str = "square-environment";

pub struct Square;

impl Provider for Square {
    fn name(&self) -> &str {
        "square"
    }

    fn profile(&self) -> Profile {
        Profile::UNTIMED
    }

    fn check_endpoint(&self, endpoint: &Endpoint) -> Result<(), (&'static str, &'static str)> {
        let missing =
            "needs `public_url`: the notification URL exactly as Square has it, since Square signs it";
        endpoint.public_url.as_ref().map(drop).ok_or(("", missing))
    }

    fn check_secret(&self, _: &Endpoint, secret: &str) -> Result<(), &'static str> {
        let is_token = ["EAAA", "sq0"].iter().any(|prefix| secret.starts_with(prefix)) && secret.len() > 24;
        if is_token {
            Err("is an access token or application secret. Use the subscription's signature key")
        } else {
            Ok(())
        }
    }

    fn signature<'a>(&self, endpoint: &'a Endpoint, delivery: &Delivery<'a>) -> Result<Signed<'a>, Refusal> {
        let (signature, body) = (delivery.header(HEADER)?, delivery.body);
        let url = endpoint.public_url.as_deref().unwrap_or_default();
        Ok(Signed::new(None, delivery.keep(&[HEADER, ENVIRONMENT]), move |key| {
            any_equals(&[signature], &base64_hmac(key.bytes(), &[url.as_bytes(), body]))
        }))
    }

    fn envelopes(&self, &Received { body, .. }: &Received) -> Vec<Envelope> {
        let envelope = |event: Object| {
            Ok(Envelope {
                sub_account: event.get("merchant_id").optional(Field::id)?,
                occurred_at: event.get("created_at").time(),
                ..Envelope::new(
                    event.get("event_id").id()?,
                    event.get("type").id().ok(),
                    content_hash(body, &Volatile::NONE),
                )
            })
        };
        vec![Object::parse(body).and_then(envelope).unwrap_or_else(|_: Failure| Envelope::unreadable(body))]
    }

    fn marked_mode(&self, headers: &Headers, _: &[u8]) -> Option<Mode> {
        match headers.get(ENVIRONMENT)?.to_ascii_lowercase().as_str() {
            "production" => Some(Mode::Live),
            "sandbox" => Some(Mode::Test),
            _ => None,
        }
    }

    fn translate(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        let event_type = event.get("type").id()?;
        let kind = match event_type.split_once('.') {
            Some((_, change)) if change.starts_with("evidence") => None,
            Some((kind, _)) => kind.parse::<Kind>().ok(),
            None => None,
        };
        let Some(kind) = kind else { return Ok(Meaning::NoPayment) };
        let object = event.at(&format!("/data/object/{kind}"), |object| object.object())?;
        objects::translate(&[(kind, object)], event.get("created_at").time(), stored)
    }

    /// Square has one type for every change of a payment. A card's capture has a date of its own, which
    /// shows whether it is news. Any other payment may have completed days after its creation, but not weeks.
    fn reported_movement(&self, event_type: &str, body: &[u8]) -> Option<Movement> {
        if !event_type.starts_with("payment.") {
            return None;
        }
        let event = Object::parse(body).ok()?;
        let payment = event.at("/data/object/payment", |field| field.object()).ok()?;
        let is_refunded = payment.has("refund_ids") || payment.has("refunded_money");
        let is_dated = objects::captured_at(&payment).is_some();
        let times = event.get("created_at").time().zip(payment.get("created_at").time());
        let is_old = times.is_some_and(|(sent_at, created_at)| sent_at - created_at > LONGEST_PENDING);
        let may_be_news = !is_refunded && !is_dated && !is_old;
        (payment.get("status").is("COMPLETED") && may_be_news).then_some(Movement::Capture)
    }

    fn translate_answers(&self, answers: &Object, _: Timestamp, stored: &StoredEvent) -> Translated {
        let mut objects = Vec::new();
        for &kind in Kind::ALL {
            objects
                .extend(answers.get(kind.as_str()).any_objects()?.into_iter().map(|object| (kind, object)));
        }
        objects::translate(
            &objects,
            objects.first().and_then(|(_, first)| first.get("updated_at").time()),
            stored,
        )
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&Square)
    }
}
