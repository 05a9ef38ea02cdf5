//! `POST /webhooks/{endpoint}`: the address, limits, the signature, the commit, and only then 200.

mod allow_from;
mod authentication;
mod origin;
mod rejection;
mod report;

use std::borrow::Cow;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::Router;
use axum::extract::{ConnectInfo, Path, Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use chrono::Utc;

use super::body::BodyReader;
use crate::config::{LiveConfig, LoadedConfig};
use crate::db::Db;
use crate::domain::Timestamp;
use crate::providers::arrival::Arrival;
use crate::providers::endpoint::{Endpoint, OnConflict};
use crate::providers::verification::{Refusal, WebhookRequest};
use crate::providers::{HandshakeReply, UnsignedRequest};
use crate::services::intake::InboxHandle;
use crate::services::intake::Receipt;
use crate::services::lookups;
use crate::telemetry::metrics::{METRICS, NO_ENDPOINT};
use authentication::{Authentication, authenticate};
use rejection::Rejection;

/// What all requests to the webhook routes share.
struct Intake {
    config: LiveConfig,
    body_reader: BodyReader,
    inbox: InboxHandle,
    /// For the look-ups that unsigned notices ask for.
    hints_db: Db,
}

/// A 200, with the body that the provider expects.
struct Accepted(Cow<'static, str>);

pub fn routes(config: LiveConfig, inbox: InboxHandle, hints_db: Db) -> Router {
    let body_reader = BodyReader::new(&config.current().config.server);
    let intake = Intake {
        config,
        body_reader,
        inbox,
        hints_db,
    };

    // Providers do not follow redirects, so a trailing slash is a route of its own.
    Router::new()
        .route("/webhooks/{endpoint}", post(receive))
        .route("/webhooks/{endpoint}/", post(receive))
        .with_state(Arc::new(intake))
}

async fn receive(
    State(intake): State<Arc<Intake>>,
    Path(name): Path<String>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
) -> Result<Accepted, Rejection> {
    // Taken once, so that a reload does not change it halfway through the request.
    let loaded = intake.config.current();
    let Some(endpoint) = loaded.config.endpoints.get(&name) else {
        Rejection::UnknownEndpoint.report(NO_ENDPOINT);
        return Err(Rejection::UnknownEndpoint);
    };

    let began_at = Utc::now();
    let result = intake
        .accept(&loaded, endpoint, peer.ip(), request, began_at)
        .await;
    if let Err(rejection) = &result {
        rejection.report(&name);
    }

    let seconds = (Utc::now() - began_at).as_seconds_f64();
    let labels = [("endpoint", name)];
    METRICS
        .answer_seconds
        .get_or_create(&labels)
        .observe(seconds);
    result
}

impl Intake {
    async fn accept(
        &self,
        loaded: &LoadedConfig,
        endpoint: &Arc<Endpoint>,
        peer: IpAddr,
        request: Request,
        began_at: Timestamp,
    ) -> Result<Accepted, Rejection> {
        let (head, body_stream) = request.into_parts();
        if let Some(allowed) = &endpoint.allow_from {
            let trusted_proxies = &loaded.config.server.trusted_proxies;
            allow_from::check(allowed, trusted_proxies, peer, &head.headers)
                .map_err(Rejection::Address)?;
        }
        if is_compressed(&head.headers) {
            return Err(Rejection::Compressed);
        }
        let body = self.body_reader.read(body_stream).await?;

        // Under overload, verifying what cannot be stored would take the time of what can.
        if self.inbox.is_full() {
            return Err(Rejection::Unavailable);
        }

        let webhook = WebhookRequest {
            headers: &head.headers,
            body: &body.bytes,
        };
        let verified = match authenticate(loaded, endpoint, &webhook) {
            Authentication::Verified(verified) => verified,
            Authentication::UnsignedRequest(refusal) => {
                // Boxed, or every request would move this large future about.
                return Box::pin(self.accept_unsigned(endpoint, &body.bytes, refusal)).await;
            }
            Authentication::Failed(rejection) => return Err(rejection),
        };

        // A provider's handshake is answered, and not stored.
        match verified.reply() {
            Some(HandshakeReply::Answer(answer)) => return Ok(Accepted(answer.clone().into())),
            Some(HandshakeReply::Decline(advice)) => return Err(Rejection::Declined(advice)),
            None => {}
        }

        // The headers point into the connection's read buffer, which is reused once they are gone.
        drop(head);

        let arrival = Arrival::webhook(endpoint, &verified);
        let Ok(receipt) = self.inbox.commit(arrival, body.reservation).await else {
            return Err(Rejection::Unavailable);
        };
        report::committed(endpoint, &verified, receipt, began_at);

        match receipt {
            Receipt::Conflict if endpoint.on_conflict == OnConflict::Refuse => {
                Err(Rejection::Conflict)
            }
            Receipt::Forged => Err(Rejection::ReusedSignature),
            Receipt::New | Receipt::Duplicate | Receipt::Conflict => Ok(Accepted::by(endpoint)),
        }
    }

    /// Nothing of an unsigned request is stored or passed on. At most, we ask the provider.
    async fn accept_unsigned(
        &self,
        endpoint: &Endpoint,
        body: &[u8],
        refusal: Refusal,
    ) -> Result<Accepted, Rejection> {
        let verifier = endpoint.provider.verifier();
        match verifier.read_unsigned(endpoint.verifier_settings(), body) {
            None => return Err(Rejection::Unverified(refusal)),
            Some(UnsignedRequest::Ping) => {}
            Some(UnsignedRequest::Hint(hint)) => {
                let was_taken = lookups::hint(&self.hints_db, endpoint, &hint).await;
                if !was_taken {
                    return Err(Rejection::TooManyHints);
                }
            }
        }
        Ok(Accepted::by(endpoint))
    }
}

fn is_compressed(headers: &HeaderMap) -> bool {
    headers
        .get_all(header::CONTENT_ENCODING)
        .iter()
        .map(|encoding| encoding.as_bytes())
        .any(|encoding| !encoding.is_empty() && !encoding.eq_ignore_ascii_case(b"identity"))
}

impl Accepted {
    /// The usual acknowledgement of this endpoint's provider.
    fn by(endpoint: &Endpoint) -> Self {
        Self(endpoint.provider.profile().acknowledgement.into())
    }
}

impl IntoResponse for Accepted {
    fn into_response(self) -> Response {
        let Self(body) = self;
        let content_type = if body.starts_with('{') {
            "application/json"
        } else {
            "text/plain"
        };
        ([(header::CONTENT_TYPE, content_type)], body).into_response()
    }
}
