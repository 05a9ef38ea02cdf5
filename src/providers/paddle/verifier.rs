//! Checks Paddle's signature, and names the event.
//!
//! The header is `ts=<unix>;h1=<hex>`, where `h1` is the HMAC-SHA256 of `{ts}:{body}`.

use super::Paddle;
use crate::domain::failure::Failure;
use crate::providers::content_hash::{VolatileFields, content_hash};
use crate::providers::json::Object;
use crate::providers::key::Key;
use crate::providers::mac::{any_equals, hex_hmac};
use crate::providers::signature::{
    Refusal, RequestSignature, SigningTime, WebhookRequest, header_values,
};
use crate::providers::verifier::{Verifier, VerifierSettings};
use crate::providers::{Envelope, VerifiedRequest};

const SIGNATURE_HEADER: &str = "Paddle-Signature";
const ENTRY_SEPARATOR: char = ';';
/// What changes between two deliveries of one event.
const VOLATILE_FIELDS: VolatileFields = VolatileFields {
    at_top: &["notification_id"],
    anywhere: &[],
};

impl Verifier for Paddle {
    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        if secret.contains("_apikey_") {
            return Err(
                "is an API key. Use the destination's secret key, which starts with pdl_ntfset_",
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
        let time = SigningTime::in_header(header, ENTRY_SEPARATOR, "ts=")
            .map_err(|problem| Refusal::malformed(SIGNATURE_HEADER, &problem))?;
        let signatures: Vec<&str> = header_values(header, ENTRY_SEPARATOR, "h1=").collect();

        let body = request.body;
        let headers = request.copy_headers(&[SIGNATURE_HEADER]);
        let matches = move |key: &Key| {
            let expected = hex_hmac(key.bytes(), &[time.text.as_bytes(), b":", body]);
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

fn read_envelope(body: &[u8]) -> Result<Envelope, Failure> {
    let (event, data) = Object::parse_with_inner(body, &["data"])?;
    let event_id = event.get("event_id").id()?;
    let event_type = event.get("event_type").id().ok();
    Ok(Envelope {
        occurred_at: event.get("occurred_at").time(),
        object_id: data.and_then(|data| data.get("id").id().ok()),
        ..Envelope::new(event_id, event_type, content_hash(body, &VOLATILE_FIELDS))
    })
}
