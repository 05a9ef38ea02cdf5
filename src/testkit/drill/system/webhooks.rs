//! Signs webhooks and sends them to the service, as a provider does.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard};

use anyhow::Result;
use bytes::Bytes;
use reqwest::Method;

use super::config::SECRET;
use super::http::{self, Answer};
use crate::testkit::drill::wait::wait_until;
use crate::testkit::provider::stripe::{self, Event, SIGNATURE_HEADER};

/// `post` methods send once. `deliver` methods send again until the answer is 200.
pub struct WebhookSender {
    service_port: u16,
    acknowledged: Mutex<HashSet<String>>,
}

impl WebhookSender {
    pub fn new(service_port: u16) -> Self {
        Self {
            service_port,
            acknowledged: Mutex::default(),
        }
    }

    /// The IDs of the events for which [`Self::post`] or [`Self::deliver`] got a 200.
    pub fn acknowledged(&self) -> MutexGuard<'_, HashSet<String>> {
        self.acknowledged.lock().expect("not poisoned")
    }

    /// Posts an event to the endpoint `shop`, and notes whether it was acknowledged.
    pub async fn post(&self, event: &Event) -> Answer {
        let answer = self.post_to("shop", &event.body).await;
        if answer == Answer::OK {
            self.acknowledged().insert(event.id.clone());
        }
        answer
    }

    /// Posts any body with a valid signature.
    pub async fn post_to(&self, endpoint: &str, body: &Bytes) -> Answer {
        self.post_with_signature(endpoint, body, sign(SECRET, body))
            .await
    }

    pub async fn post_with_signature(
        &self,
        endpoint: &str,
        body: &Bytes,
        signature: String,
    ) -> Answer {
        let path = format!("/webhooks/{endpoint}");
        let Ok(request) = http::request(Method::POST, self.service_port, &path) else {
            return Answer::Missing;
        };
        let signed = request
            .header(SIGNATURE_HEADER, signature)
            .body(body.clone());
        let Ok(response) = signed.send().await else {
            return Answer::Missing;
        };

        let status = response.status().as_u16();
        // Read to the end, so that the connection can be used again.
        _ = response.bytes().await;
        Answer::Status(status)
    }

    /// Posts an event to the endpoint `shop` until it is acknowledged.
    pub async fn deliver(&self, event: &Event) -> Result<()> {
        wait_until("a 200", async || Ok(self.post(event).await == Answer::OK)).await
    }

    /// Posts any body until it is acknowledged.
    pub async fn deliver_to(&self, endpoint: &str, body: &Bytes) -> Result<()> {
        wait_until("a 200", async || {
            Ok(self.post_to(endpoint, body).await == Answer::OK)
        })
        .await
    }
}

/// The signature header for a body that is sent now.
pub fn sign(secret: &str, body: &[u8]) -> String {
    sign_with_clock_skew(secret, 0, body)
}

/// The signature header of a sender whose clock is ahead, or with a negative number behind.
pub fn sign_with_clock_skew(secret: &str, seconds_ahead: i64, body: &[u8]) -> String {
    let signed_at = chrono::Utc::now().timestamp() + seconds_ahead;
    stripe::sign(secret, signed_at, body)
}
