//! The requests by which senders check a URL before they use it.

use serde_json::{Value, json};

use crate::providers::hmac_scheme::Handshake;
use crate::providers::json::Object;
use crate::providers::key::Key;
use crate::providers::mac::hmac_sha256;

impl Handshake {
    /// WooCommerce does not sign its ping.
    pub fn is_ping(self, body: &[u8]) -> bool {
        let number = body.strip_prefix(b"webhook_id=");
        self == Self::WooCommerce
            && number.is_some_and(|number| number.iter().all(u8::is_ascii_digit))
    }

    /// Only for a verified body: Zoom's answer would otherwise sign any text that a caller chose.
    pub fn answer(self, key: &Key, body: &[u8]) -> Option<Value> {
        let request = Object::parse(body).ok()?;
        match self {
            Self::Slack if request.get("type").is("url_verification") => {
                Some(json!({ "challenge": request.get("challenge").text().ok()? }))
            }
            Self::Zoom if request.get("event").is("endpoint.url_validation") => {
                let token = request
                    .at("/payload/plainToken", |token| token.text())
                    .ok()?;
                let proof = hex::encode(hmac_sha256(key.bytes(), &[token.as_bytes()]));
                Some(json!({ "plainToken": token, "encryptedToken": proof }))
            }
            _ => None,
        }
    }
}
