//! Any sender that follows Standard Webhooks: HMAC-SHA256 or Ed25519 over `{id}.{timestamp}.{body}`.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::signature::{ED25519, ED25519_PUBLIC_KEY_LEN, UnparsedPublicKey};

use super::content::{VolatileFields, content_hash};
use super::json::{Object, is_usable_id};
use super::mac::{any_equals, base64_hmac, decode_key};
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::verifier::{Verifier, VerifierSettings};
use super::{Envelope, Profile, Provider, VerifiedRequest};

const HEADERS: [&str; 3] = ["webhook-id", "webhook-timestamp", "webhook-signature"];
/// Each Ed25519 check reads the whole body, and a rotation needs only two.
const MOST_ED25519_SIGNATURES: usize = 4;

pub struct StandardWebhooks;

/// The key decides the method, so a public key can never serve as an HMAC secret.
enum Method {
    Hmac(Vec<u8>),
    Ed25519(Vec<u8>),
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

    fn verifier(&self) -> &dyn Verifier {
        self
    }
}

impl Verifier for StandardWebhooks {
    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        method(secret)
            .map(drop)
            .ok_or("is neither whsec_ and a secret in base64, nor whpk_ and an Ed25519 public key")
    }

    fn read_signature<'a>(
        &self,
        _: VerifierSettings,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let [id, time, signatures] = HEADERS.map(|name| request.header(name));
        let (signatures, id, time, body) = (signatures?, id?, time?, request.body);
        let at = time
            .parse()
            .map_err(|_| Refusal::malformed(HEADERS[1], "is not a Unix time"))?;
        let labelled = move |label| {
            signatures
                .split(' ')
                .filter_map(move |entry| entry.strip_prefix(label))
        };
        let signed = [id.as_bytes(), b".", time.as_bytes(), b".", body];
        Ok(RequestSignature::new(
            Some(at),
            request.copy_headers(&HEADERS),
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

    fn envelopes(&self, &VerifiedRequest { headers, body, .. }: &VerifiedRequest) -> Vec<Envelope> {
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
                content_hash(body, &VolatileFields::NONE),
            )
        }]
    }
}
