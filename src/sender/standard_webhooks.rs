//! Signs and posts one message by the Standard Webhooks method.

use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::config::Destination;
use crate::domain::delivery::Attempt;
use crate::domain::secret::Secret;

const ANSWER_KEPT: usize = 1024;
const SHORTEST_KEY: usize = 16;

pub struct SigningKey(Hmac<Sha256>);

impl SigningKey {
    pub fn new(secret: &str) -> Result<Self, &'static str> {
        let encoded = secret
            .strip_prefix("whsec_")
            .unwrap_or(secret)
            .trim_end_matches('=');
        let key = STANDARD_NO_PAD
            .decode(encoded)
            .ok()
            .filter(|key| key.len() >= SHORTEST_KEY);
        let key = key.ok_or("is not whsec_ and at least 16 bytes in base64. Make one with: echo whsec_$(openssl rand -base64 32)")?;
        Ok(Self(
            Hmac::new_from_slice(&key).expect("HMAC takes a key of any length"),
        ))
    }

    fn sign(&self, id: &str, timestamp: i64, body: &[u8]) -> String {
        let mac = self
            .0
            .clone()
            .chain_update(format!("{id}.{timestamp}."))
            .chain_update(body);
        format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
    }
}

/// Signs with every secret, so that the receiver can hold either during a rotation.
pub async fn post(
    destination: &Destination,
    secrets: &[Secret],
    id: &str,
    body: Vec<u8>,
) -> Attempt {
    let (sent_at, began) = (chrono::Utc::now(), Instant::now());
    let keys = secrets
        .iter()
        .filter_map(|secret| SigningKey::new(secret.expose()).ok());
    let signatures: Vec<String> = keys
        .map(|key| key.sign(id, sent_at.timestamp(), &body))
        .collect();
    let send = async {
        if signatures.is_empty() {
            return Err("every key of the destination has passed its end date".to_owned());
        }
        let request = super::client_through(destination.proxy.as_ref().map(|proxy| &proxy.0))?
            .post(destination.url.0.clone())
            .timeout(destination.timeout)
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", sent_at.timestamp())
            .header("webhook-signature", signatures.join(" "));
        super::send(request.body(body), ANSWER_KEPT).await
    };
    let attempt = match send.await {
        Ok(answer) => Attempt {
            http_status: Some(answer.status.as_u16()),
            retry_after: answer.retry_after,
            answer: Some(String::from_utf8_lossy(&answer.body).replace('\0', "\u{fffd}"))
                .filter(|text| !text.is_empty()),
            error: (!answer.status.is_success()).then(|| format!("answered {}", answer.status)),
            ..Attempt::default()
        },
        Err(cause) => Attempt {
            error: Some(cause),
            ..Attempt::default()
        },
    };
    Attempt {
        sent_at,
        duration: began.elapsed(),
        ..attempt
    }
}
