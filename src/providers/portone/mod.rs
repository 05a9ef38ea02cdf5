//! PortOne V2. Its events carry no amounts, so all money comes from look-ups.

mod api;
mod catalog;
mod lag;
mod money;
mod notice;
mod payment;
mod stores;

use super::api::ReadApi;
use super::catalog::Handling;
use super::json::Object;
use super::key::Key;
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::standard_webhooks::StandardWebhooks;
use super::translator::Translator;
use super::verifier::{SettingProblem, Verifier, VerifierSettings};
use super::{
    Envelope, Meaning, Profile, Provider, Reply, StoredEvent, Translated, VerifiedRequest,
};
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

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn translator(&self) -> Option<&dyn Translator> {
        Some(self)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&PortOne)
    }
}

impl Verifier for PortOne {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        let missing = "needs `api`, since PortOne's events carry no amounts. Add api = { key = { env = \"NAME\" } }";
        if endpoint.has_api {
            Ok(())
        } else {
            Err(SettingProblem::of_endpoint(missing))
        }
    }

    fn check_secret(&self, endpoint: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        let wrong = "is not a webhook secret, which is whsec_ and base64";
        StandardWebhooks
            .check_secret(endpoint, secret)
            .ok()
            .filter(|()| !secret.starts_with("whpk_"))
            .ok_or(wrong)
    }

    fn read_signature<'a>(
        &self,
        endpoint: VerifierSettings<'a>,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        StandardWebhooks.read_signature(endpoint, request)
    }

    fn handshake_reply(&self, _: VerifierSettings, _: &Key, body: &[u8]) -> Option<Reply> {
        let advice = "it asks for leave to charge, which only your app can give. Point confirmUrl at the app";
        let notice = Notice::parse(body).ok()?;
        (notice.event_type == CONFIRM).then_some(Reply::Decline(advice))
    }

    fn envelopes(&self, received: &VerifiedRequest) -> Vec<Envelope> {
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
}

impl Translator for PortOne {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        let notice = Notice::parse(stored.body)?;
        let is_about_payment = match EVENT_TYPES.get(&notice.event_type) {
            Some(Handling::Book(_) | Handling::Mismatch(_)) => true,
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

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        payment::translate(answers.get("payments").objects()?, began_at, stored)
    }
}
