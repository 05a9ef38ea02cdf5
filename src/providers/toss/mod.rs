//! Toss Payments.

mod api;
mod payment;

use chrono::{FixedOffset, NaiveDateTime};

use super::api::{ReadApi, Subject};
use super::content::{Volatile, content_hash};
use super::endpoint::{Endpoint, OnUnsigned};
use super::json::{Field, Object};
use super::verification::{Delivery, Refusal, Signed, any_equals, base64_hmac};
use super::{Envelope, Meaning, Profile, Provider, Received, StoredEvent, Translated, Unsigned};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;

const SIGNATURE: &str = "tosspayments-webhook-signature";
const TIME: &str = "tosspayments-webhook-transmission-time";
const DEPOSIT: &str = "DEPOSIT_CALLBACK";
const KOREA: FixedOffset = FixedOffset::east_opt(9 * 3600).expect("within a day");

pub struct Toss;

impl Provider for Toss {
    fn name(&self) -> &str {
        "toss"
    }

    fn profile(&self) -> Profile {
        // Retries last 91 hours, and may not be signed anew.
        Profile { tolerance: None, shows_mode: false, settings: &["on_unsigned"], ..Profile::USUAL }
    }

    fn check_endpoint(&self, endpoint: &Endpoint) -> Result<(), (&'static str, &'static str)> {
        match endpoint.on_unsigned == OnUnsigned::Hint && !endpoint.has_api {
            true => Err(("on_unsigned", "needs `api`, since a hint can only prompt a look-up")),
            false => Ok(()),
        }
    }

    fn check_secret(&self, _: &Endpoint, secret: &str) -> Result<(), &'static str> {
        let is_api_key = ["test_", "live_"].iter().any(|prefix| secret.starts_with(prefix));
        if is_api_key {
            Err("is an API key. Use the security key, which is 64 hex characters")
        } else {
            Ok(())
        }
    }

    fn signature<'a>(&self, _: &Endpoint, delivery: &Delivery<'a>) -> Result<Signed<'a>, Refusal> {
        let (signatures, time, body) = (delivery.header(SIGNATURE)?, delivery.header(TIME)?, delivery.body);
        let at = korean_time(time).ok_or_else(|| Refusal::malformed(TIME, "is not a time"))?;
        // The label may stand once for the whole list.
        let is_v1 = signatures.starts_with("v1:");
        let entries = signatures.split(',').map(str::trim);
        let candidates: Vec<_> =
            entries.filter_map(|entry| entry.strip_prefix("v1:").or(is_v1.then_some(entry))).collect();
        Ok(Signed::new(Some(at.timestamp()), delivery.keep(&[SIGNATURE, TIME]), move |key| {
            any_equals(&candidates, &base64_hmac(key.bytes(), &[body, b":", time.as_bytes()]))
        }))
    }

    fn unsigned(&self, endpoint: &Endpoint, body: &[u8]) -> Option<Unsigned> {
        let event = Object::parse(body).ok().filter(|_| endpoint.on_unsigned == OnUnsigned::Hint)?;
        event_type(&event).ok()?;
        Some(subject(&event).map_or(Unsigned::Ping, Unsigned::Hint))
    }

    fn envelopes(&self, &Received { body, .. }: &Received) -> Vec<Envelope> {
        let envelope = |event: Object| {
            let event_type = event_type(&event)?;
            let identified = match event.get("eventId").id() {
                Ok(id) => Envelope::new(id, Some(event_type), content_hash(body, &Volatile::NONE)),
                Err(_) => Envelope::by_content(event_type, body),
            };
            let schema_version = event.at("/data/version", |version| version.id()).ok();
            Ok(Envelope { occurred_at: time(event.get("createdAt")), schema_version, ..identified })
        };
        vec![Object::parse(body).and_then(envelope).unwrap_or_else(|_| Envelope::unreadable(body))]
    }

    fn translate(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        match event_type(&event)?.as_str() {
            "PAYMENT_STATUS_CHANGED" => {
                let at = time(event.get("createdAt")).unwrap_or(stored.received_at);
                payment::translate(&event.get("data").object()?, at, None, stored)
            }
            DEPOSIT => Ok(Meaning::PointsAt(Subject::of_kind(api::ORDER, event.get("orderId").id()?))),
            // Its documented fields name no payment.
            "CANCEL_STATUS_CHANGED" => Ok(subject(&event).map_or(Meaning::NoPayment, Meaning::PointsAt)),
            _ => Ok(Meaning::NoPayment),
        }
    }

    fn reported_movement(&self, event_type: &str, body: &[u8]) -> Option<Movement> {
        let pointer = if event_type == DEPOSIT { "/status" } else { "/data/status" };
        let status = Object::parse(body).ok()?.at(pointer, |status| status.text()).ok()?;
        match status.as_str() {
            "DONE" => Some(Movement::Capture),
            "CANCELED" | "PARTIAL_CANCELED" => Some(Movement::Refund),
            _ => None,
        }
    }

    fn translate_answers(&self, answers: &Object, began_at: Timestamp, stored: &StoredEvent) -> Translated {
        payment::translate(&answers.get("payments").only_object()?, began_at, Some(began_at), stored)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&Toss)
    }
}

/// A deposit callback is flat, and does not name its type.
fn event_type(event: &Object) -> Result<String, Failure> {
    let is_deposit = event.has("orderId") && event.has("status");
    event.get("eventType").id().or_else(|missing| is_deposit.then(|| DEPOSIT.to_owned()).ok_or(missing))
}

fn subject(event: &Object) -> Option<Subject> {
    let by_key = event.at("/data/paymentKey", |key| key.id()).map(|key| Subject::payment(&key));
    let order = || event.get("orderId").id().or_else(|_| event.at("/data/orderId", |order| order.id()));
    by_key.or_else(|_| order().map(|order| Subject::of_kind(api::ORDER, order))).ok()
}

fn time(field: Field) -> Option<Timestamp> {
    korean_time(&field.text().ok()?).filter(|time| super::json::is_usable_time(time.timestamp()))
}

/// A time without an offset is Korean.
fn korean_time(text: &str) -> Option<Timestamp> {
    let local = || Some(text.parse::<NaiveDateTime>().ok()?.and_local_timezone(KOREA).single()?.to_utc());
    text.parse().ok().or_else(local)
}
