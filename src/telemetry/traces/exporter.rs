//! Sends spans to the collector as OTLP JSON, with retries, through our own HTTP client.
//!
//! The `OTEL_*` variables have no effect. They may be meant for another program's collector.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Request, Response, header};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{
    ExporterBuildError, Protocol, RetryPolicy, WithExportConfig, WithHttpConfig,
};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SpanData, SpanExporter};
use tokio::runtime::Handle;
use url::Url;

use crate::sender;
use crate::telemetry::Throttle;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: usize = 1024;

/// The waits double from the first to the longest. Together they outlast a collector's restart.
const MAX_RETRIES: usize = 6;
const FIRST_RETRY_WAIT: Duration = Duration::from_millis(250);
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(5);
/// No retry of a batch begins later than this after its first attempt.
const RETRY_DEADLINE: Duration = Duration::from_secs(30);

/// The OTLP exporter quotes its endpoint in errors, and the collector's URL may hold a secret. So
/// the exporter is given this, and only [`CollectorClient`] knows the URL.
const PLACEHOLDER_ENDPOINT: &str = "/v1/traces";

/// Without traffic, nothing shows that the collector is back. So a failure counts only this long.
const FAILURE_SHOWN_FOR: Duration = Duration::from_secs(60);

/// When the last batch was given up, unless a later one has arrived.
static LAST_FAILED_AT: Mutex<Option<Instant>> = Mutex::new(None);

/// Fails while the collector takes no spans. The log has the cause.
pub fn check_collector() -> Result<(), &'static str> {
    let failed_at = *LAST_FAILED_AT.lock().expect("nothing panics under it");
    match failed_at {
        Some(at) if at.elapsed() < FAILURE_SHOWN_FOR => Err("the collector takes no traces"),
        _ => Ok(()),
    }
}

/// The OTLP exporter, with a line in our log for a batch that it gives up on.
#[derive(Debug)]
pub struct CollectorExporter {
    otlp: opentelemetry_otlp::SpanExporter,
}

impl CollectorExporter {
    pub fn new(base_url: &Url, service_name: &'static str) -> Result<Self, ExporterBuildError> {
        let retries = RetryPolicy::recommended()
            .with_max_retries(MAX_RETRIES)
            .with_initial_delay(FIRST_RETRY_WAIT)
            .with_max_delay(LONGEST_RETRY_WAIT);

        let mut otlp = opentelemetry_otlp::SpanExporter::builder()
            .with_http()
            .with_http_client(CollectorClient::new(base_url))
            .with_endpoint(PLACEHOLDER_ENDPOINT)
            .with_protocol(Protocol::HttpJson)
            .with_retry_policy(retries)
            .with_timeout(RETRY_DEADLINE)
            .build()?;

        let resource = Resource::builder_empty().with_service_name(service_name);
        otlp.set_resource(&resource.build());
        Ok(Self { otlp })
    }
}

impl SpanExporter for CollectorExporter {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        static DROP_LOG: Throttle = Throttle::new(1);

        let spans = batch.len();
        let result = self.otlp.export(batch).await;
        if let Err(error) = &result
            && DROP_LOG.allows()
        {
            tracing::error!(spans, %error, "traces were dropped");
        }

        let failed_at = result.is_err().then(Instant::now);
        *LAST_FAILED_AT.lock().expect("nothing panics under it") = failed_at;
        result
    }
}

/// Makes the exporter's requests by the rules of [`sender`].
struct CollectorClient {
    url: Url,
    /// The exporter runs on the batch processor's thread, which has no runtime.
    runtime: Handle,
}

impl CollectorClient {
    fn new(base_url: &Url) -> Self {
        let mut url = base_url.clone();
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .extend(["v1", "traces"]);

        Self {
            url,
            runtime: Handle::current(),
        }
    }
}

/// Leaves out the URL.
impl std::fmt::Debug for CollectorClient {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("CollectorClient")
    }
}

#[async_trait::async_trait]
impl HttpClient for CollectorClient {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        static FAILURE_LOG: Throttle = Throttle::new(1);

        let sent = self.runtime.spawn(post(self.url.clone(), request)).await?;
        match sent {
            Ok(answer) => to_response(answer),
            Err(cause) => {
                // The exporter retries this, but keeps no more of the cause than "network error".
                if FAILURE_LOG.allows() {
                    tracing::warn!(cause, "the collector of traces cannot be reached");
                }
                Err(cause.into())
            }
        }
    }
}

async fn post(url: Url, request: Request<Bytes>) -> Result<sender::HttpAnswer, String> {
    // The exporter's own headers are left out. They can hold credentials from the environment.
    let request = sender::client()?
        .post(url)
        .timeout(REQUEST_TIMEOUT)
        .header(header::CONTENT_TYPE, "application/json")
        .body(request.into_body());
    sender::send(request, MAX_ANSWER_BYTES).await
}

fn to_response(answer: sender::HttpAnswer) -> Result<Response<Bytes>, HttpError> {
    let mut response = Response::builder().status(answer.status);
    if let Some(wait) = answer.retry_after {
        response = response.header(header::RETRY_AFTER, wait.as_secs());
    }
    Ok(response.body(answer.body.into())?)
}
