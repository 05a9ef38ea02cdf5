//! Checks Square's signature, the HMAC-SHA256 of the URL and body in base64, and names the event.

use super::Square;
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::content_hash::{VolatileFields, content_hash};
use crate::providers::json::{Field, Object};
use crate::providers::key::Key;
use crate::providers::mac::{any_equals, base64_hmac};
use crate::providers::signature::{Refusal, RequestSignature, WebhookRequest};
use crate::providers::verifier::{SettingProblem, Verifier, VerifierSettings};
use crate::providers::{Envelope, Headers, VerifiedRequest};

const SIGNATURE_HEADER: &str = "x-square-hmacsha256-signature";
const ENVIRONMENT_HEADER: &str = "square-environment";
/// A signature key may begin like a token by chance, but is no longer than this.
const LONGEST_SIGNATURE_KEY: usize = 24;

impl Verifier for Square {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        if endpoint.public_url.is_none() {
            return Err(SettingProblem::of_endpoint(
                "needs `public_url`: the notification URL exactly as Square has it, \
                 since Square signs it",
            ));
        }
        Ok(())
    }

    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        let begins_like_token = secret.starts_with("EAAA") || secret.starts_with("sq0");
        if begins_like_token && secret.len() > LONGEST_SIGNATURE_KEY {
            return Err(
                "is an access token or application secret. Use the subscription's signature key",
            );
        }
        Ok(())
    }

    fn read_signature<'a>(
        &self,
        endpoint: VerifierSettings<'a>,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let signature = request.header(SIGNATURE_HEADER)?;
        let url = endpoint.public_url.unwrap_or_default();
        let body = request.body;

        // The signature covers no time.
        let signed_at = None;
        let stored_headers = request.copy_headers(&[SIGNATURE_HEADER, ENVIRONMENT_HEADER]);
        let matches = move |key: &Key| {
            let expected = base64_hmac(key.bytes(), &[url.as_bytes(), body]);
            any_equals(&[signature], &expected)
        };
        Ok(RequestSignature::new(signed_at, stored_headers, matches))
    }

    fn envelopes(&self, request: &VerifiedRequest) -> Vec<Envelope> {
        vec![Envelope::or_unreadable(
            read_envelope(request.body),
            request.body,
        )]
    }

    fn marked_mode(&self, headers: &Headers, _: &[u8]) -> Option<Mode> {
        let environment = headers.get(ENVIRONMENT_HEADER)?.to_ascii_lowercase();
        match environment.as_str() {
            "production" => Some(Mode::Live),
            "sandbox" => Some(Mode::Test),
            _ => None,
        }
    }
}

fn read_envelope(body: &[u8]) -> Result<Envelope, Failure> {
    let (event, data) = Object::parse_with_inner(body, &["data"])?;
    let seller = event.get("merchant_id").optional(Field::id)?;
    let event_id = event.get("event_id").id()?;
    let event_type = event.get("type").id().ok();
    let hash = content_hash(body, &VolatileFields::NONE);
    Ok(Envelope {
        sub_account: seller,
        occurred_at: event.get("created_at").time(),
        object_id: data.and_then(|data| data.get("id").id().ok()),
        ..Envelope::new(event_id, event_type, hash)
    })
}
