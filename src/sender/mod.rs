//! Outgoing HTTP and mail. An error from here never holds the URL, which may hold a token.

mod attempt;
mod email;
mod slack;
pub mod standard_webhooks;

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Mutex;
use std::time::Duration;

use chrono::{DateTime, Utc};
use http::{HeaderMap, StatusCode, header};
use url::Url;

pub use attempt::deliver;

use crate::config::http_client_builder;

/// The client that connects directly.
pub fn client() -> Result<reqwest::Client, String> {
    client_through(None)
}

/// The shared client for this proxy. It follows no redirect and ignores the proxy variables. Each
/// request must set its own timeout.
pub fn client_through(proxy: Option<&Url>) -> Result<reqwest::Client, String> {
    static CLIENTS: Mutex<BTreeMap<Option<Url>, reqwest::Client>> = Mutex::new(BTreeMap::new());

    let mut clients = CLIENTS.lock().expect("nothing panics under this lock");
    let key = proxy.cloned();
    if let Some(client) = clients.get(&key) {
        return Ok(client.clone());
    }

    let client = http_client_builder(proxy)
        .and_then(reqwest::ClientBuilder::build)
        .map_err(describe_error)?;
    clients.insert(key, client.clone());
    Ok(client)
}

/// What a server has answered.
pub struct HttpAnswer {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    /// The server's own time, from the `Date` header.
    pub date: Option<DateTime<Utc>>,
    /// As much of the body as could be read within the limits.
    pub body: Vec<u8>,
    /// An error says why `body` is not the whole body.
    pub complete: Result<(), String>,
}

/// Sends a request, and reads at most `max_body` bytes of its answer.
pub async fn send(request: reqwest::RequestBuilder, max_body: usize) -> Result<HttpAnswer, String> {
    let mut response = request.send().await.map_err(describe_error)?;
    let retry_after = retry_after(response.headers());
    let date = date(response.headers());

    let mut body = Vec::new();
    let complete = read_body(&mut response, &mut body, max_body).await;

    Ok(HttpAnswer {
        status: response.status(),
        retry_after,
        date,
        body,
        complete,
    })
}

/// After an error, `body` holds what was read until then.
async fn read_body(
    response: &mut reqwest::Response,
    body: &mut Vec<u8>,
    max_body: usize,
) -> Result<(), String> {
    while let Some(chunk) = response.chunk().await.map_err(describe_error)? {
        body.extend_from_slice(&chunk);
        if body.len() > max_body {
            body.truncate(max_body);
            return Err(format!("the answer is over {max_body} bytes"));
        }
    }
    Ok(())
}

fn date(headers: &HeaderMap) -> Option<DateTime<Utc>> {
    let value = headers.get(header::DATE)?.to_str().ok()?;
    Some(DateTime::parse_from_rfc2822(value).ok()?.to_utc())
}

/// Reads `Retry-After`, which holds either seconds or an HTTP date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }

    let retry_at = DateTime::parse_from_rfc2822(value).ok()?;
    let wait = retry_at.to_utc() - Utc::now();
    wait.to_std().ok()
}

/// The innermost cause is the one that says what went wrong.
pub fn describe_error(error: reqwest::Error) -> String {
    let error = error.without_url();
    if error.is_timeout() {
        return "no answer in time".to_owned();
    }

    let mut innermost: &dyn Error = &error;
    while let Some(cause) = innermost.source() {
        innermost = cause;
    }
    innermost.to_string()
}
