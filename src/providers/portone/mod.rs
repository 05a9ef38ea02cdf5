//! PortOne V2. Its events carry no amounts, so all money comes from look-ups.

mod api;
mod catalog;
mod lag;
mod money;
mod notice;
mod payment;
mod stores;

use super::api::{Answers, ReadApi};
use super::catalog::Handling;
use super::endpoint::{Endpoint, Key};
use super::json::Object;
use super::standard_webhooks::StandardWebhooks;
use super::verification::{Delivery, Refusal, Signed};
use super::{Envelope, Meaning, Profile, Provider, Received, Reply, StoredEvent, Translated};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use catalog::{CONFIRM, Change, EVENT_TYPES};
use notice::Notice;

pub struct PortOne;

impl Provider for PortOne {
    fn name(&self) -> &str {
        "portone"
    }

    fn profile(&self) -> Profile {
        // Only the look-up tells a test channel from a live one.
        Profile {
            needs_confirming: true,
            ..Profile::USUAL
        }
    }

    fn check_endpoint(&self, endpoint: &Endpoint) -> Result<(), (&'static str, &'static str)> {
        let missing = "needs `api`, since PortOne's events carry no amounts. Add api = { key = { env = \"NAME\" } }";
        if endpoint.settings.has_api {
            Ok(())
        } else {
            Err(("", missing))
        }
    }

    fn check_secret(&self, endpoint: &Endpoint, secret: &str) -> Result<(), &'static str> {
        let wrong = "is not a webhook secret, which is whsec_ and base64";
        StandardWebhooks
            .check_secret(endpoint, secret)
            .ok()
            .filter(|()| !secret.starts_with("whpk_"))
            .ok_or(wrong)
    }

    fn signature<'a>(
        &self,
        endpoint: &'a Endpoint,
        delivery: &Delivery<'a>,
    ) -> Result<Signed<'a>, Refusal> {
        StandardWebhooks.signature(endpoint, delivery)
    }

    fn question(&self, _: &Endpoint, _: &Key, body: &[u8]) -> Option<Reply> {
        let advice = "it asks for leave to charge, which only your app can give. Point confirmUrl at the app";
        let notice = Notice::parse(body).ok()?;
        (notice.event_type == CONFIRM).then_some(Reply::Decline(advice))
    }

    fn envelopes(&self, received: &Received) -> Vec<Envelope> {
        match (
            Notice::parse(received.body),
            StandardWebhooks.envelopes(received).pop(),
        ) {
            (Ok(notice), Some(envelope)) if envelope.event_type.is_some() => {
                vec![Envelope {
                    event_type: Some(notice.event_type),
                    ..envelope
                }]
            }
            _ => vec![Envelope::unreadable(received.body)],
        }
    }

    fn translate(&self, stored: &StoredEvent) -> Translated {
        let notice = Notice::parse(stored.body)?;
        let is_about_payment = match EVENT_TYPES.get(&notice.event_type) {
            Some(Handling::PaymentBatch(_) | Handling::Mismatch(_)) => true,
            Some(Handling::Ignore(_)) => false,
            // PortOne adds types without warning. A look-up shows whatever one did to its payment.
            None => notice.payment.is_some(),
        };
        if !is_about_payment {
            return Ok(Meaning::NoPayment);
        }
        let payment = notice
            .payment
            .ok_or_else(|| Failure::format("data.paymentId is missing or unusable"))?;
        Ok(Meaning::NeedsLookup(stores::subject(
            payment,
            notice.store.as_deref(),
        )))
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        match EVENT_TYPES.booked(event_type)? {
            Change::Paid => Some(Movement::Capture),
            Change::Cancelled | Change::PartlyCancelled => Some(Movement::Refund),
            _ => None,
        }
    }

    fn store_named(&self, body: &[u8]) -> Option<String> {
        Notice::parse(body).ok()?.store
    }

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        lag::is_behind(notice, answers).ok()
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        payment::translate(answers.get("payments").objects()?, began_at, stored)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&PortOne)
    }
}
