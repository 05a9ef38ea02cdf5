//! Signs and posts one message by the Standard Webhooks method.

use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::HttpAnswer;
use crate::config::{Destination, decode_signing_secret};
use crate::domain::delivery::DeliveryAttempt;
use crate::domain::message::Outgoing;
use crate::domain::secret::Secret;

/// This much of the destination's answer is kept with the attempt.
const MAX_ANSWER_BYTES: usize = 1024;

/// Makes one attempt to deliver a message. It is signed with every secret, so that the receiver can
/// hold either during a rotation.
pub async fn post(
    destination: &Destination,
    secrets: &[Secret],
    message: &Outgoing,
) -> DeliveryAttempt {
    let sent_at = chrono::Utc::now();
    let began = Instant::now();

    let sent = sign_and_send(destination, secrets, message).await;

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
    message: &Outgoing,
) -> Result<HttpAnswer, String> {
    let proxy = destination.proxy.as_ref().map(|proxy| &proxy.0);
    let request = super::client_through(proxy)?
        .post(destination.url.0.clone())
        .timeout(destination.timeout);
    super::send(signed(request, secrets, message)?, MAX_ANSWER_BYTES).await
}

/// The request with the message as its body, and the headers that go with that.
pub fn signed(
    mut request: reqwest::RequestBuilder,
    secrets: &[Secret],
    message: &Outgoing,
) -> Result<reqwest::RequestBuilder, String> {
    let timestamp = chrono::Utc::now().timestamp();
    let body = message.body();
    let signatures: Vec<String> = secrets
        .iter()
        .filter_map(|secret| decode_signing_secret(secret.expose()).ok())
        .map(|key| sign(&key, &message.id, timestamp, &body))
        .collect();
    if signatures.is_empty() {
        return Err("every key of the destination has passed its end date".to_owned());
    }

    if let Some(original_id) = &message.replay_of {
        request = request.header("hookledger-replay", original_id);
    }
    Ok(request
        .header("content-type", "application/json")
        .header("webhook-id", &message.id)
        .header("webhook-timestamp", timestamp)
        .header("webhook-signature", signatures.join(" "))
        .body(body))
}

fn sign(key: &[u8], id: &str, timestamp: i64, body: &[u8]) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.update(format!("{id}.{timestamp}.").as_bytes());
    mac.update(body);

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
