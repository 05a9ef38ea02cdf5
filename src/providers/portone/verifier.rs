//! Checks PortOne's signature, which follows Standard Webhooks, and names the event.

use super::PortOne;
use super::catalog::CONFIRM_REQUEST;
use super::notice::Notice;
use crate::providers::key::Key;
use crate::providers::signature::{Refusal, RequestSignature, WebhookRequest};
use crate::providers::standard_webhooks::StandardWebhooks;
use crate::providers::verifier::{SettingProblem, Verifier, VerifierSettings};
use crate::providers::{Envelope, HandshakeReply, VerifiedRequest};

impl Verifier for PortOne {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        if !endpoint.has_api {
            return Err(SettingProblem::of_endpoint(
                "needs `api`, since PortOne's events carry no amounts. \
                 Add api = { key = { env = \"NAME\" } }",
            ));
        }
        Ok(())
    }

    fn check_secret(&self, endpoint: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        let is_standard = StandardWebhooks.check_secret(endpoint, secret).is_ok();
        let is_public_key = secret.starts_with("whpk_");
        if !is_standard || is_public_key {
            return Err("is not a webhook secret, which is whsec_ and base64");
        }
        Ok(())
    }

    fn read_signature<'a>(
        &self,
        endpoint: VerifierSettings<'a>,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        StandardWebhooks.read_signature(endpoint, request)
    }

    fn handshake_reply(&self, _: VerifierSettings, _: &Key, body: &[u8]) -> Option<HandshakeReply> {
        let notice = Notice::parse(body).ok()?;
        if notice.event_type != CONFIRM_REQUEST {
            return None;
        }
        Some(HandshakeReply::Decline(
            "it asks for leave to charge, which only your app can give. \
             Point confirmUrl at the app",
        ))
    }

    fn envelopes(&self, request: &VerifiedRequest) -> Vec<Envelope> {
        match read_envelope(request) {
            Some(envelope) => vec![envelope],
            None => vec![Envelope::unreadable(request.body)],
        }
    }
}

/// The standard's envelope, with the type that the notice has in either of its formats.
fn read_envelope(request: &VerifiedRequest) -> Option<Envelope> {
    let notice = Notice::parse(request.body).ok()?;
    let standard = StandardWebhooks.envelopes(request).pop()?;

    let is_readable = standard.event_type.is_some();
    if !is_readable {
        return None;
    }
    Some(Envelope {
        event_type: Some(notice.event_type),
        object_id: notice.payment_id,
        ..standard
    })
}
