//! Optional traces, with one trace for each event.
//!
//! An event's trace ID is derived from its key, so receiving, booking and delivering fall into one
//! trace on any replica, with no context to store. The SDK's tracer cannot be given IDs, so spans
//! are built here when they have ended, and handed straight to its batch processor.

mod exporter;

use std::sync::OnceLock;
use std::time::Duration;

use opentelemetry::trace::{
    SpanContext, SpanId, SpanKind, Status, TraceFlags, TraceId, TraceState,
};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, IdGenerator, RandomIdGenerator, Sampler,
    SamplingDecision, ShouldSample, SpanData, SpanEvents, SpanLinks, SpanProcessor,
};
use sha2::{Digest, Sha256};

use crate::config::Telemetry;
use crate::domain::Timestamp;
use exporter::CollectorExporter;
pub use exporter::check_collector;

const SERVICE_NAME: &str = "hookledger";
/// Spans that find the queue full are dropped, so a slow collector never holds anything up.
const MAX_QUEUED_SPANS: usize = 4096;
const MAX_SPANS_PER_REQUEST: usize = 512;
const EXPORT_PERIOD: Duration = Duration::from_millis(200);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);

/// Empty while traces are off.
static PIPELINE: OnceLock<Pipeline> = OnceLock::new();

struct Pipeline {
    sampler: Sampler,
    /// Queues spans, and exports them from a thread of its own.
    processor: BatchSpanProcessor,
}

/// One step in the life of an event.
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

/// Turns traces on, if a collector is configured. Requests to it run on the current Tokio runtime.
pub fn start(settings: &Telemetry) {
    let Some(collector) = &settings.otlp_endpoint else {
        return;
    };
    let exporter = match CollectorExporter::new(&collector.0, SERVICE_NAME) {
        Ok(exporter) => exporter,
        // That is no reason to refuse webhooks.
        Err(error) => {
            tracing::error!(%error, "traces are off, since their exporter cannot be set up");
            return;
        }
    };

    let batching = BatchConfigBuilder::default()
        .with_max_queue_size(MAX_QUEUED_SPANS)
        .with_max_export_batch_size(MAX_SPANS_PER_REQUEST)
        .with_scheduled_delay(EXPORT_PERIOD)
        .build();
    PIPELINE.get_or_init(|| Pipeline {
        sampler: Sampler::TraceIdRatioBased(settings.sample_ratio),
        processor: BatchSpanProcessor::new(exporter, batching),
    });
}

/// Records a span that ends now. `describe` is called only if traces are on.
pub fn record<'a>(describe: impl FnOnce() -> Span<'a>) {
    let Some(pipeline) = PIPELINE.get() else {
        return;
    };

    let span = describe();
    // A message about the service itself has no event, and so no trace to be part of.
    if span.event.is_empty() {
        return;
    }

    let trace = EventTrace::of(&span.event);
    if pipeline.samples(trace.id) {
        pipeline.processor.on_end(span.end_in(&trace));
    }
}

/// Sends the spans that are still queued, and waits only briefly for the collector.
pub async fn shut_down() {
    let Some(pipeline) = PIPELINE.get() else {
        return;
    };

    let flush = || pipeline.processor.shutdown_with_timeout(FLUSH_TIMEOUT);
    if let Ok(Err(error)) = tokio::task::spawn_blocking(flush).await {
        tracing::warn!(%error, "the last traces were not sent");
    }
}

impl Pipeline {
    /// Only the trace ID decides, so replicas with the same ratio keep the same events.
    fn samples(&self, trace_id: TraceId) -> bool {
        let kind = SpanKind::Internal;
        let result = self
            .sampler
            .should_sample(None, trace_id, "", &kind, &[], &[]);
        result.decision == SamplingDecision::RecordAndSample
    }
}

/// The IDs that every replica derives for one event.
struct EventTrace {
    id: TraceId,
    root_span_id: SpanId,
}

impl EventTrace {
    fn of(event_key: &str) -> Self {
        let digest = Sha256::digest(event_key);
        let trace_id = digest[..16].try_into().expect("16 bytes");
        let root_span_id = digest[16..24].try_into().expect("8 bytes");
        Self {
            id: TraceId::from_bytes(trace_id),
            root_span_id: SpanId::from_bytes(root_span_id),
        }
    }
}

impl Span<'_> {
    fn end_in(self, trace: &EventTrace) -> SpanData {
        let mut span_id = trace.root_span_id;
        let mut parent_span_id = SpanId::INVALID;
        if !self.is_root {
            span_id = RandomIdGenerator::default().new_span_id();
            parent_span_id = trace.root_span_id;
        }
        let is_remote = false;
        let span_context = SpanContext::new(
            trace.id,
            span_id,
            TraceFlags::SAMPLED,
            is_remote,
            TraceState::NONE,
        );

        let mut attributes: Vec<KeyValue> = self
            .attributes
            .into_iter()
            .map(|(key, value)| KeyValue::new(key, value))
            .collect();
        attributes.push(KeyValue::new("hookledger.event", self.event));

        let status = match self.error {
            Some(message) => Status::error(message.to_owned()),
            None => Status::Unset,
        };
        // The clock may have been set back since the span began.
        let ended_at = chrono::Utc::now().max(self.began_at);

        SpanData {
            span_context,
            parent_span_id,
            parent_span_is_remote: false,
            span_kind: SpanKind::Internal,
            name: self.name.into(),
            start_time: self.began_at.into(),
            end_time: ended_at.into(),
            attributes,
            dropped_attributes_count: 0,
            events: SpanEvents::default(),
            links: SpanLinks::default(),
            status,
            instrumentation_scope: InstrumentationScope::builder(SERVICE_NAME).build(),
        }
    }
}
