//! Checks Toss's signature, the HMAC-SHA256 of `{body}:{time}` in base64, and names the event.

use super::Toss;
use super::dates::parse_time;
use super::notice::Notice;
use crate::providers::key::Key;
use crate::providers::mac::{any_equals, base64_hmac};
use crate::providers::signature::{Refusal, RequestSignature, WebhookRequest};
use crate::providers::verifier::{OnUnsigned, SettingProblem, Verifier, VerifierSettings};
use crate::providers::{Envelope, Hint, UnsignedRequest, VerifiedRequest};

const SIGNATURE_HEADER: &str = "tosspayments-webhook-signature";
const TIME_HEADER: &str = "tosspayments-webhook-transmission-time";
const VERSION_LABEL: &str = "v1:";

impl Verifier for Toss {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        if endpoint.on_unsigned == OnUnsigned::Hint && !endpoint.has_api {
            return Err(SettingProblem::of_setting(
                "on_unsigned",
                "needs `api`, since a hint can only prompt a look-up",
            ));
        }
        Ok(())
    }

    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        if secret.starts_with("test_") || secret.starts_with("live_") {
            return Err("is an API key. Use the security key, which is 64 hex characters");
        }
        Ok(())
    }

    fn read_signature<'a>(
        &self,
        _: VerifierSettings,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let signatures = v1_signatures(request.header(SIGNATURE_HEADER)?);
        let body = request.body;

        // A request with a signature is never taken as a hint, whatever else it lacks.
        let Ok(time) = request.header(TIME_HEADER) else {
            return Err(Refusal::malformed(TIME_HEADER, "is missing, or not ASCII"));
        };
        let Some(signed_at) = parse_time(time) else {
            return Err(Refusal::malformed(TIME_HEADER, "is not a time"));
        };

        let stored_headers = request.copy_headers(&[SIGNATURE_HEADER, TIME_HEADER]);
        let matches = move |key: &Key| {
            let expected = base64_hmac(key.bytes(), &[body, b":", time.as_bytes()]);
            any_equals(&signatures, &expected)
        };
        Ok(RequestSignature::new(
            Some(signed_at.timestamp()),
            stored_headers,
            matches,
        ))
    }

    fn read_unsigned(&self, endpoint: VerifierSettings, body: &[u8]) -> Option<UnsignedRequest> {
        if endpoint.on_unsigned != OnUnsigned::Hint {
            return None;
        }
        let notice = Notice::parse(body).ok()?;
        let Some(target) = notice.lookup_target() else {
            return Some(UnsignedRequest::Ping);
        };
        Some(UnsignedRequest::Hint(Hint {
            target,
            movement: notice.reported_movement(),
        }))
    }

    fn envelopes(&self, request: &VerifiedRequest) -> Vec<Envelope> {
        match Notice::parse(request.body) {
            Ok(notice) => vec![notice.envelope(request.body)],
            Err(_) => vec![Envelope::unreadable(request.body)],
        }
    }
}

/// The label may stand before each signature (`v1:A,v1:B`), or once for the whole list (`v1:A,B`).
fn v1_signatures(header: &str) -> Vec<&str> {
    let is_list_labelled = header.starts_with(VERSION_LABEL);
    let mut signatures = Vec::new();
    for entry in header.split(',').map(str::trim) {
        if let Some(signature) = entry.strip_prefix(VERSION_LABEL) {
            signatures.push(signature);
        } else if is_list_labelled {
            signatures.push(entry);
        }
    }
    signatures
}
