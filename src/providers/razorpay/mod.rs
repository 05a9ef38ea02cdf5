//! Razorpay. Its event ID is in an unsigned header, so an event is known by its content.

mod api;
mod entities;

use super::api::ReadApi;
use super::endpoint::Endpoint;
use super::json::{Field, Object};
use super::verification::{Delivery, Refusal, Signed, any_equals, hex_hmac};
use super::{Envelope, Meaning, Profile, Provider, Received, StoredEvent, Translated};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use entities::Entities;

const HEADER: &str = "x-razorpay-signature";

pub struct Razorpay;

impl Provider for Razorpay {
    fn name(&self) -> &str {
        "razorpay"
    }

    fn profile(&self) -> Profile {
        Profile { free_secrets: true, shows_mode: false, ..Profile::UNTIMED }
    }

    fn check_secret(&self, _: &Endpoint, secret: &str) -> Result<(), &'static str> {
        let is_key = ["rzp_live_", "rzp_test_"].iter().any(|prefix| secret.starts_with(prefix));
        if is_key {
            Err("is an API key. Use the secret that you typed into the webhook's settings")
        } else {
            Ok(())
        }
    }

    fn signature<'a>(&self, _: &Endpoint, delivery: &Delivery<'a>) -> Result<Signed<'a>, Refusal> {
        let (signature, body) = (delivery.header(HEADER)?, delivery.body);
        Ok(Signed::new(None, delivery.keep(&[HEADER]), move |key| {
            any_equals(&[signature], &hex_hmac(key.bytes(), &[body]))
        }))
    }

    fn envelopes(&self, &Received { body, .. }: &Received) -> Vec<Envelope> {
        let envelope = |event: Object| {
            Ok(Envelope {
                occurred_at: event.get("created_at").time(),
                ..Envelope::by_content(event.get("event").id()?, body)
            })
        };
        vec![Object::parse(body).and_then(envelope).unwrap_or_else(|_: Failure| Envelope::unreadable(body))]
    }

    fn translate(&self, stored: &StoredEvent) -> Translated {
        let event = Object::parse(stored.body)?;
        let event_type = event.get("event").id()?;
        let is_about_money =
            ["payment.", "refund.", "order.paid"].iter().any(|family| event_type.starts_with(family));
        if !is_about_money || event_type.starts_with("payment.downtime") {
            return Ok(Meaning::NoPayment);
        }
        let payload = event.get("payload").object()?;
        let entity = |name| {
            Ok::<_, Failure>(Vec::from_iter(
                payload.get(name).optional(|part| part.object()?.get("entity").object())?,
            ))
        };
        let entities = Entities {
            payments: entity("payment")?,
            orders: entity("order")?,
            refunds: entity("refund")?,
            disputes: entity("dispute")?,
        };
        entities.translate(event.get("created_at").time(), None, stored)
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        match event_type {
            "payment.captured" | "order.paid" => Some(Movement::Capture),
            "refund.created" | "refund.processed" => Some(Movement::Refund),
            _ => None,
        }
    }

    fn translate_answers(&self, answers: &Object, began_at: Timestamp, stored: &StoredEvent) -> Translated {
        let [payments, orders, refunds, disputes] =
            ["payments", "orders", "refunds", "disputes"].map(|name| Field::any_objects(answers.get(name)));
        Entities { payments: payments?, orders: orders?, refunds: refunds?, disputes: disputes? }.translate(
            None,
            Some(began_at),
            stored,
        )
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&Razorpay)
    }
}
