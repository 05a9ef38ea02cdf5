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

use super::api::{Answers, LookupTarget, ReadApi};
use super::content::{Volatile, content_hash};
use super::endpoint::Endpoint;
use super::json::Object;
use super::verification::{Delivery, Refusal, Signed};
use super::{Envelope, Profile, Provider, Received, StoredEvent, Translated};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use catalog::EVENTS;
use resources::Kind;

const VOLATILE: Volatile = Volatile {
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

    fn check_endpoint(&self, endpoint: &Endpoint) -> Result<(), (&'static str, &'static str)> {
        match endpoint.webhook_id.as_deref() {
            None | Some("") => Err((
                "",
                "needs `webhook_id`, as PayPal's dashboard shows it. Only that tells your deliveries from another merchant's",
            )),
            Some(SIMULATOR) if endpoint.account.mode == Mode::Live => Err((
                "webhook_id",
                "is that of PayPal's simulator, which anyone can use. It needs mode = \"test\"",
            )),
            Some(_) if endpoint.account.mode == Mode::Live && !endpoint.settings.has_api => Err((
                "",
                "needs `api`, since PayPal signs only a checksum of the body, which a forgery can match. \
                 Add api = { key = { env = \"PAYPAL_API_KEY\" } }",
            )),
            Some(_) => Ok(()),
        }
    }

    fn check_secret(&self, endpoint: &Endpoint, secret: &str) -> Result<(), &'static str> {
        let certificate = signature::certificate(secret)
            .ok_or("is not an RSA certificate in PEM. Save PayPal's signing certificate there")?;
        let is_simulator = endpoint.webhook_id.as_deref() == Some(SIMULATOR);
        match endpoint.account.mode {
            Mode::Live if certificate.is_for(SANDBOX_SIGNER) => Err(
                "is the certificate of PayPal's sandbox, but the endpoint is live. Add mode = \"test\", or use the live certificate",
            ),
            Mode::Test if certificate.is_for(LIVE_SIGNER) && !is_simulator => Err(
                "is PayPal's live certificate, but the endpoint is for tests. Set mode = \"live\", or use the sandbox's certificate",
            ),
            _ => Ok(()),
        }
    }

    fn secret_ends(&self, secret: &str) -> Option<Timestamp> {
        signature::certificate(secret).map(|certificate| certificate.ends_at)
    }

    fn signature<'a>(
        &self,
        endpoint: &'a Endpoint,
        delivery: &Delivery<'a>,
    ) -> Result<Signed<'a>, Refusal> {
        signature::read(endpoint.webhook_id.as_deref().unwrap_or_default(), delivery)
    }

    fn envelopes(&self, &Received { body, .. }: &Received) -> Vec<Envelope> {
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

    fn translate(&self, stored: &StoredEvent) -> Translated {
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

    fn is_behind(&self, notice: &[u8], answers: &Answers) -> Option<bool> {
        lag::is_behind(notice, answers).ok()
    }

    fn copy_to_ask_for(&self, event_id: &str, event_type: &str) -> Option<LookupTarget> {
        event_copy::is_about_money(event_type)
            .then(|| LookupTarget::of_kind(event_copy::KIND, event_id.to_owned()))
    }

    fn matches_copy(&self, body: &[u8], answers: &Answers) -> bool {
        event_copy::matches(body, answers)
    }

    fn translate_answers(
        &self,
        answers: &Object,
        began_at: Timestamp,
        stored: &StoredEvent,
    ) -> Translated {
        translation::of_answers(answers, began_at, stored)
    }

    fn api(&self) -> Option<&'static dyn ReadApi> {
        Some(&PayPal)
    }
}
