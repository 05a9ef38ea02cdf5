//! The drill's HTTP requests to the service.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use reqwest::{Method, RequestBuilder, Response};

const ANSWER_WITHIN: Duration = Duration::from_secs(10);

/// What came back from a request.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Status(u16),
    /// The connection failed, or the time ran out.
    Missing,
}

impl Answer {
    pub const OK: Self = Self::Status(200);
}

impl fmt::Display for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(formatter, "{status}"),
            Self::Missing => formatter.write_str("no answer"),
        }
    }
}

/// A request to a port on loopback, with a time limit.
pub fn request(method: Method, port: u16, path: &str) -> Result<RequestBuilder> {
    let client = crate::sender::client().map_err(anyhow::Error::msg)?;
    let url = format!("http://127.0.0.1:{port}{path}");
    Ok(client.request(method, url).timeout(ANSWER_WITHIN))
}

pub async fn get(port: u16, path: &str) -> Result<Response> {
    Ok(request(Method::GET, port, path)?.send().await?)
}
