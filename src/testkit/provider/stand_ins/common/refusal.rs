//! How a read API says no.

use http::StatusCode;
use serde_json::{Value, json};

/// The body of a 200, or else a refusal.
pub type Answer = Result<Value, Refusal>;

pub struct Refusal {
    pub status: StatusCode,
    pub body: Value,
}

impl Refusal {
    pub fn not_found() -> Self {
        Self::with_code(StatusCode::NOT_FOUND, "NOT_FOUND")
    }

    pub fn invalid(parameter: &str) -> Self {
        Self::with_code(StatusCode::BAD_REQUEST, &format!("INVALID_{parameter}"))
    }

    /// One body serves all providers: it holds the code wherever any of them keeps it.
    fn with_code(status: StatusCode, code: &str) -> Self {
        let body = json!({
            "code": code,
            "type": code,
            "name": code,
            "error": { "code": code },
            "errors": [{ "code": code }],
        });
        Self { status, body }
    }
}
