//! Optional traces, as OTLP over HTTP. An event's trace ID is derived from its key, so receiving, booking
//! and delivering fall into one trace on any replica, with no context to store. Spans are recorded
//! when they have ended, and dropped if the collector cannot keep up.

use std::sync::OnceLock;
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::mpsc;
use url::Url;

use crate::domain::Timestamp;

const QUEUED_SPANS: usize = 4096;
const SPANS_A_REQUEST: usize = 512;

static SPANS: OnceLock<mpsc::Sender<Value>> = OnceLock::new();

pub struct Span<'a> {
    pub name: &'static str,
    /// The event's account and ID, joined by a colon.
    pub event: String,
    /// The request that first stored the event is the parent of all its other spans.
    pub is_root: bool,
    pub began_at: Timestamp,
    pub attributes: Vec<(&'static str, String)>,
    pub error: Option<&'a str>,
}

/// Records a span that ends now. `span` is called only if traces are on.
pub fn record<'a>(span: impl FnOnce() -> Span<'a>) {
    let Some(spans) = SPANS.get() else { return };
    let Span { name, event, is_root, began_at, mut attributes, error } = span();
    let digest = Sha256::digest(&event);
    let root = hex::encode(&digest[16..24]);
    let (id, parent) =
        if is_root { (root, String::new()) } else { (hex::encode(rand::random::<[u8; 8]>()), root) };
    let nanos = |at: Timestamp| at.timestamp_nanos_opt().unwrap_or(0).to_string();
    attributes.push(("hookledger.event", event));
    _ = spans.try_send(json!({
        "traceId": hex::encode(&digest[..16]), "spanId": id, "parentSpanId": parent, "name": name, "kind": 1,
        "startTimeUnixNano": nanos(began_at), "endTimeUnixNano": nanos(chrono::Utc::now().max(began_at)),
        "attributes": attributes.iter().map(|(key, value)| attribute(key, value)).collect::<Vec<_>>(),
        "status": error.map_or(json!({}), |message| json!({ "code": 2, "message": message })),
    }));
}

fn attribute(key: &str, value: &str) -> Value {
    json!({ "key": key, "value": { "stringValue": value } })
}

/// Turns traces on, and sends them to the collector at `base`.
pub fn export_to(mut base: Url) {
    let (sender, mut queue) = mpsc::channel(QUEUED_SPANS);
    _ = SPANS.set(sender);
    base.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(["v1", "traces"]);
    tokio::spawn(async move {
        let mut spans = Vec::new();
        while queue.recv_many(&mut spans, SPANS_A_REQUEST).await > 0 {
            let is_full = spans.len() == SPANS_A_REQUEST;
            let body = json!({ "resourceSpans": [{
                "resource": { "attributes": [attribute("service.name", "hookledger")] },
                "scopeSpans": [{ "scope": { "name": "hookledger" }, "spans": std::mem::take(&mut spans) }],
            }]});
            let send = async {
                let request =
                    crate::sender::client()?.post(base.clone()).timeout(Duration::from_secs(10)).json(&body);
                let status = crate::sender::send(request, 1024).await?.status;
                if status.is_success() { Ok(()) } else { Err(format!("answered {status}")) }
            };
            let sent = send.await.inspect_err(|error| tracing::warn!(error, "traces were dropped"));
            if sent.is_err() || !is_full {
                tokio::time::sleep(Duration::from_millis(if sent.is_err() { 5000 } else { 200 })).await;
            }
        }
    });
}
