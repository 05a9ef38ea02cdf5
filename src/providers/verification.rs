//! The checks that every request passes, on the bytes as received, before anything reads them.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

use super::endpoint::Endpoint;
use super::envelope::{Envelope, Headers};
use super::key::Key;
use super::mac::any_equals;
pub use super::mac::hmac_sha256;
use super::signature::RequestSignature;
pub use super::signature::{Refusal, WebhookRequest};
use super::verifier::HandshakeReply;
use crate::domain::Timestamp;
use crate::domain::secret::Secret;

/// What an endpoint checks its requests against.
#[derive(Clone, Default)]
pub struct Credentials {
    pub keys: Vec<Key>,
    /// As `user:password`.
    pub basic_auth: Option<Secret>,
}

/// Checks a request's password, signature and signing time, and only then finds its events.
pub fn verify(
    endpoint: &Endpoint,
    credentials: &Credentials,
    request: &WebhookRequest,
    now: Timestamp,
) -> Result<VerifiedBody, Refusal> {
    if let Some(expected) = &credentials.basic_auth
        && !has_basic_auth(request, expected)
    {
        return Err(Refusal::BasicAuth);
    }

    let verifier = endpoint.provider.verifier();
    let settings = endpoint.verifier_settings();
    let signature = verifier.read_signature(settings, request)?;
    let key = signing_key(&signature, &credentials.keys, now)?;

    // After the signature, so that only an authentic time is ever reported.
    let time_in_body = verifier.signing_time_in_body(settings, request.body)?;
    let signed_at = signature.signed_at.or(time_in_body);
    if let Some(signed_at) = signed_at
        && let Some(tolerance) = endpoint.tolerance
    {
        check_signing_time(signed_at, now, tolerance)?;
    }

    let reply = verifier.handshake_reply(settings, key, request.body);
    let events = match reply {
        Some(_) => Vec::new(),
        None => endpoint.envelopes(&signature.headers, request.body),
    };
    Ok(VerifiedBody {
        body: request.body.clone(),
        key_id: key.id.clone(),
        signed_at,
        headers: signature.headers,
        single_use: signature.single_use,
        fingerprint: signature.fingerprint,
        reply,
        events,
    })
}

fn has_basic_auth(request: &WebhookRequest, expected: &Secret) -> bool {
    let Ok(header) = request.header("authorization") else {
        return false;
    };
    let Some((scheme, given)) = header.split_once(' ') else {
        return false;
    };
    if !scheme.eq_ignore_ascii_case("basic") {
        return false;
    }
    let encoded = BASE64_STANDARD.encode(expected.expose());
    any_equals(&[given.trim()], encoded.as_bytes())
}

/// The valid key that gives the signature. Expired keys are tried only to explain a refusal.
fn signing_key<'k>(
    signature: &RequestSignature,
    keys: &'k [Key],
    now: Timestamp,
) -> Result<&'k Key, Refusal> {
    let mut valid_keys = keys.iter().filter(|key| key.is_valid_at(now));
    if let Some(key) = valid_keys.find(|key| (signature.matches)(key)) {
        return Ok(key);
    }

    let mut expired_keys = keys.iter().filter(|key| !key.is_valid_at(now));
    if let Some(key) = expired_keys.find(|key| (signature.matches)(key)) {
        return Err(Refusal::ExpiredKey(key.id.clone()));
    }

    match &signature.certificate_id {
        Some(id) => Err(Refusal::NoMatchingCertificate(id.clone())),
        None => Err(Refusal::NoMatch),
    }
}

fn check_signing_time(signed_at: i64, now: Timestamp, tolerance: Duration) -> Result<(), Refusal> {
    let skew = now.timestamp().abs_diff(signed_at);
    if skew <= tolerance.as_secs() {
        Ok(())
    } else if signed_at < now.timestamp() {
        Err(Refusal::Stale(skew))
    } else {
        Err(Refusal::Ahead(skew))
    }
}

/// An authentic request. Only [`verify`] can build this, and the inbox takes no other webhook.
pub struct VerifiedBody {
    body: Bytes,
    key_id: String,
    signed_at: Option<i64>,
    headers: Headers,
    single_use: Option<String>,
    fingerprint: Option<String>,
    reply: Option<HandshakeReply>,
    events: Vec<Envelope>,
}

impl VerifiedBody {
    pub fn body(&self) -> &Bytes {
        &self.body
    }

    /// The key that gave the signature.
    pub fn key_id(&self) -> &str {
        &self.key_id
    }

    /// In Unix seconds, where a time is signed.
    pub fn signed_at(&self) -> Option<i64> {
        self.signed_at
    }

    /// The headers that may be stored with the body.
    pub fn headers(&self) -> &Headers {
        &self.headers
    }

    /// See [`RequestSignature::single_use`].
    pub fn single_use(&self) -> Option<&str> {
        self.single_use.as_deref()
    }

    /// See [`RequestSignature::fingerprint`].
    pub fn fingerprint(&self) -> Option<&str> {
        self.fingerprint.as_deref()
    }

    /// If there is a reply, the request is a handshake and holds no events.
    pub fn reply(&self) -> Option<&HandshakeReply> {
        self.reply.as_ref()
    }

    pub fn events(&self) -> &[Envelope] {
        &self.events
    }
}
