//! Checks Razorpay's signature, which is the HMAC-SHA256 of the body in hex, and names the event.

use super::Razorpay;
use crate::domain::failure::Failure;
use crate::providers::json::Object;
use crate::providers::key::Key;
use crate::providers::mac::{any_equals, hex_hmac};
use crate::providers::signature::{Refusal, RequestSignature, WebhookRequest};
use crate::providers::verifier::{Verifier, VerifierSettings};
use crate::providers::{Envelope, VerifiedRequest};

const SIGNATURE_HEADER: &str = "x-razorpay-signature";

impl Verifier for Razorpay {
    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        if secret.starts_with("rzp_live_") || secret.starts_with("rzp_test_") {
            return Err("is an API key. Use the secret that you typed into the webhook's settings");
        }
        Ok(())
    }

    fn read_signature<'a>(
        &self,
        _: VerifierSettings,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let signature = request.header(SIGNATURE_HEADER)?;
        let body = request.body;

        // The signature covers no time.
        let signed_at = None;
        let stored_headers = request.copy_headers(&[SIGNATURE_HEADER]);
        let matches = move |key: &Key| {
            let expected = hex_hmac(key.bytes(), &[body]);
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
}

/// Razorpay's event ID is in an unsigned header, so an event is known by its content.
fn read_envelope(body: &[u8]) -> Result<Envelope, Failure> {
    let (event, payload) = Object::parse_with_inner(body, &["payload"])?;
    let event_type = event.get("event").id()?;
    Ok(Envelope {
        occurred_at: event.get("created_at").time(),
        object_id: payload.and_then(|payload| main_entity_id(&payload, &event_type)),
        ..Envelope::by_content(event_type, body)
    })
}

/// An event can hold several entities, and its type names the one that it is about:
/// `subscription.charged` the `subscription`, and `payment.dispute.won` the `dispute`.
fn main_entity_id(payload: &Object, event_type: &str) -> Option<String> {
    let (kind, _action) = event_type.rsplit_once('.')?;
    // A few entities have a dot in their name, such as `payment.downtime`.
    let mut names = std::iter::once(kind).chain(kind.rsplit('.'));
    let wrapper = names.find_map(|name| payload.get(name).raw().ok())?;

    let [_, entity] = Object::parse_along(wrapper.get().as_bytes(), &["entity"])?;
    entity.get("id").id().ok()
}
