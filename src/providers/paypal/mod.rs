//! PayPal. The payment is the capture or sale, since refunds and disputes name nothing else.

mod api;
mod catalog;
mod dispute;
mod event_copy;
mod lag;
mod resources;
mod row;
mod search;
mod signature;
mod translation;

use std::time::Duration;

use super::api::ReadApi;
use super::content::{VolatileFields, content_hash};
use super::json::Object;
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::translator::Translator;
use super::verifier::{SettingProblem, Verifier, VerifierSettings};
use super::{Envelope, Profile, Provider, StoredEvent, Translated, VerifiedRequest};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use catalog::EVENTS;
use resources::Kind;

const VOLATILE: VolatileFields = VolatileFields {
    at_top: &["status", "transmissions", "links"],
    anywhere: &[],
};
/// The webhook ID for which PayPal's simulator signs, with the live certificate.
const SIMULATOR: &str = "WEBHOOK_ID";
const LIVE_SIGNER: &str = "messageverificationcerts.paypal.com";
const SANDBOX_SIGNER: &str = "messageverificationcerts.sandbox.paypal.com";

pub struct PayPal;

impl Provider for PayPal {
    fn name(&self) -> &str {
        "paypal"
    }

    fn profile(&self) -> Profile {
        // Retries last three days, and may carry the first signature.
        let tolerance = Some(Duration::from_secs(4 * 86_400));
        Profile {
            tolerance,
            free_secrets: true,
            shares_keys: true,
            needs_confirming: true,
            settings: &["webhook_id"],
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
        Some(&PayPal)
    }
}

impl Verifier for PayPal {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        match endpoint.webhook_id {
            None | Some("") => Err(SettingProblem::of_endpoint(
                "needs `webhook_id`, as PayPal's dashboard shows it. Only that tells your deliveries from another merchant's",
            )),
            Some(SIMULATOR) if endpoint.mode == Mode::Live => Err(SettingProblem::of_setting(
                "webhook_id",
                "is that of PayPal's simulator, which anyone can use. It needs mode = \"test\"",
            )),
            Some(_) if endpoint.mode == Mode::Live && !endpoint.has_api => {
                Err(SettingProblem::of_endpoint(
                    "needs `api`, since PayPal signs only a checksum of the body, which a forgery can match. \
                 Add api = { key = { env = \"PAYPAL_API_KEY\" } }",
                ))
            }
            Some(_) => Ok(()),
        }
    }

    fn check_secret(&self, endpoint: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        let certificate = signature::certificate(secret)
            .ok_or("is not an RSA certificate in PEM. Save PayPal's signing certificate there")?;
        let is_simulator = endpoint.webhook_id == Some(SIMULATOR);
        match endpoint.mode {
            Mode::Live if certificate.is_for(SANDBOX_SIGNER) => Err(
                "is the certificate of PayPal's sandbox, but the endpoint is live. Add mode = \"test\", or use the live certificate",
            ),
            Mode::Test if certificate.is_for(LIVE_SIGNER) && !is_simulator => Err(
                "is PayPal's live certificate, but the endpoint is for tests. Set mode = \"live\", or use the sandbox's certificate",
            ),
            _ => Ok(()),
        }
    }

    fn secret_expires_at(&self, secret: &str) -> Option<Timestamp> {
        signature::certificate(secret).map(|certificate| certificate.ends_at)
    }

    fn read_signature<'a>(
        &self,
        endpoint: VerifierSettings<'a>,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        signature::read(endpoint.webhook_id.unwrap_or_default(), request)
    }

    fn envelopes(&self, &VerifiedRequest { body, .. }: &VerifiedRequest) -> Vec<Envelope> {
        let envelope = |event: Object| {
            Ok(Envelope {
                schema_version: event.get("resource_version").id().ok(),
                occurred_at: event.get("create_time").time(),
                ..Envelope::new(
                    event.get("id").id()?,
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

impl Translator for PayPal {
    fn translate_event(&self, stored: &StoredEvent) -> Translated {
        translation::of_event(stored)
    }

    fn reported_movement(&self, event_type: &str, _: &[u8]) -> Option<Movement> {
        match EVENTS.booked(event_type)? {
            Kind::Capture if event_type.ends_with(".COMPLETED") => Some(Movement::Capture),
            Kind::Refund => Some(Movement::Refund),
            Kind::Reversal => Some(Movement::Dispute),
            _ => None,
        }
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        translation::of_answers(answers, began_at, stored)
    }
}
