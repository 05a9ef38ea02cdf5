//! A sender that signs a time, but not the event's ID.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};

use super::{App, SECRET};

pub const CASHFREE: &str =
    "endpoints.india = { provider = 'cashfree', secrets = [{ env = 'TEST_SECRET' }] }";

impl App {
    pub async fn post_as_cashfree(&self, id: &str, millis: i64, body: &str) -> u16 {
        let mac = Hmac::<sha2::Sha256>::new_from_slice(SECRET.as_bytes()).unwrap();
        let signature = mac
            .chain_update(format!("{millis}{body}"))
            .finalize()
            .into_bytes();
        let request = self
            .http
            .post(self.url("india"))
            .header("x-idempotency-key", id)
            .header("x-webhook-timestamp", millis)
            .header("x-webhook-signature", BASE64_STANDARD.encode(signature));
        request
            .body(body.to_owned())
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    }
}
