//! Outgoing HTTP.

pub mod standard_webhooks;

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use http::{StatusCode, header};

/// One client for the process. It follows no redirect and ignores proxy variables; each request sets
/// its own timeout.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
pub fn client() -> Result<&'static reqwest::Client, String> {
    static CLIENT: LazyLock<reqwest::Result<reqwest::Client>> = LazyLock::new(|| {
        // Fails only if a provider is installed already.
        _ = rustls::crypto::ring::default_provider().install_default();
        reqwest::Client::builder()
            .user_agent(concat!("hookledger/", env!("CARGO_PKG_VERSION")))
            // Shared among a host's addresses, so that a dead one leaves time for the next.
            .connect_timeout(Duration::from_secs(5))
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()
    });
    CLIENT.as_ref().map_err(describe)
}

pub struct Answer {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    /// As much as could be read within the limits.
    pub body: Vec<u8>,
    /// Why that is not all of it.
    pub complete: Result<(), String>,
}

/// Sends a request, and reads at most `limit` bytes of its answer. An error never holds the URL, which
/// may hold a token.
pub async fn send(request: reqwest::RequestBuilder, limit: usize) -> Result<Answer, String> {
    let mut response = request.send().await.map_err(|error| describe(&error.without_url()))?;
    let retry_after =
        response.headers().get(header::RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?));
    let mut body = Vec::new();
    let complete = loop {
        match response.chunk().await {
            Ok(None) => break Ok(()),
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Err(error) => break Err(describe(&error.without_url())),
        }
        if body.len() > limit {
            body.truncate(limit);
            break Err(format!("the answer is over {limit} bytes"));
        }
    };
    Ok(Answer { status: response.status(), retry_after, body, complete })
}

/// Seconds, or an HTTP date.
fn retry_after(value: &str) -> Option<Duration> {
    let until =
        || (chrono::DateTime::parse_from_rfc2822(value).ok()?.to_utc() - chrono::Utc::now()).to_std().ok();
    value.trim().parse().ok().map(Duration::from_secs).or_else(until)
}

/// The innermost cause is the one that says what went wrong.
fn describe(error: &reqwest::Error) -> String {
    if error.is_timeout() {
        return "no answer in time".to_owned();
    }
    std::iter::successors(Some(error as &dyn Error), |error| (*error).source())
        .last()
        .unwrap_or(error)
        .to_string()
}
