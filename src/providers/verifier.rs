//! What every provider can do: check an endpoint's settings, read a signature, and find the events
//! in a request. [`super::verification`] puts these steps together.

use serde::Deserialize;

use super::api::LookupTarget;
use super::envelope::{Envelope, Headers};
use super::hmac_scheme::Scheme;
use super::key::Key;
use super::settings::Capture;
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::ledger::Movement;

/// A provider's way of signing and packing its webhooks. Only two methods are required.
pub trait Verifier {
    /// Finds a setting that is missing, or unfit for this provider.
    fn check_settings(&self, _endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        Ok(())
    }

    /// Says what is wrong with text that cannot be one of this provider's signing keys.
    fn check_secret(&self, _endpoint: VerifierSettings, _secret: &str) -> Result<(), &'static str> {
        Ok(())
    }

    /// For a key that carries its own end date.
    fn secret_expires_at(&self, _secret: &str) -> Option<Timestamp> {
        None
    }

    /// Reads the signature, without judging it.
    fn read_signature<'a>(
        &'a self,
        endpoint: VerifierSettings<'a>,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal>;

    /// Unix seconds, for a sender that puts its signing time into the body. The body has been
    /// verified by now.
    fn signing_time_in_body(
        &self,
        _endpoint: VerifierSettings,
        _body: &[u8],
    ) -> Result<Option<i64>, Refusal> {
        Ok(None)
    }

    /// What a request without a signature is taken for. With `None`, it is refused.
    fn read_unsigned(&self, _endpoint: VerifierSettings, _body: &[u8]) -> Option<UnsignedRequest> {
        None
    }

    /// The reply to a verified request that asks for one, and holds no event.
    fn handshake_reply(
        &self,
        _endpoint: VerifierSettings,
        _key: &Key,
        _body: &[u8],
    ) -> Option<HandshakeReply> {
        None
    }

    /// The events in a verified request; at least one.
    fn envelopes(&self, request: &VerifiedRequest) -> Vec<Envelope>;

    /// The mode that an unsigned part of a request claims. It can stop a booking, but never cause
    /// one.
    fn marked_mode(&self, _headers: &Headers, _body: &[u8]) -> Option<Mode> {
        None
    }
}

/// The settings of an endpoint that a [`Verifier`] may depend on.
#[derive(Clone, Copy)]
pub struct VerifierSettings<'a> {
    pub mode: Mode,
    /// The URL as it is registered with a provider that signs it.
    pub public_url: Option<&'a str>,
    /// The provider's ID of the endpoint, where that is signed.
    pub webhook_id: Option<&'a str>,
    pub on_unsigned: OnUnsigned,
    /// How the sender signs, for the provider `hmac`.
    pub hmac: Option<&'a Scheme>,
    pub capture: Option<Capture>,
    /// Every request must carry the endpoint's password.
    pub basic_auth: bool,
    /// The endpoint has a key to the provider's API.
    pub has_api: bool,
}

/// What becomes of a request without a signature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnUnsigned {
    #[default]
    Refuse,
    Hint,
}

/// Why an endpoint cannot work as it is configured.
pub struct SettingProblem {
    /// The setting that is at fault. `None` blames the endpoint as a whole.
    pub setting: Option<&'static str>,
    /// Goes on from the name of the setting or endpoint, and says what to do.
    pub problem: &'static str,
}

impl SettingProblem {
    pub(super) fn of_endpoint(problem: &'static str) -> Self {
        Self {
            setting: None,
            problem,
        }
    }

    pub(super) fn of_setting(setting: &'static str, problem: &'static str) -> Self {
        Self {
            setting: Some(setting),
            problem,
        }
    }
}

/// A request that has been verified, with only the headers that are stored.
pub struct VerifiedRequest<'a> {
    pub endpoint: VerifierSettings<'a>,
    pub headers: &'a Headers,
    pub body: &'a [u8],
}

/// A request without a signature that is not refused. It is never stored as an event.
pub enum UnsignedRequest {
    /// The sender only checks that the URL answers.
    Ping,
    Hint(Hint),
}

/// Unsigned word of a payment. It may prompt a look-up, and nothing else.
pub struct Hint {
    pub target: LookupTarget,
    /// The money that it claims has moved.
    pub movement: Option<Movement>,
}

/// The reply to a handshake.
#[derive(Debug, PartialEq)]
pub enum HandshakeReply {
    /// A success, with this JSON as its body.
    Answer(String),
    /// No success, since that would grant something. The text tells the operator what to change.
    Decline(&'static str),
}
