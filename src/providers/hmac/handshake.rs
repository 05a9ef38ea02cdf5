//! The requests by which senders check a URL before they use it.

use serde_json::{Value, json};

use crate::providers::hmac_scheme::Handshake;
use crate::providers::json::Object;
use crate::providers::key::Key;
use crate::providers::mac::hmac_sha256;

/// WooCommerce does not sign its ping, which is a form such as `webhook_id=7`.
pub fn is_unsigned_ping(handshake: Handshake, body: &[u8]) -> bool {
    if handshake != Handshake::WooCommerce {
        return false;
    }
    let Some(webhook_id) = body.strip_prefix(b"webhook_id=") else {
        return false;
    };
    webhook_id.iter().all(u8::is_ascii_digit)
}

/// The answer that the sender expects, if this request is its check. The body must be verified:
/// Zoom's answer would otherwise sign any text that a caller chose.
pub fn answer(handshake: Handshake, key: &Key, body: &[u8]) -> Option<Value> {
    let request = Object::parse(body).ok()?;
    match handshake {
        Handshake::Slack => slack_answer(&request),
        Handshake::Zoom => zoom_answer(&request, key),
        Handshake::WooCommerce => None,
    }
}

fn slack_answer(request: &Object) -> Option<Value> {
    if !request.get("type").is("url_verification") {
        return None;
    }
    let challenge = request.get("challenge").text().ok()?;
    Some(json!({ "challenge": challenge }))
}

fn zoom_answer(request: &Object, key: &Key) -> Option<Value> {
    if !request.get("event").is("endpoint.url_validation") {
        return None;
    }
    let token = request
        .at("/payload/plainToken", |token| token.text())
        .ok()?;
    let proof = hex::encode(hmac_sha256(key.bytes(), &[token.as_bytes()]));
    Some(json!({ "plainToken": token, "encryptedToken": proof }))
}
