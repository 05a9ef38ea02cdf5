//! Stripe.

mod amounts;
mod api;
mod catalog;
mod event;
mod lookup;
mod objects;
mod signature;
mod thin;
mod unbooked;

use super::api::ReadApi;
use super::json::Object;
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::translator::Translator;
use super::verifier::{Verifier, VerifierSettings};
use super::{Envelope, Profile, Provider, StoredEvent, Translated, VerifiedRequest};
use crate::domain::Timestamp;
use crate::domain::ledger::Movement;

pub struct Stripe;

impl Provider for Stripe {
    fn name(&self) -> &str {
        "stripe"
    }

    fn profile(&self) -> Profile {
        Profile::USUAL
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }

    fn translator(&self) -> Option<&dyn Translator> {
        Some(self)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&Stripe)
    }
}

impl Verifier for Stripe {
    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        if ["sk_", "rk_", "pk_"]
            .iter()
            .any(|prefix| secret.starts_with(prefix))
        {
            return Err(
                "is an API key. Use the endpoint's signing secret, which starts with whsec_",
            );
        }
        match secret.strip_prefix("whsec_") {
            Some("") | None => {
                Err("is not a Stripe signing secret. Copy the whole secret, with its whsec_ prefix")
            }
            Some(rest)
                if rest
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-+/=".contains(c)) =>
            {
                Ok(())
            }
            Some(_) => Err(
                "holds a character that no Stripe secret has, such as a quote or comma. Copy only the secret",
            ),
        }
    }

    fn read_signature<'a>(
        &self,
        _: VerifierSettings,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        signature::read(request)
    }

    fn envelopes(&self, &VerifiedRequest { body, .. }: &VerifiedRequest) -> Vec<Envelope> {
        vec![event::envelope(body).unwrap_or_else(|_| Envelope::unreadable(body))]
    }
}

impl Translator for Stripe {
    fn translate_event(&self, event: &StoredEvent) -> Translated {
        event::translate(event)
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        catalog::EVENT_TYPES
            .booked(catalog::without_version(event_type))?
            .movement()
    }

    fn is_of_parent_account(&self, body: &[u8]) -> bool {
        let Ok(body) = Object::parse(body) else {
            return false;
        };
        match body.get("answers").object() {
            Ok(answers) => answers.has(lookup::IN_OWN_ACCOUNT),
            Err(_) => event::is_of_organization_member(&body),
        }
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        lookup::translate(answers, began_at, stored.reference_from)
    }
}
