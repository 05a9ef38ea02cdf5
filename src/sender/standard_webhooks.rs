//! Signs and posts one message by the Standard Webhooks method.

use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::HttpAnswer;
use crate::config::{Destination, decode_signing_secret};
use crate::domain::delivery::DeliveryAttempt;
use crate::domain::secret::Secret;

/// This much of the destination's answer is kept with the attempt.
const MAX_ANSWER_BYTES: usize = 1024;

/// All that a signature covers.
struct SignedContent<'a> {
    id: &'a str,
    timestamp: i64,
    body: Vec<u8>,
}

/// Makes one attempt to deliver a message. It is signed with every secret, so that the receiver can
/// hold either during a rotation.
pub async fn post(
    destination: &Destination,
    secrets: &[Secret],
    id: &str,
    body: Vec<u8>,
) -> DeliveryAttempt {
    let sent_at = chrono::Utc::now();
    let began = Instant::now();

    let content = SignedContent {
        id,
        timestamp: sent_at.timestamp(),
        body,
    };
    let sent = sign_and_send(destination, secrets, content).await;

    let mut attempt = DeliveryAttempt {
        sent_at,
        duration: began.elapsed(),
        ..DeliveryAttempt::default()
    };
    match sent {
        Ok(answer) => record_answer(&mut attempt, &answer),
        Err(cause) => attempt.error = Some(cause),
    }
    attempt
}

async fn sign_and_send(
    destination: &Destination,
    secrets: &[Secret],
    content: SignedContent<'_>,
) -> Result<HttpAnswer, String> {
    let signatures: Vec<String> = secrets
        .iter()
        .filter_map(|secret| decode_signing_secret(secret.expose()).ok())
        .map(|key| sign(&key, &content))
        .collect();
    if signatures.is_empty() {
        return Err("every key of the destination has passed its end date".to_owned());
    }

    let proxy = destination.proxy.as_ref().map(|proxy| &proxy.0);
    let request = super::client_through(proxy)?
        .post(destination.url.0.clone())
        .timeout(destination.timeout)
        .header("content-type", "application/json")
        .header("webhook-id", content.id)
        .header("webhook-timestamp", content.timestamp)
        .header("webhook-signature", signatures.join(" "))
        .body(content.body);
    super::send(request, MAX_ANSWER_BYTES).await
}

fn sign(key: &[u8], content: &SignedContent) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.update(format!("{}.{}.", content.id, content.timestamp).as_bytes());
    mac.update(&content.body);

    let signature = STANDARD.encode(mac.finalize().into_bytes());
    format!("v1,{signature}")
}

fn record_answer(attempt: &mut DeliveryAttempt, answer: &HttpAnswer) {
    attempt.http_status = Some(answer.status.as_u16());
    attempt.retry_after = answer.retry_after;

    if !answer.body.is_empty() {
        // Postgres cannot store a NUL in text.
        let text = String::from_utf8_lossy(&answer.body).replace('\0', "\u{fffd}");
        attempt.answer = Some(text);
    }
    if !answer.status.is_success() {
        attempt.error = Some(format!("answered {}", answer.status));
    }
}
