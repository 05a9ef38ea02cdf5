//! The app that receives the drill's messages.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

/// A destination that remembers what it was sent.
#[derive(Default)]
pub struct ReceivingApp {
    is_down: AtomicBool,
    /// How often each message has come, by message ID.
    arrivals: Mutex<HashMap<String, u32>>,
    /// The state with the highest revision, by payment ID.
    newest_states: Mutex<HashMap<String, PaymentState>>,
}

#[derive(Deserialize)]
struct PaymentMessage {
    data: PaymentState,
}

#[derive(Deserialize)]
struct PaymentState {
    payment_id: String,
    revision: i64,
    status: String,
}

impl ReceivingApp {
    /// Takes messages until the handle is dropped.
    pub fn serve(self: Arc<Self>, listener: TcpListener) -> AbortOnDropHandle<io::Result<()>> {
        let handler = async move |headers: HeaderMap, body: Bytes| self.receive(&headers, &body);
        let server = axum::serve(listener, Router::new().fallback(handler));
        AbortOnDropHandle::new(tokio::spawn(server.into_future()))
    }

    /// Answers 503 until [`Self::come_back`].
    pub fn go_down(&self) {
        self.is_down.store(true, SeqCst);
    }

    pub fn come_back(&self) {
        self.is_down.store(false, SeqCst);
    }

    pub fn times_received(&self, message_id: &str) -> u32 {
        let arrivals = self.arrivals.lock().expect("not poisoned");
        arrivals.get(message_id).copied().unwrap_or(0)
    }

    /// What an app that follows the manual takes the payment to be.
    pub fn status_of(&self, payment_id: &str) -> Option<String> {
        let states = self.newest_states.lock().expect("not poisoned");
        states.get(payment_id).map(|state| state.status.clone())
    }

    fn receive(&self, headers: &HeaderMap, body: &[u8]) -> StatusCode {
        let Some(message_id) = headers.get("webhook-id").and_then(|id| id.to_str().ok()) else {
            return StatusCode::BAD_REQUEST;
        };
        if self.is_down.load(SeqCst) {
            return StatusCode::SERVICE_UNAVAILABLE;
        }

        if let Ok(PaymentMessage { data }) = serde_json::from_slice(body) {
            self.keep_if_newer(data);
        }

        let mut arrivals = self.arrivals.lock().expect("not poisoned");
        *arrivals.entry(message_id.to_owned()).or_default() += 1;
        StatusCode::OK
    }

    fn keep_if_newer(&self, state: PaymentState) {
        let mut states = self.newest_states.lock().expect("not poisoned");
        let known = states.get(&state.payment_id);
        if known.is_none_or(|known| known.revision < state.revision) {
            states.insert(state.payment_id.clone(), state);
        }
    }
}
