//! Any sender that follows Standard Webhooks: HMAC-SHA256 or Ed25519 over `{id}.{timestamp}.{body}`.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use ring::signature::{ED25519, ED25519_PUBLIC_KEY_LEN, UnparsedPublicKey};

use super::content::{Volatile, content_hash};
use super::endpoint::Endpoint;
use super::json::{Object, is_usable_id};
use super::verification::{Delivery, Refusal, Signed, any_equals, base64_hmac};
use super::{Envelope, Profile, Provider, Received};

const HEADERS: [&str; 3] = ["webhook-id", "webhook-timestamp", "webhook-signature"];
/// Each Ed25519 check reads the whole body, and a rotation needs only two.
const MOST_ED25519_SIGNATURES: usize = 4;

pub struct StandardWebhooks;

/// The key decides the method, so a public key can never serve as an HMAC secret.
enum Method {
    Hmac(Vec<u8>),
    Ed25519(Vec<u8>),
}

/// Base64 with or without its padding.
pub(super) fn decode_key(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD_NO_PAD
        .decode(text.trim_end_matches('='))
        .ok()
        .filter(|key| !key.is_empty())
}

fn method(secret: &str) -> Option<Method> {
    match secret.strip_prefix("whpk_") {
        Some(key) => decode_key(key)
            .filter(|key| key.len() == ED25519_PUBLIC_KEY_LEN)
            .map(Method::Ed25519),
        None => decode_key(secret.strip_prefix("whsec_").unwrap_or(secret)).map(Method::Hmac),
    }
}

impl Provider for StandardWebhooks {
    fn name(&self) -> &str {
        "standard-webhooks"
    }

    fn profile(&self) -> Profile {
        Profile {
            books: false,
            ..Profile::USUAL
        }
    }

    fn check_secret(&self, _: &Endpoint, secret: &str) -> Result<(), &'static str> {
        method(secret)
            .map(drop)
            .ok_or("is neither whsec_ and a secret in base64, nor whpk_ and an Ed25519 public key")
    }

    fn signature<'a>(&self, _: &Endpoint, delivery: &Delivery<'a>) -> Result<Signed<'a>, Refusal> {
        let [id, time, signatures] = HEADERS.map(|name| delivery.header(name));
        let (signatures, id, time, body) = (signatures?, id?, time?, delivery.body);
        let at = time
            .parse()
            .map_err(|_| Refusal::malformed(HEADERS[1], "is not a Unix time"))?;
        let labelled = move |label| {
            signatures
                .split(' ')
                .filter_map(move |entry| entry.strip_prefix(label))
        };
        let signed = [id.as_bytes(), b".", time.as_bytes(), b".", body];
        Ok(Signed::new(
            Some(at),
            delivery.keep(&HEADERS),
            move |key| match method(key.secret.expose()) {
                Some(Method::Hmac(key)) => any_equals(
                    &labelled("v1,").collect::<Vec<_>>(),
                    &base64_hmac(&key, &signed),
                ),
                Some(Method::Ed25519(key)) => {
                    let (key, signed) = (UnparsedPublicKey::new(&ED25519, key), signed.concat());
                    let mut candidates = labelled("v1a,")
                        .take(MOST_ED25519_SIGNATURES)
                        .filter_map(|text| BASE64_STANDARD.decode(text).ok());
                    candidates.any(|signature| key.verify(&signed, &signature).is_ok())
                }
                None => false,
            },
        ))
    }

    fn envelopes(&self, &Received { headers, body, .. }: &Received) -> Vec<Envelope> {
        let Some(id) = headers.get(HEADERS[0]).filter(|id| is_usable_id(id)) else {
            return vec![Envelope::unreadable(body)];
        };
        // The body need not be JSON.
        let event = Object::parse(body).ok();
        let event_type = event.as_ref().and_then(|event| event.get("type").id().ok());
        let event_type = event_type.unwrap_or_else(|| "event".to_owned());
        vec![Envelope {
            occurred_at: event.and_then(|event| event.get("timestamp").time()),
            ..Envelope::new(
                id.clone(),
                Some(event_type),
                content_hash(body, &Volatile::NONE),
            )
        }]
    }
}
