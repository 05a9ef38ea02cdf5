//! The checks that every delivery passes, on the bytes as received, before anything reads them.

use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::Envelope;
use super::endpoint::{Endpoint, Key};
use crate::domain::Timestamp;

pub struct Delivery<'a> {
    pub headers: &'a HeaderMap,
    pub body: &'a Bytes,
}

/// A signature as its provider read it from a delivery.
pub struct Signed<'a> {
    /// The signing time in Unix seconds, where the signature covers one.
    pub at: Option<i64>,
    /// The headers that may be stored with the body.
    pub headers: Vec<(&'static str, String)>,
    pub matches: Box<dyn Fn(&Key) -> bool + 'a>,
}

/// Why a delivery was refused. This goes to logs, never to the sender.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the {0} header is missing")]
    NoHeader(&'static str),
    #[error("the signature header {0}")]
    Malformed(&'static str),
    #[error(
        "no configured key gives this signature: the secret is wrong, or the body was altered on the way"
    )]
    NoMatch,
    #[error("it was signed with {0}, whose end date has passed")]
    ExpiredKey(String),
    #[error("the signature is right, but was made {0} s ago: it is a replay, or a clock is wrong")]
    Stale(u64),
    #[error("the signature is right, but is dated {0} s ahead: a clock is wrong")]
    Ahead(u64),
}

impl Refusal {
    pub fn cause(&self) -> &'static str {
        match self {
            Self::NoHeader(_) => "no_header",
            Self::Malformed(_) => "malformed",
            Self::NoMatch => "no_match",
            Self::ExpiredKey(_) => "expired_key",
            Self::Stale(_) => "stale",
            Self::Ahead(_) => "ahead",
        }
    }
}

/// Only [`verify`] can build this, and the inbox takes no other webhook.
pub struct VerifiedBody {
    body: Bytes,
    key_id: String,
    signed_at: Option<i64>,
    headers: Vec<(&'static str, String)>,
    events: Vec<Envelope>,
}

impl VerifiedBody {
    pub fn body(&self) -> &Bytes {
        &self.body
    }

    pub fn key_id(&self) -> &str {
        &self.key_id
    }

    pub fn signed_at(&self) -> Option<i64> {
        self.signed_at
    }

    pub fn headers(&self) -> &[(&'static str, String)] {
        &self.headers
    }

    pub fn events(&self) -> &[Envelope] {
        &self.events
    }
}

pub fn verify(
    endpoint: &Endpoint,
    keys: &[Key],
    delivery: &Delivery,
    now: Timestamp,
) -> Result<VerifiedBody, Refusal> {
    let signed = endpoint.provider.signature(delivery)?;
    let matching = |valid| keys.iter().find(|key| key.is_valid_at(now) == valid && (signed.matches)(key));
    let Some(key) = matching(true) else {
        return Err(matching(false).map_or(Refusal::NoMatch, |key| Refusal::ExpiredKey(key.id.clone())));
    };
    // After the signature, so that only an authentic time is ever reported.
    if let Some(signed_at) = signed.at {
        let skew = now.timestamp().abs_diff(signed_at);
        if skew > endpoint.tolerance.as_secs() {
            return Err(if signed_at < now.timestamp() {
                Refusal::Stale(skew)
            } else {
                Refusal::Ahead(skew)
            });
        }
    }
    Ok(VerifiedBody {
        body: delivery.body.clone(),
        key_id: key.id.clone(),
        signed_at: signed.at,
        headers: signed.headers,
        events: endpoint.provider.envelopes(delivery.body),
    })
}

pub fn hmac_sha256(key: &[u8], parts: &[&[u8]]) -> [u8; 32] {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    parts.iter().for_each(|part| mac.update(part));
    mac.finalize().into_bytes().into()
}

/// Compares in constant time.
pub(super) fn any_equals<T: AsRef<[u8]>>(candidates: &[T], expected: &[u8]) -> bool {
    candidates.iter().any(|candidate| candidate.as_ref().ct_eq(expected).into())
}
