//! The app that receives the drill's messages.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use axum::http::{HeaderMap, StatusCode};
use serde::Deserialize;

#[derive(Default)]
pub struct App {
    pub down: AtomicBool,
    /// How often each message has come.
    pub received: Mutex<HashMap<String, u32>>,
    /// The state with the highest revision, by payment ID.
    newest: Mutex<HashMap<String, PaymentState>>,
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

impl App {
    pub fn receive(&self, headers: &HeaderMap, body: &[u8]) -> StatusCode {
        let Some(id) = headers.get("webhook-id").and_then(|id| id.to_str().ok()) else {
            return StatusCode::BAD_REQUEST;
        };
        if self.down.load(SeqCst) {
            return StatusCode::SERVICE_UNAVAILABLE;
        }

        if let Ok(PaymentMessage { data }) = serde_json::from_slice(body) {
            self.keep_if_newer(data);
        }
        *self
            .received
            .lock()
            .expect("not poisoned")
            .entry(id.to_owned())
            .or_default() += 1;
        StatusCode::OK
    }

    /// What an app that follows the manual takes the payment to be.
    pub fn status_of(&self, payment: &str) -> Option<String> {
        self.newest
            .lock()
            .expect("not poisoned")
            .get(payment)
            .map(|state| state.status.clone())
    }

    fn keep_if_newer(&self, state: PaymentState) {
        let mut newest = self.newest.lock().expect("not poisoned");
        if newest
            .get(&state.payment_id)
            .is_none_or(|known| known.revision < state.revision)
        {
            newest.insert(state.payment_id.clone(), state);
        }
    }
}
