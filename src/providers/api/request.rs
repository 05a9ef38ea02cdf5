//! A request to a provider's API, and helpers for its parts.

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::SecondsFormat;

use crate::domain::Timestamp;
use crate::domain::secret::Secret;

/// Names and values, not yet escaped.
pub type QueryParams = Vec<(String, String)>;

/// A request without its host, which only the configuration gives.
pub struct Request {
    /// Each segment is escaped, so an ID from a payload cannot change the route.
    pub path: Vec<String>,
    pub query: QueryParams,
    pub headers: Vec<(&'static str, Secret)>,
    /// With a body, the request is a POST. Otherwise it is a GET.
    pub body: Option<RequestBody>,
}

pub enum RequestBody {
    Form(&'static str),
    Json(serde_json::Value),
}

impl Request {
    /// A GET, with `authorization` as the value of that header.
    pub(in crate::providers) fn new(
        path: &[&str],
        query: QueryParams,
        authorization: String,
    ) -> Self {
        Self {
            path: path.iter().map(|segment| (*segment).to_owned()).collect(),
            query,
            headers: vec![("authorization", Secret::new(authorization))],
            body: None,
        }
    }

    /// Adds a header.
    pub(in crate::providers) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, Secret::new(value)));
        self
    }
}

/// Query parameters from values of any printable type: `query([("limit", &100)])`.
pub fn query<const N: usize>(pairs: [(&str, &dyn ToString); N]) -> QueryParams {
    pairs
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.to_string()))
        .collect()
}

/// The parameter that continues a list. A first page has no cursor, and gets none.
pub fn cursor_param(name: &str, cursor: Option<&str>) -> QueryParams {
    match cursor {
        Some(cursor) => vec![(name.to_owned(), cursor.to_owned())],
        None => Vec::new(),
    }
}

/// The `Authorization` header for credentials of the form `user:password`.
pub fn basic_auth_header(credentials: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(credentials))
}

/// In whole seconds and UTC, like `2026-12-31T23:59:00Z`.
pub fn rfc3339(time: Timestamp) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}
