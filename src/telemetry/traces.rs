//! Optional traces, as OTLP over HTTP. An event's trace ID is derived from its key, so receiving, booking
//! and delivering fall into one trace on any replica, with no context to store. Spans are recorded
//! when they have ended, and dropped if the collector cannot keep up.

use std::sync::OnceLock;
use std::time::Duration;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use url::Url;

use crate::domain::Timestamp;

const QUEUED_SPANS: usize = 4096;
const SPANS_A_REQUEST: usize = 512;

static SPANS: OnceLock<async_channel::Sender<Value>> = OnceLock::new();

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
    let Span {
        name,
        event,
        is_root,
        began_at,
        mut attributes,
        error,
    } = span();
    let digest = Sha256::digest(&event);
    let root = hex::encode(&digest[16..24]);
    let (id, parent) = if is_root {
        (root, String::new())
    } else {
        (hex::encode(rand::random::<[u8; 8]>()), root)
    };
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

/// Sends the spans to a collector.
#[derive(Clone)]
pub struct Exporter {
    url: Url,
    queue: async_channel::Receiver<Value>,
}

impl Exporter {
    /// Turns traces on, for the collector at `base`.
    pub fn new(mut base: Url) -> Self {
        let (sender, queue) = async_channel::bounded(QUEUED_SPANS);
        _ = SPANS.set(sender);
        base.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .extend(["v1", "traces"]);
        Self { url: base, queue }
    }

    /// Sends what is queued. After a failure, that is lost.
    pub async fn send_queued(&self) -> Result<(), String> {
        for _ in 0..self.queue.len().div_ceil(SPANS_A_REQUEST) {
            let spans: Vec<Value> = std::iter::from_fn(|| self.queue.try_recv().ok())
                .take(SPANS_A_REQUEST)
                .collect();
            let body = json!({ "resourceSpans": [{
                "resource": { "attributes": [attribute("service.name", "hookledger")] },
                "scopeSpans": [{ "scope": { "name": "hookledger" }, "spans": spans }],
            }]});

            let request = crate::sender::client()?
                .post(self.url.clone())
                .timeout(Duration::from_secs(10));
            let answer = crate::sender::send(request.json(&body), 1024).await;
            match answer.map(|answer| answer.status) {
                Ok(status) if status.is_success() => {}
                Ok(status) => {
                    return Err(format!(
                        "traces were dropped: the collector answered {status}"
                    ));
                }
                Err(cause) => return Err(format!("traces were dropped: {cause}")),
            }
        }
        Ok(())
    }
}
