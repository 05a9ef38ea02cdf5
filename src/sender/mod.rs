//! Outgoing HTTP.

pub mod standard_webhooks;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::error::Error;
use std::sync::Mutex;
use std::time::Duration;

use http::{StatusCode, header};
use url::Url;

/// The client that connects directly.
pub fn client() -> Result<reqwest::Client, String> {
    client_through(None)
}

/// One client for each proxy. It follows no redirect and ignores the proxy variables; each request sets its own
/// timeout.
pub fn client_through(proxy: Option<&Url>) -> Result<reqwest::Client, String> {
    static CLIENTS: Mutex<BTreeMap<Option<Url>, reqwest::Client>> = Mutex::new(BTreeMap::new());
    let mut clients = CLIENTS.lock().expect("nothing panics under this lock");
    let client = match clients.entry(proxy.cloned()) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(unknown) => {
            unknown.insert(new_client(proxy).map_err(|error| describe(&error.without_url()))?)
        }
    };
    Ok(client.clone())
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds without CMake"
)]
fn new_client(proxy: Option<&Url>) -> reqwest::Result<reqwest::Client> {
    // Fails only if a provider is installed already.
    _ = rustls::crypto::ring::default_provider().install_default();
    let mut client = reqwest::Client::builder()
        .user_agent(concat!("hookledger/", env!("CARGO_PKG_VERSION")))
        // Shared among a host's addresses, so that a dead one leaves time for the next.
        .connect_timeout(Duration::from_secs(5))
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none());
    if let Some(proxy) = proxy {
        client = client.proxy(reqwest::Proxy::all(proxy.clone())?);
    }
    client.build()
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
    let mut response = request
        .send()
        .await
        .map_err(|error| describe(&error.without_url()))?;
    let retry_after = response
        .headers()
        .get(header::RETRY_AFTER)
        .and_then(|value| retry_after(value.to_str().ok()?));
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
    Ok(Answer {
        status: response.status(),
        retry_after,
        body,
        complete,
    })
}

/// Seconds, or an HTTP date.
fn retry_after(value: &str) -> Option<Duration> {
    let until = || {
        (chrono::DateTime::parse_from_rfc2822(value).ok()?.to_utc() - chrono::Utc::now())
            .to_std()
            .ok()
    };
    value
        .trim()
        .parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(until)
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
