//! Checks PayPal's signature, and names the event.
//!
//! The signature is RSA over `{transmission ID}|{time}|{webhook ID}|{CRC-32 of the body}`, checked
//! against pinned certificates. The request names a certificate and an algorithm, and neither
//! decides anything.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::PayPal;
use super::certificate::Certificate;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::content_hash::{VolatileFields, content_hash};
use crate::providers::json::{Object, is_usable_id};
use crate::providers::key::Key;
use crate::providers::signature::{Refusal, RequestSignature, WebhookRequest};
use crate::providers::verifier::{SettingProblem, Verifier, VerifierSettings};
use crate::providers::{Envelope, VerifiedRequest};

const TRANSMISSION_ID_HEADER: &str = "paypal-transmission-id";
const TIME_HEADER: &str = "paypal-transmission-time";
const SIGNATURE_HEADER: &str = "paypal-transmission-sig";
const CERTIFICATE_URL_HEADER: &str = "paypal-cert-url";
/// PayPal's own have 31 characters.
const LONGEST_CERTIFICATE_ID: usize = 64;

/// The webhook ID for which PayPal's simulator signs, with the live certificate.
const SIMULATOR_WEBHOOK_ID: &str = "WEBHOOK_ID";
const LIVE_SIGNER: &str = "messageverificationcerts.paypal.com";
const SANDBOX_SIGNER: &str = "messageverificationcerts.sandbox.paypal.com";

/// These tell of an event's deliveries, and so differ between copies of one event.
const VOLATILE_FIELDS: VolatileFields = VolatileFields {
    at_top: &["status", "transmissions", "links"],
    anywhere: &[],
};

impl Verifier for PayPal {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        let webhook_id = endpoint.webhook_id.unwrap_or_default();
        if webhook_id.is_empty() {
            return Err(SettingProblem::of_endpoint(
                "needs `webhook_id`, as PayPal's dashboard shows it. \
                 Only that tells your deliveries from another merchant's",
            ));
        }

        let is_live = endpoint.mode == Mode::Live;
        if is_live && webhook_id == SIMULATOR_WEBHOOK_ID {
            return Err(SettingProblem::of_setting(
                "webhook_id",
                "is that of PayPal's simulator, which anyone can use. It needs mode = \"test\"",
            ));
        }
        if is_live && !endpoint.has_api {
            return Err(SettingProblem::of_endpoint(
                "needs `api`, since PayPal signs only a checksum of the body, \
                 which a forgery can match. Add api = { key = { env = \"PAYPAL_API_KEY\" } }",
            ));
        }
        Ok(())
    }

    fn check_secret(&self, endpoint: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        let Some(certificate) = Certificate::from_pem(secret) else {
            return Err(
                "is not an RSA certificate in PEM. Save PayPal's signing certificate there",
            );
        };
        let is_simulator = endpoint.webhook_id == Some(SIMULATOR_WEBHOOK_ID);
        match endpoint.mode {
            Mode::Live if certificate.is_for(SANDBOX_SIGNER) => Err(
                "is the certificate of PayPal's sandbox, but the endpoint is live. \
                 Add mode = \"test\", or use the live certificate",
            ),
            Mode::Test if certificate.is_for(LIVE_SIGNER) && !is_simulator => Err(
                "is PayPal's live certificate, but the endpoint is for tests. \
                 Set mode = \"live\", or use the sandbox's certificate",
            ),
            _ => Ok(()),
        }
    }

    fn secret_expires_at(&self, secret: &str) -> Option<Timestamp> {
        Certificate::from_pem(secret).map(|certificate| certificate.expires_at)
    }

    fn read_signature<'a>(
        &self,
        endpoint: VerifierSettings<'a>,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let encoded_signature = request.header(SIGNATURE_HEADER)?;
        let transmission_id = request.header(TRANSMISSION_ID_HEADER)?;
        let time = request.header(TIME_HEADER)?;

        let Ok(signature) = BASE64_STANDARD.decode(encoded_signature) else {
            return Err(Refusal::malformed(SIGNATURE_HEADER, "is not base64"));
        };
        let Ok(signed_at) = time.parse::<Timestamp>() else {
            return Err(Refusal::malformed(TIME_HEADER, "is not a time"));
        };
        if !is_usable_id(transmission_id) {
            return Err(Refusal::malformed(
                TRANSMISSION_ID_HEADER,
                "is empty or too long",
            ));
        }

        let webhook_id = endpoint.webhook_id.unwrap_or_default();
        let checksum = crc32fast::hash(request.body);
        let message = format!("{transmission_id}|{time}|{webhook_id}|{checksum}");
        let matches = move |key: &Key| {
            Certificate::from_pem(key.secret.expose())
                .is_some_and(|certificate| certificate.has_signed(message.as_bytes(), &signature))
        };

        // Anyone can make another body with the same checksum, so the signature is not stored, and
        // is accepted only once.
        let stored_headers = request.copy_headers(&[TRANSMISSION_ID_HEADER, TIME_HEADER]);
        Ok(RequestSignature {
            single_use: Some(transmission_id.to_owned()),
            certificate_id: certificate_id(request),
            ..RequestSignature::new(Some(signed_at.timestamp()), stored_headers, matches)
        })
    }

    fn envelopes(&self, request: &VerifiedRequest) -> Vec<Envelope> {
        vec![Envelope::or_unreadable(
            read_envelope(request.body),
            request.body,
        )]
    }
}

/// Anyone can write this header, and its ID goes to the log and the database. So the ID is taken
/// only if it is short and can spell nothing else.
fn certificate_id(request: &WebhookRequest) -> Option<String> {
    let url = request.header(CERTIFICATE_URL_HEADER).ok()?;
    let id = url.rsplit('/').next()?;
    let digits = id.strip_prefix("CERT-")?;

    let is_hex = digits
        .bytes()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'));
    if !is_hex || digits.is_empty() || id.len() > LONGEST_CERTIFICATE_ID {
        return None;
    }
    Some(id.to_owned())
}

fn read_envelope(body: &[u8]) -> Result<Envelope, Failure> {
    let (event, resource) = Object::parse_with_inner(body, &["resource"])?;
    let event_id = event.get("id").id()?;
    let event_type = event.get("event_type").id().ok();
    let hash = content_hash(body, &VOLATILE_FIELDS);
    Ok(Envelope {
        schema_version: event.get("resource_version").id().ok(),
        occurred_at: event.get("create_time").time(),
        object_id: resource.as_ref().and_then(resource_id),
        ..Envelope::new(event_id, event_type, hash)
    })
}

fn resource_id(resource: &Object) -> Option<String> {
    for name in ["id", "dispute_id", "payout_item_id"] {
        if let Ok(id) = resource.get(name).id() {
            return Some(id);
        }
    }
    // These two kinds of resource have their ID one level down.
    ["/invoice/id", "/batch_header/payout_batch_id"]
        .into_iter()
        .find_map(|pointer| resource.at(pointer, |id| id.id()).ok())
}
