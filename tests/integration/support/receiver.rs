//! A destination that keeps what it gets, and answers as the test says.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use ring::hmac;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::eventually;

#[derive(Clone, Debug)]
pub struct Received {
    pub headers: HeaderMap,
    pub body: Bytes,
    /// How many came before it.
    pub number: usize,
}

impl Received {
    pub fn id(&self) -> String {
        self.headers["webhook-id"].to_str().unwrap().to_owned()
    }

    /// The original ID, if it is marked as a replay.
    pub fn replay_of(&self) -> Option<String> {
        let value = self.headers.get("hookledger-replay")?;
        Some(value.to_str().unwrap().to_owned())
    }

    /// Verifies it as Standard Webhooks says, with another library than the sender's.
    pub fn is_signed_with(&self, secret: &str) -> bool {
        let header = |name: &str| self.headers[name].to_str().unwrap();
        let key = BASE64_STANDARD.decode(secret.trim_start_matches("whsec_"));
        let key = hmac::Key::new(hmac::HMAC_SHA256, &key.unwrap());

        let head = format!("{}.{}.", self.id(), header("webhook-timestamp"));
        let tag = hmac::sign(&key, &[head.as_bytes(), &self.body].concat());
        header("webhook-signature") == format!("v1,{}", BASE64_STANDARD.encode(tag))
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

pub struct Receiver {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    _server: AbortOnDropHandle<std::io::Result<()>>,
}

impl Receiver {
    pub async fn accepting() -> Self {
        Self::start(|_| async {}).await
    }

    pub async fn start<F>(answer: impl Fn(Received) -> F + Clone + Send + Sync + 'static) -> Self
    where
        F: Future<Output: IntoResponse> + Send,
    {
        let received = Arc::new(Mutex::new(Vec::new()));
        let log = received.clone();
        let handler = move |headers: HeaderMap, body: Bytes| async move {
            let request = {
                let mut log = log.lock().unwrap();
                let request = Received {
                    headers,
                    body,
                    number: log.len(),
                };
                log.push(request.clone());
                request
            };
            Ok::<Response, ()>(answer(request).await.into_response())
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let server =
            tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        Self {
            url,
            received,
            _server: AbortOnDropHandle::new(server),
        }
    }

    /// The configuration of a destination that posts here, with `more` keys in its table.
    pub fn destination(&self, name: &str, more: &str) -> String {
        let secrets = if more.contains("secrets") {
            ""
        } else {
            "secrets = [{ env = 'APP_SECRET' }]"
        };
        format!(
            "[destinations.{name}]\nurl = '{}'\n{secrets}\n{more}\n",
            self.url
        )
    }

    pub fn all(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub fn types(&self) -> Vec<String> {
        self.all()
            .iter()
            .map(|request| request.json()["type"].as_str().unwrap().to_owned())
            .collect()
    }

    pub async fn wait_for(&self, count: usize) -> Vec<Received> {
        eventually(&format!("{count} requests"), || async {
            Some(self.all()).filter(|all| all.len() >= count)
        })
        .await
    }
}
