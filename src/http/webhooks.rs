//! `POST /webhooks/{endpoint}`: limits, then the signature, then the commit, and only then 200.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;

use super::body::{BodyError, BodyReader};
use crate::config::{Config, ConfigError};
use crate::db::intake::Arrival;
use crate::providers::endpoint::{Endpoint, Key, OnConflict};
use crate::providers::verification::{Delivery, Refusal, verify};
use crate::services::group_commit::Inbox;
use crate::services::intake::Receipt;
use crate::telemetry::Throttle;

/// The endpoints by name, each with its keys.
pub struct Doors(HashMap<String, (Arc<Endpoint>, Vec<Key>)>);

struct Intake {
    doors: Doors,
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

impl Doors {
    pub fn open(config: &Config) -> Result<Self, ConfigError> {
        let door = |endpoint: &Arc<Endpoint>| {
            Ok((endpoint.name.clone(), (endpoint.clone(), config.keys(endpoint)?)))
        };
        config.endpoints.values().map(door).collect::<Result<_, _>>().map(Self)
    }
}

pub fn routes(config: &Config, doors: Doors, inbox: Inbox) -> Router {
    // Providers do not follow redirects, so a trailing slash is a route of its own.
    Router::new()
        .route("/webhooks/{endpoint}", post(receive))
        .route("/webhooks/{endpoint}/", post(receive))
        .with_state(Arc::new(Intake { doors, reader: BodyReader::new(&config.server), inbox }))
}

async fn receive(State(intake): State<Arc<Intake>>, Path(name): Path<String>, request: Request) -> Response {
    let Some((endpoint, keys)) = intake.doors.0.get(&name) else {
        return Rejection::UnknownEndpoint.into_response();
    };
    match accept(&intake, endpoint, keys, request).await {
        Ok(()) => ([(header::CONTENT_TYPE, "application/json")], endpoint.provider.acknowledgement())
            .into_response(),
        Err(rejection) => {
            rejection.log(endpoint);
            rejection.into_response()
        }
    }
}

async fn accept(
    intake: &Intake,
    endpoint: &Endpoint,
    keys: &[Key],
    request: Request,
) -> Result<(), Rejection> {
    let (head, body) = request.into_parts();
    let mut encodings = head.headers.get_all(header::CONTENT_ENCODING).iter();
    if encodings
        .any(|encoding| !encoding.is_empty() && !encoding.as_bytes().eq_ignore_ascii_case(b"identity"))
    {
        return Err(Rejection::Compressed);
    }
    let (body, reservation) = intake.reader.read(body).await.map_err(Rejection::Body)?;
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
