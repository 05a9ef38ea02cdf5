//! Signs one message by the Standard Webhooks method.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::RequestBuilder;
use sha2::Sha256;

use crate::config::decode_signing_secret;
use crate::domain::message::Outgoing;
use crate::domain::sample;
use crate::providers::endpoint::Key;

/// All that a signature covers.
struct SignedContent<'a> {
    id: &'a str,
    timestamp: i64,
    body: Vec<u8>,
}

/// Gives the request the message as its body. It is signed with every key that is still valid, so
/// that the receiver can hold either during a rotation.
pub fn signed(
    request: RequestBuilder,
    keys: &[Key],
    message: &Outgoing,
) -> Result<RequestBuilder, String> {
    let now = chrono::Utc::now();
    let content = SignedContent {
        id: &message.id,
        timestamp: now.timestamp(),
        body: message.body(),
    };

    let signatures: Vec<String> = keys
        .iter()
        .filter(|key| key.is_valid_at(now))
        .filter_map(|key| decode_signing_secret(key.secret.expose()).ok())
        .map(|key| sign(&key, &content))
        .collect();
    if signatures.is_empty() {
        return Err("every key of the destination has passed its end date".to_owned());
    }

    let mut request = request
        .header("content-type", "application/json")
        .header("webhook-id", content.id)
        .header("webhook-timestamp", content.timestamp)
        .header("webhook-signature", signatures.join(" "));
    if let Some(original_id) = &message.replay_of {
        request = request.header("hookledger-replay", original_id);
    }
    if sample::imitated_type(&message.kind).is_some() {
        request = request.header("hookledger-sample", "true");
    }
    Ok(request.body(content.body))
}

fn sign(key: &[u8], content: &SignedContent) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.update(format!("{}.{}.", content.id, content.timestamp).as_bytes());
    mac.update(&content.body);

    let signature = STANDARD.encode(mac.finalize().into_bytes());
    format!("v1,{signature}")
}
