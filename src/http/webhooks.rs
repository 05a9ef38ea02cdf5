//! `POST /webhooks/{endpoint}`: limits, then the signature, then the commit, and only then 200.

use std::borrow::Cow;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use chrono::Utc;

use super::body::{BodyError, BodyReader};
use crate::config::{Config, Keys, LiveConfig, Loaded};
use crate::db::Db;
use crate::domain::Timestamp;
use crate::providers::arrival::Arrival;
use crate::providers::endpoint::{Endpoint, OnConflict};
use crate::providers::verification::{Delivery, Refusal, VerifiedBody, verify};
use crate::providers::{Reply, Unsigned};
use crate::services::group_commit::Inbox;
use crate::services::intake::Receipt;
use crate::services::lookups;
use crate::telemetry::metrics::{METRICS, NO_ENDPOINT, Refused, label};
use crate::telemetry::{Throttle, activity, traces};

/// The body of a success.
type Answer = Cow<'static, str>;

struct Door {
    config: LiveConfig,
    reader: BodyReader,
    inbox: Inbox,
    /// For hints.
    db: Db,
}

/// One request's view, whose configuration a reload does not change halfway.
struct Intake<'a> {
    door: &'a Door,
    config: &'a Config,
    keys: &'a Keys,
}

enum Rejection {
    UnknownEndpoint,
    Compressed,
    Body(BodyError),
    Unverified(Refusal),
    /// Signed with a key of this other endpoint.
    KeyOf(String),
    /// Its signature has come with another body.
    Forged,
    /// A question to which a success would be the wrong answer.
    Declined(&'static str),
    Conflict,
    TooManyHints,
    Unavailable,
}

pub fn routes(config: LiveConfig, inbox: Inbox, db: Db) -> Router {
    let reader = BodyReader::new(&config.current().config.server);
    // Providers do not follow redirects, so a trailing slash is a route of its own.
    Router::new()
        .route("/webhooks/{endpoint}", post(receive))
        .route("/webhooks/{endpoint}/", post(receive))
        .with_state(Arc::new(Door {
            config,
            reader,
            inbox,
            db,
        }))
}

async fn receive(
    State(door): State<Arc<Door>>,
    Path(name): Path<String>,
    request: Request,
) -> Response {
    let Loaded { config, keys } = door.config.current();
    let intake = Intake {
        door: &door,
        config: &config,
        keys: &keys,
    };
    let Some(endpoint) = intake.config.endpoints.get(&name) else {
        Rejection::UnknownEndpoint.note(NO_ENDPOINT);
        return Rejection::UnknownEndpoint.into_response();
    };
    let began_at = Utc::now();
    let accepted = accept(&intake, endpoint, request, began_at)
        .await
        .inspect_err(|rejection| rejection.note(&name));
    METRICS
        .answer_seconds
        .get_or_create(&[("endpoint", name)])
        .observe((Utc::now() - began_at).as_seconds_f64());
    let answer = |body: Answer| {
        let content_type = if body.starts_with('{') {
            "application/json"
        } else {
            "text/plain"
        };
        ([(header::CONTENT_TYPE, content_type)], body)
    };
    accepted.map(answer).into_response()
}

async fn accept(
    intake: &Intake<'_>,
    endpoint: &Arc<Endpoint>,
    request: Request,
    began_at: Timestamp,
) -> Result<Answer, Rejection> {
    let (head, body) = request.into_parts();
    let mut encodings = head.headers.get_all(header::CONTENT_ENCODING).iter();
    if encodings.any(|encoding| {
        !encoding.is_empty() && !encoding.as_bytes().eq_ignore_ascii_case(b"identity")
    }) {
        return Err(Rejection::Compressed);
    }
    let (body, reservation) = intake
        .door
        .reader
        .read(body)
        .await
        .map_err(Rejection::Body)?;
    // Under overload, verifying what cannot be stored would take the time of what can.
    if intake.door.inbox.is_full() {
        return Err(Rejection::Unavailable);
    }
    let acknowledgement = Ok(endpoint.provider.profile().acknowledgement.into());
    let verified = match intake.verify(
        endpoint,
        &Delivery {
            headers: &head.headers,
            body: &body,
        },
    ) {
        Err(Rejection::Unverified(refusal)) if intake.counts_as_unsigned(endpoint, &refusal) => {
            // Boxed, or every request would move this large future about.
            return Box::pin(intake.take_unsigned(endpoint, &body, refusal))
                .await
                .and(acknowledgement);
        }
        verified => verified?,
    };
    match verified.reply() {
        Some(Reply::Answer(answer)) => return Ok(answer.clone().into()),
        Some(Reply::Decline(advice)) => return Err(Rejection::Declined(advice)),
        None => {}
    }
    // The headers point into the connection's read buffer, which can be used again once they are gone.
    drop(head);

    let arrival = Arrival::webhook(endpoint, &verified);
    let receipt = intake
        .door
        .inbox
        .commit(arrival, reservation)
        .await
        .map_err(|_| Rejection::Unavailable)?;
    note_receipt(endpoint, &verified, receipt, began_at);
    match receipt {
        Receipt::Conflict if endpoint.on_conflict == OnConflict::Refuse => Err(Rejection::Conflict),
        Receipt::Forged => Err(Rejection::Forged),
        _ => acknowledgement,
    }
}

impl Intake<'_> {
    /// To an endpoint without keys, a signature says nothing.
    fn counts_as_unsigned(&self, endpoint: &Endpoint, refusal: &Refusal) -> bool {
        match refusal {
            Refusal::NoHeader(_) => true,
            Refusal::BasicAuth => false,
            _ => self.keys.endpoints[&endpoint.name].keys.is_empty(),
        }
    }

    /// Nothing of such a request is stored or passed on.
    async fn take_unsigned(
        &self,
        endpoint: &Endpoint,
        body: &[u8],
        refusal: Refusal,
    ) -> Result<(), Rejection> {
        match endpoint
            .provider
            .verifier()
            .read_unsigned(endpoint.verifier_settings(), body)
            .ok_or(Rejection::Unverified(refusal))?
        {
            Unsigned::Hint(hint) if !lookups::hint(&self.door.db, endpoint, &hint).await => {
                Err(Rejection::TooManyHints)
            }
            Unsigned::Hint(_) | Unsigned::Ping => Ok(()),
        }
    }

    fn verify(&self, endpoint: &Endpoint, delivery: &Delivery) -> Result<VerifiedBody, Rejection> {
        // Trying the other endpoints' keys multiplies the work that a forger can cause, so it is rationed.
        static DIAGNOSES: Throttle = Throttle::new(20);
        let now = Utc::now();
        let check = |endpoint: &Endpoint| {
            verify(
                endpoint,
                &self.keys.endpoints[&endpoint.name],
                delivery,
                now,
            )
        };
        let result = check(endpoint);
        let skew = match &result {
            Ok(verified) => verified.signed_at().map(|at| now.timestamp() - at),
            Err(Refusal::Stale(seconds)) => i64::try_from(*seconds).ok(),
            Err(Refusal::Ahead(seconds)) => i64::try_from(*seconds).ok().map(|seconds| -seconds),
            Err(_) => None,
        };
        // A sender with a wide window may repeat its first attempt's time, which says nothing of its clock.
        if let Some(skew) = skew.filter(|_| {
            endpoint
                .tolerance
                .is_some_and(|window| window.as_secs() <= 3600)
        }) {
            METRICS
                .clock_skew_seconds
                .get_or_create(&[label("endpoint", &endpoint.name)])
                .set(skew);
        }
        result.map_err(|refusal| {
            if self.counts_as_unsigned(endpoint, &refusal) {
                return Rejection::Unverified(refusal);
            }
            let others = self
                .config
                .endpoints
                .values()
                .filter(|other| other.name != endpoint.name);
            let owner = || others.into_iter().find(|other| check(other).is_ok());
            match (refusal.is_no_match() && DIAGNOSES.allows())
                .then(owner)
                .flatten()
            {
                Some(other) => Rejection::KeyOf(other.name.clone()),
                None => Rejection::Unverified(refusal),
            }
        })
    }
}

fn note_receipt(
    endpoint: &Endpoint,
    verified: &VerifiedBody,
    receipt: Receipt,
    began_at: Timestamp,
) {
    let (counters, result) = match receipt {
        Receipt::New => (&METRICS.accepted, "new"),
        Receipt::Duplicate => (&METRICS.duplicates, "duplicate"),
        Receipt::Conflict => (&METRICS.conflicts, "conflict"),
        Receipt::Forged => return,
    };
    counters
        .get_or_create(&[label("endpoint", &endpoint.name)])
        .inc();
    activity::note(|activity| {
        activity.accepted += 1;
        activity.key_uses.insert(
            (endpoint.name.clone(), verified.key_id().to_owned()),
            began_at,
        );
    });
    for event in verified.events() {
        traces::record(|| traces::Span {
            name: "receive",
            event: format!(
                "{}:{}",
                endpoint
                    .account
                    .with_sub_account(event.sub_account.as_deref()),
                event.event_id
            ),
            is_root: receipt == Receipt::New,
            began_at,
            attributes: vec![
                label("hookledger.endpoint", &endpoint.name),
                label("hookledger.result", result),
            ],
            error: None,
        });
    }
}

impl Rejection {
    fn note(&self, endpoint: &str) {
        let (cause, detail) = match self {
            Self::Unverified(refusal) => (refusal.cause(), refusal.to_string()),
            Self::KeyOf(other) => (
                Refused::OtherEndpointsKey,
                format!("it was signed with a key of the endpoint {other}"),
            ),
            Self::Forged => (
                Refused::ReusedSignature,
                "its signature has come before with other bytes: one of them is forged".into(),
            ),
            Self::Declined(advice) => (Refused::Declined, (*advice).to_owned()),
            Self::TooManyHints => (
                Refused::Unavailable,
                "too many unsigned notices are waiting, or the database is away".into(),
            ),
            Self::Body(BodyError::TooLarge) => {
                (Refused::TooLarge, "the body is over server.max_body".into())
            }
            Self::Body(BodyError::TooSlow) => (
                Refused::TooSlow,
                "the body took longer than server.read_timeout".into(),
            ),
            Self::Body(BodyError::NoMemory) => (
                Refused::Unavailable,
                "server.max_buffered is used up".into(),
            ),
            Self::Unavailable => (
                Refused::Unavailable,
                "the database is away or overloaded".into(),
            ),
            Self::Compressed => (
                Refused::Compressed,
                "the body has a Content-Encoding".into(),
            ),
            Self::UnknownEndpoint => (Refused::UnknownEndpoint, "the URL names no endpoint".into()),
            Self::Conflict | Self::Body(BodyError::Broken) => return,
        };
        activity::refused(endpoint, cause, detail);
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let (status, error) = match self {
            Self::UnknownEndpoint => (StatusCode::NOT_FOUND, "unknown endpoint"),
            Self::Compressed => (
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "compressed bodies are not accepted",
            ),
            Self::Body(BodyError::TooLarge) => {
                (StatusCode::PAYLOAD_TOO_LARGE, "the body is too large")
            }
            Self::Body(BodyError::TooSlow) => {
                (StatusCode::REQUEST_TIMEOUT, "the body came too slowly")
            }
            Self::Body(BodyError::Broken) => (StatusCode::BAD_REQUEST, "the body is incomplete"),
            // One answer for every cause, so that a forger learns nothing.
            Self::Unverified(_) | Self::KeyOf(_) | Self::Forged => {
                (StatusCode::UNAUTHORIZED, "the signature was refused")
            }
            Self::Declined(_) => (
                StatusCode::UNPROCESSABLE_ENTITY,
                "this request is not for a webhook endpoint",
            ),
            Self::Conflict => (
                StatusCode::CONFLICT,
                "this event ID is known with other content",
            ),
            Self::Body(BodyError::NoMemory) | Self::Unavailable | Self::TooManyHints => {
                (StatusCode::SERVICE_UNAVAILABLE, "try again later")
            }
        };
        let retry_after =
            (status == StatusCode::SERVICE_UNAVAILABLE).then_some([(header::RETRY_AFTER, "5")]);
        (
            status,
            retry_after,
            axum::Json(serde_json::json!({ "error": error })),
        )
            .into_response()
    }
}
