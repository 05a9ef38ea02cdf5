//! `POST /webhooks/{endpoint}`: limits, then the signature, then the commit, and only then 200.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;

use super::body::{BodyError, BodyReader};
use crate::config::{Config, Keyring};
use crate::db::intake::Arrival;
use crate::providers::endpoint::{Endpoint, OnConflict};
use crate::providers::verification::{Delivery, Refusal, verify};
use crate::services::group_commit::Inbox;
use crate::services::intake::Receipt;
use crate::telemetry::Throttle;

struct Intake {
    config: Arc<Config>,
    keyring: Keyring,
    reader: BodyReader,
    inbox: Inbox,
}

enum Rejection {
    UnknownEndpoint,
    Compressed,
    Body(BodyError),
    Unverified(Refusal),
    Conflict,
    Unavailable,
}

pub fn routes(config: Arc<Config>, keyring: Keyring, inbox: Inbox) -> Router {
    // Providers do not follow redirects, so a trailing slash is a route of its own.
    Router::new()
        .route("/webhooks/{endpoint}", post(receive))
        .route("/webhooks/{endpoint}/", post(receive))
        .with_state(Arc::new(Intake { reader: BodyReader::new(&config.server), config, keyring, inbox }))
}

async fn receive(State(intake): State<Arc<Intake>>, Path(name): Path<String>, request: Request) -> Response {
    let Some(endpoint) = intake.config.endpoints.get(&name) else {
        return Rejection::UnknownEndpoint.into_response();
    };
    match accept(&intake, endpoint, request).await {
        Ok(()) => ([(header::CONTENT_TYPE, "application/json")], endpoint.provider.acknowledgement())
            .into_response(),
        Err(rejection) => {
            rejection.log(endpoint);
            rejection.into_response()
        }
    }
}

async fn accept(intake: &Intake, endpoint: &Endpoint, request: Request) -> Result<(), Rejection> {
    let (head, body) = request.into_parts();
    let mut encodings = head.headers.get_all(header::CONTENT_ENCODING).iter();
    if encodings
        .any(|encoding| !encoding.is_empty() && !encoding.as_bytes().eq_ignore_ascii_case(b"identity"))
    {
        return Err(Rejection::Compressed);
    }
    let (body, reservation) = intake.reader.read(body).await.map_err(Rejection::Body)?;
    let keys = &intake.keyring.current().endpoints[&endpoint.name];
    let delivery = Delivery { headers: &head.headers, body: &body };
    let verified = verify(endpoint, keys, &delivery, chrono::Utc::now()).map_err(Rejection::Unverified)?;
    // The headers point into the connection's read buffer, which can be used again once they are gone.
    drop(head);

    let arrival = Arrival::webhook(endpoint, &verified);
    match intake.inbox.commit(arrival, reservation).await.map_err(|_| Rejection::Unavailable)? {
        Receipt::Conflict if endpoint.on_conflict == OnConflict::Refuse => Err(Rejection::Conflict),
        _ => Ok(()),
    }
}

impl Rejection {
    fn log(&self, endpoint: &Endpoint) {
        static REFUSALS: Throttle = Throttle::new(20);
        let (cause, detail) = match self {
            Self::Unverified(refusal) => (refusal.cause(), Some(refusal.to_string())),
            Self::Body(BodyError::TooLarge) => ("too_large", None),
            Self::Body(BodyError::TooSlow) => ("too_slow", None),
            Self::Body(BodyError::NoMemory) => ("no_memory", None),
            Self::Compressed => ("compressed", None),
            _ => return,
        };
        if REFUSALS.allows() {
            tracing::warn!(endpoint = endpoint.name, cause, detail, "request refused");
        }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let (status, error) = match self {
            Self::UnknownEndpoint => (StatusCode::NOT_FOUND, "unknown endpoint"),
            Self::Compressed => (StatusCode::UNSUPPORTED_MEDIA_TYPE, "compressed bodies are not accepted"),
            Self::Body(BodyError::TooLarge) => (StatusCode::PAYLOAD_TOO_LARGE, "the body is too large"),
            Self::Body(BodyError::TooSlow) => (StatusCode::REQUEST_TIMEOUT, "the body came too slowly"),
            Self::Body(BodyError::Broken) => (StatusCode::BAD_REQUEST, "the body is incomplete"),
            // One answer for every cause, so that a forger learns nothing.
            Self::Unverified(_) => (StatusCode::UNAUTHORIZED, "the signature was refused"),
            Self::Conflict => (StatusCode::CONFLICT, "this event ID is known with other content"),
            Self::Body(BodyError::NoMemory) | Self::Unavailable => {
                (StatusCode::SERVICE_UNAVAILABLE, "try again later")
            }
        };
        let retry_after = (status == StatusCode::SERVICE_UNAVAILABLE).then_some([(header::RETRY_AFTER, "5")]);
        (status, retry_after, axum::Json(serde_json::json!({ "error": error }))).into_response()
    }
}
