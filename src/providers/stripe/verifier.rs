//! Checks Stripe's signature, and names the event.
//!
//! The header is `t=<unix>,v1=<hex>`, where `v1` is the HMAC-SHA256 of `{t}.{body}`. The key is the
//! whole text of the secret.

use super::Stripe;
use super::event::EventKey;
use crate::domain::failure::Failure;
use crate::providers::content_hash::{VolatileFields, content_hash};
use crate::providers::json::Object;
use crate::providers::key::Key;
use crate::providers::mac::{any_equals, hmac_sha256};
use crate::providers::signature::{
    Refusal, RequestSignature, SigningTime, WebhookRequest, header_values,
};
use crate::providers::verifier::{Verifier, VerifierSettings};
use crate::providers::{Envelope, Headers, VerifiedRequest};

const SIGNATURE_HEADER: &str = "Stripe-Signature";
const ENTRY_SEPARATOR: char = ',';
const API_KEY_PREFIXES: [&str; 3] = ["sk_", "rk_", "pk_"];
/// What changes between two deliveries of one event.
const VOLATILE_FIELDS: VolatileFields = VolatileFields {
    at_top: &["pending_webhooks"],
    anywhere: &["receipt_url", "hosted_invoice_url", "invoice_pdf"],
};

impl Verifier for Stripe {
    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        let is_api_key = API_KEY_PREFIXES
            .iter()
            .any(|prefix| secret.starts_with(prefix));
        if is_api_key {
            return Err(
                "is an API key. Use the endpoint's signing secret, which starts with whsec_",
            );
        }

        let after_prefix = secret.strip_prefix("whsec_").unwrap_or_default();
        if after_prefix.is_empty() {
            return Err(
                "is not a Stripe signing secret. Copy the whole secret, with its whsec_ prefix",
            );
        }

        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-+/=".contains(c);
        if !after_prefix.chars().all(is_allowed) {
            return Err(
                "holds a character that no Stripe secret has, such as a quote or comma. \
                 Copy only the secret",
            );
        }
        Ok(())
    }

    fn read_signature<'a>(
        &self,
        _: VerifierSettings,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let header = request.header(SIGNATURE_HEADER)?;
        let time = SigningTime::in_header(header, ENTRY_SEPARATOR, "t=")
            .map_err(|problem| Refusal::malformed(SIGNATURE_HEADER, &problem))?;
        if header_values(header, ENTRY_SEPARATOR, "v1=")
            .next()
            .is_none()
        {
            return Err(Refusal::malformed(SIGNATURE_HEADER, "has no v1 entry"));
        }
        let signatures: Vec<Vec<u8>> = header_values(header, ENTRY_SEPARATOR, "v1=")
            .filter_map(|signature| hex::decode(signature).ok())
            .collect();

        let body = request.body;
        let headers = headers_to_store(time.text, &signatures);
        let matches = move |key: &Key| {
            let expected = hmac_sha256(key.bytes(), &[time.text.as_bytes(), b".", body]);
            any_equals(&signatures, &expected)
        };
        Ok(RequestSignature::new(
            Some(time.unix_seconds),
            headers,
            matches,
        ))
    }

    fn envelopes(&self, request: &VerifiedRequest) -> Vec<Envelope> {
        vec![Envelope::or_unreadable(
            read_envelope(request.body),
            request.body,
        )]
    }
}

/// The signature header with only its `t` and `v1`, since a diagnostic entry shows part of the
/// secret.
fn headers_to_store(time_text: &str, signatures: &[Vec<u8>]) -> Headers {
    let mut value = format!("t={time_text}");
    for signature in signatures {
        value.push_str(",v1=");
        value.push_str(&hex::encode(signature));
    }
    Headers::from([(SIGNATURE_HEADER.to_ascii_lowercase(), value)])
}

fn read_envelope(body: &[u8]) -> Result<Envelope, Failure> {
    let (event, object) = Object::parse_with_inner(body, &["data", "object"])?;
    let key = EventKey::read(&event)?;
    let object_id = match object {
        Some(object) => object.get("id").id(),
        // A thin event only names its object.
        None => event.at("/related_object/id", |id| id.id()),
    };
    Ok(Envelope {
        event_id: key.id,
        sub_account: key.account,
        event_type: event.get("type").id().ok(),
        schema_version: event.get("api_version").id().ok(),
        occurred_at: event.get("created").time(),
        object_id: object_id.ok(),
        content_hash: content_hash(body, &VOLATILE_FIELDS),
        part: None,
    })
}
