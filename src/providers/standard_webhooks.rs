//! Any sender that follows Standard Webhooks: HMAC-SHA256 or Ed25519 over
//! `{id}.{timestamp}.{body}`.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::signature::{ED25519, ED25519_PUBLIC_KEY_LEN, UnparsedPublicKey};

use super::content_hash::{VolatileFields, content_hash};
use super::envelope::UNNAMED_EVENT_TYPE;
use super::json::{Object, is_usable_id};
use super::key::Key;
use super::mac::{any_equals, base64_hmac, decode_key};
use super::signature::{Refusal, RequestSignature, WebhookRequest};
use super::verifier::{Verifier, VerifierSettings};
use super::{Envelope, Profile, Provider, VerifiedRequest};

const ID_HEADER: &str = "webhook-id";
const TIME_HEADER: &str = "webhook-timestamp";
const SIGNATURE_HEADER: &str = "webhook-signature";
/// Each Ed25519 check reads the whole body, and a rotation needs only two.
const MOST_ED25519_SIGNATURES: usize = 4;

pub struct StandardWebhooks;

impl Provider for StandardWebhooks {
    fn name(&self) -> &str {
        "standard-webhooks"
    }

    fn profile(&self) -> Profile {
        Profile {
            is_booked: false,
            ..Profile::USUAL
        }
    }

    fn verifier(&self) -> &dyn Verifier {
        self
    }
}

impl Verifier for StandardWebhooks {
    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        if DecodedKey::of(secret).is_none() {
            return Err(
                "is neither whsec_ and a secret in base64, nor whpk_ and an Ed25519 public key",
            );
        }
        Ok(())
    }

    fn read_signature<'a>(
        &self,
        _: VerifierSettings,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        let signatures = request.header(SIGNATURE_HEADER)?;
        let id = request.header(ID_HEADER)?;
        let time = request.header(TIME_HEADER)?;
        let signed_at = time
            .parse()
            .map_err(|_| Refusal::malformed(TIME_HEADER, "is not a Unix time"))?;

        let signed_parts = [id.as_bytes(), b".", time.as_bytes(), b".", request.body];
        let matches = move |key: &Key| {
            DecodedKey::of(key.secret.expose())
                .is_some_and(|decoded| decoded.gives_any(signatures, &signed_parts))
        };
        let headers = request.copy_headers(&[ID_HEADER, TIME_HEADER, SIGNATURE_HEADER]);
        Ok(RequestSignature::new(Some(signed_at), headers, matches))
    }

    fn envelopes(&self, request: &VerifiedRequest) -> Vec<Envelope> {
        let body = request.body;
        let Some(id) = request.headers.get(ID_HEADER).filter(|id| is_usable_id(id)) else {
            return vec![Envelope::unreadable(body)];
        };

        // The body need not be JSON.
        let (event, data) = Object::parse_with_inner(body, &["data"]).ok().unzip();
        let named_type = event.as_ref().and_then(|event| event.get("type").id().ok());
        let event_type = named_type.unwrap_or_else(|| UNNAMED_EVENT_TYPE.to_owned());
        let occurred_at = event.and_then(|event| event.get("timestamp").time());
        // The standard prescribes no place for it, but its examples and many senders have it here.
        let object_id = data.flatten().and_then(|data| data.get("id").scalar().ok());

        let hash = content_hash(body, &VolatileFields::NONE);
        vec![Envelope {
            occurred_at,
            object_id,
            ..Envelope::new(id.clone(), Some(event_type), hash)
        }]
    }
}

/// The key decides the method, so a public key can never serve as an HMAC secret.
enum DecodedKey {
    Hmac(Vec<u8>),
    Ed25519(Vec<u8>),
}

impl DecodedKey {
    fn of(secret: &str) -> Option<Self> {
        if let Some(encoded) = secret.strip_prefix("whpk_") {
            let public_key = decode_key(encoded)?;
            if public_key.len() != ED25519_PUBLIC_KEY_LEN {
                return None;
            }
            return Some(Self::Ed25519(public_key));
        }
        let encoded = secret.strip_prefix("whsec_").unwrap_or(secret);
        decode_key(encoded).map(Self::Hmac)
    }

    /// Whether one of the signatures in the header was made with this key.
    fn gives_any(&self, header: &str, signed_parts: &[&[u8]]) -> bool {
        match self {
            Self::Hmac(key) => {
                let candidates: Vec<&str> = signatures_labelled(header, "v1,").collect();
                any_equals(&candidates, &base64_hmac(key, signed_parts))
            }
            Self::Ed25519(key) => {
                let public_key = UnparsedPublicKey::new(&ED25519, key);
                let signed_text = signed_parts.concat();
                signatures_labelled(header, "v1a,")
                    .take(MOST_ED25519_SIGNATURES)
                    .filter_map(|text| BASE64_STANDARD.decode(text).ok())
                    .any(|signature| public_key.verify(&signed_text, &signature).is_ok())
            }
        }
    }
}

/// The header is a list such as `v1,<base64> v1a,<base64>`.
fn signatures_labelled<'a>(header: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    header
        .split(' ')
        .filter_map(move |entry| entry.strip_prefix(label))
}
