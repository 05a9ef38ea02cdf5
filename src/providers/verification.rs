//! The checks that every delivery passes, on the bytes as received, before anything reads them.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::endpoint::{Endpoint, Key};
use super::envelope::Headers;
use super::{Envelope, Received, Reply};
use crate::domain::Timestamp;
use crate::domain::refused::Refused;
use crate::domain::secret::Secret;

pub struct Delivery<'a> {
    pub headers: &'a HeaderMap,
    pub body: &'a Bytes,
}

impl<'a> Delivery<'a> {
    pub(super) fn header(&self, name: &str) -> Result<&'a str, Refusal> {
        let value = self
            .headers
            .get(name)
            .ok_or_else(|| Refusal::NoHeader(name.to_owned()))?;
        value
            .to_str()
            .map_err(|_| Refusal::malformed(name, "is not ASCII"))
    }

    /// Those of these headers that it has.
    pub(super) fn keep(&self, names: &[&str]) -> Headers {
        names
            .iter()
            .filter_map(|name| {
                Some((
                    name.to_ascii_lowercase(),
                    self.header(name).ok()?.to_owned(),
                ))
            })
            .collect()
    }
}

/// A signature as its provider read it from a delivery.
pub struct Signed<'a> {
    /// The signing time in Unix seconds, where the signature covers one.
    pub at: Option<i64>,
    /// The headers that may be stored with the body.
    pub headers: Headers,
    /// Where the signature would also fit a forged body: its ID, which is then good for one body only.
    pub single_use: Option<String>,
    /// Where a time is signed and the event's ID is not: all that is signed, by which a replay is known.
    pub fingerprint: Option<String>,
    /// The certificate that the request says it was signed with. It is only ever shown, to explain a refusal.
    pub certificate_id: Option<String>,
    pub matches: Box<dyn Fn(&Key) -> bool + 'a>,
}

impl<'a> Signed<'a> {
    pub(super) fn new(
        at: Option<i64>,
        headers: Headers,
        matches: impl Fn(&Key) -> bool + 'a,
    ) -> Self {
        Self {
            at,
            headers,
            single_use: None,
            fingerprint: None,
            certificate_id: None,
            matches: Box::new(matches),
        }
    }
}

/// Why a delivery was refused. This goes to logs, never to the sender.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("the {0} header is missing")]
    NoHeader(String),
    #[error("{0}")]
    Malformed(String),
    #[error("the Authorization header is missing, or does not hold the endpoint's basic_auth")]
    BasicAuth,
    #[error(
        "no configured key gives this signature: the secret is wrong, or the body was altered on the way"
    )]
    NoMatch,
    #[error(
        "no configured certificate gives this signature, and the request names {0}: that certificate is not \
         in `secrets`, `webhook_id` is wrong, or the body was altered on the way"
    )]
    NoMatchingCertificate(String),
    #[error("it was signed with {0}, whose end date has passed")]
    ExpiredKey(String),
    #[error("the signature is right, but was made {0} s ago: it is a replay, or a clock is wrong")]
    Stale(u64),
    #[error("the signature is right, but is dated {0} s ahead: a clock is wrong")]
    Ahead(u64),
}

impl Refusal {
    pub(super) fn malformed(header: &str, problem: &str) -> Self {
        Self::Malformed(format!("the {header} header {problem}"))
    }

    /// Whether no configured key gives the signature.
    pub fn is_no_match(&self) -> bool {
        self.cause() == Refused::NoMatch
    }

    pub fn cause(&self) -> Refused {
        match self {
            Self::NoHeader(_) => Refused::NoHeader,
            Self::Malformed(_) => Refused::Malformed,
            Self::BasicAuth => Refused::BasicAuth,
            Self::NoMatch | Self::NoMatchingCertificate(_) => Refused::NoMatch,
            Self::ExpiredKey(_) => Refused::ExpiredKey,
            Self::Stale(_) => Refused::Stale,
            Self::Ahead(_) => Refused::Ahead,
        }
    }
}

/// Only [`verify`] can build this, and the inbox takes no other webhook.
pub struct VerifiedBody {
    body: Bytes,
    key_id: String,
    signed_at: Option<i64>,
    headers: Headers,
    single_use: Option<String>,
    fingerprint: Option<String>,
    reply: Option<Reply>,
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

    pub fn headers(&self) -> &Headers {
        &self.headers
    }

    pub fn single_use(&self) -> Option<&str> {
        self.single_use.as_deref()
    }

    pub fn fingerprint(&self) -> Option<&str> {
        self.fingerprint.as_deref()
    }

    /// If there is one, the request is a question and holds no events.
    pub fn reply(&self) -> Option<&Reply> {
        self.reply.as_ref()
    }

    pub fn events(&self) -> &[Envelope] {
        &self.events
    }
}

/// What an endpoint checks its deliveries against.
#[derive(Clone, Default)]
pub struct Credentials {
    pub keys: Vec<Key>,
    /// As `user:password`.
    pub basic_auth: Option<Secret>,
}

pub fn verify(
    endpoint: &Endpoint,
    credentials: &Credentials,
    delivery: &Delivery,
    now: Timestamp,
) -> Result<VerifiedBody, Refusal> {
    let (provider, body) = (endpoint.provider, delivery.body);
    if credentials
        .basic_auth
        .as_ref()
        .is_some_and(|expected| !has_basic_auth(delivery, expected))
    {
        return Err(Refusal::BasicAuth);
    }
    let Signed {
        at,
        headers,
        single_use,
        fingerprint,
        certificate_id,
        matches,
    } = provider.signature(endpoint, delivery)?;
    let matching = |valid| {
        credentials
            .keys
            .iter()
            .find(|key| key.is_valid_at(now) == valid && matches(key))
    };
    let Some(key) = matching(true) else {
        return Err(match (matching(false), certificate_id) {
            (Some(expired), _) => Refusal::ExpiredKey(expired.id.clone()),
            (None, Some(id)) => Refusal::NoMatchingCertificate(id),
            (None, None) => Refusal::NoMatch,
        });
    };
    // After the signature, so that only an authentic time is ever reported.
    let signed_at = at.or(provider.time_in_body(endpoint, body)?);
    if let Some((signed_at, tolerance)) = signed_at.zip(endpoint.tolerance) {
        let skew = now.timestamp().abs_diff(signed_at);
        if skew > tolerance.as_secs() {
            return Err(if signed_at < now.timestamp() {
                Refusal::Stale(skew)
            } else {
                Refusal::Ahead(skew)
            });
        }
    }
    let reply = provider.question(endpoint, key, body);
    let events = match reply {
        Some(_) => Vec::new(),
        None => provider.envelopes(&Received {
            endpoint,
            headers: &headers,
            body,
        }),
    };
    Ok(VerifiedBody {
        body: body.clone(),
        key_id: key.id.clone(),
        signed_at,
        headers,
        single_use,
        fingerprint,
        reply,
        events,
    })
}

fn has_basic_auth(delivery: &Delivery, expected: &Secret) -> bool {
    let given = delivery
        .header("authorization")
        .ok()
        .and_then(|header| header.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
    given.is_some_and(|(_, text)| {
        any_equals(
            &[text.trim()],
            BASE64_STANDARD.encode(expected.expose()).as_bytes(),
        )
    })
}

pub(super) fn mac<M: Mac + KeyInit>(key: &[u8], parts: &[&[u8]]) -> hmac::digest::Output<M> {
    let mac = M::new_from_slice(key).expect("HMAC takes a key of any length");
    parts
        .iter()
        .fold(mac, |mac, part| mac.chain_update(part))
        .finalize()
        .into_bytes()
}

pub fn hmac_sha256(key: &[u8], parts: &[&[u8]]) -> [u8; 32] {
    mac::<Hmac<Sha256>>(key, parts).into()
}

pub(super) fn base64_hmac(key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
    BASE64_STANDARD.encode(hmac_sha256(key, parts)).into()
}

pub(super) fn hex_hmac(key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
    hex::encode(hmac_sha256(key, parts)).into()
}

/// Compares in constant time.
pub(super) fn any_equals<T: AsRef<[u8]>>(candidates: &[T], expected: &[u8]) -> bool {
    candidates
        .iter()
        .any(|candidate| candidate.as_ref().ct_eq(expected).into())
}
