//! Why a webhook is not accepted. The sender is told little, and the operator all.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::allow_from::AddressRefusal;
use crate::domain::refused::RefusalCause;
use crate::http::body::BodyError;
use crate::providers::verification::Refusal;
use crate::telemetry::activity;

const RETRY_AFTER_SECONDS: HeaderValue = HeaderValue::from_static("5");

pub enum Rejection {
    UnknownEndpoint,
    Address(AddressRefusal),
    Compressed,
    Body(BodyError),
    Unverified(Refusal),
    /// It is signed with a key of the other endpoint that this names.
    SignedForEndpoint(String),
    /// Its signature has come before with another body.
    ReusedSignature,
    /// It asks a question to which a success would be the wrong answer. Holds advice.
    Declined(&'static str),
    /// Its event ID is known with other content.
    Conflict,
    TooManyHints,
    /// It cannot be stored now.
    Unavailable,
}

impl From<BodyError> for Rejection {
    fn from(error: BodyError) -> Self {
        Self::Body(error)
    }
}

impl Rejection {
    /// Tells the operator, through the log, the metrics and `refusals list`.
    pub fn report(&self, endpoint: &str) {
        let refused =
            |cause, detail: &str| activity::record_refusal(endpoint, cause, detail.to_owned());

        match self {
            Self::UnknownEndpoint => {
                refused(RefusalCause::UnknownEndpoint, "the URL names no endpoint")
            }
            Self::Address(refusal) => refused(refusal.cause(), &refusal.to_string()),
            Self::Compressed => {
                refused(RefusalCause::Compressed, "the body has a Content-Encoding")
            }
            Self::Body(BodyError::TooLarge) => {
                refused(RefusalCause::TooLarge, "the body is over server.max_body");
            }
            Self::Body(BodyError::TooSlow) => {
                refused(
                    RefusalCause::TooSlow,
                    "the body took longer than server.read_timeout",
                );
            }
            Self::Body(BodyError::NoMemory) => {
                refused(RefusalCause::Unavailable, "server.max_buffered is used up");
            }
            Self::Unverified(refusal) => refused(refusal.cause(), &refusal.to_string()),
            Self::SignedForEndpoint(other) => refused(
                RefusalCause::OtherEndpointsKey,
                &format!("it was signed with a key of the endpoint {other}"),
            ),
            Self::ReusedSignature => refused(
                RefusalCause::ReusedSignature,
                "its signature has come before with other bytes: one of them is forged",
            ),
            Self::Declined(advice) => refused(RefusalCause::Declined, advice),
            Self::TooManyHints => refused(
                RefusalCause::Unavailable,
                "too many unsigned notices are waiting, or the database is away",
            ),
            Self::Unavailable => {
                refused(
                    RefusalCause::Unavailable,
                    "the database is away or overloaded",
                );
            }
            // A conflict has a record of its own, and a broken connection is no refusal of ours.
            Self::Conflict | Self::Body(BodyError::Incomplete) => {}
        }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        match self {
            Self::UnknownEndpoint => answer(StatusCode::NOT_FOUND, "unknown endpoint"),
            // Payment providers resend after any failure. With a 503, a stranger could make a load
            // balancer take a sound replica for a broken one.
            Self::Address(_) => answer(StatusCode::FORBIDDEN, "this address is not allowed"),
            Self::Compressed => answer(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "compressed bodies are not accepted",
            ),
            Self::Body(BodyError::TooLarge) => {
                answer(StatusCode::PAYLOAD_TOO_LARGE, "the body is too large")
            }
            Self::Body(BodyError::TooSlow) => {
                answer(StatusCode::REQUEST_TIMEOUT, "the body came too slowly")
            }
            Self::Body(BodyError::Incomplete) => {
                answer(StatusCode::BAD_REQUEST, "the body is incomplete")
            }
            // One answer for every cause, so that a forger learns nothing.
            Self::Unverified(_) | Self::SignedForEndpoint(_) | Self::ReusedSignature => {
                answer(StatusCode::UNAUTHORIZED, "the signature was refused")
            }
            Self::Declined(_) => answer(
                StatusCode::UNPROCESSABLE_ENTITY,
                "this request is not for a webhook endpoint",
            ),
            Self::Conflict => answer(
                StatusCode::CONFLICT,
                "this event ID is known with other content",
            ),
            Self::Body(BodyError::NoMemory) | Self::Unavailable | Self::TooManyHints => {
                let mut response = answer(StatusCode::SERVICE_UNAVAILABLE, "try again later");
                let headers = response.headers_mut();
                headers.insert(header::RETRY_AFTER, RETRY_AFTER_SECONDS);
                response
            }
        }
    }
}

fn answer(status: StatusCode, error: &str) -> Response {
    (status, Json(json!({ "error": error }))).into_response()
}
