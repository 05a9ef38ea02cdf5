//! Serves the read APIs over HTTP: checks the key, plays the faults, and takes batches from `send`.

use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, Uri, header};

use super::{Call, Fault, ReadApi};
use crate::testkit::provider::batch::{Batch, REGISTER_PATH};
use crate::testkit::provider::stand_ins::stripe;

pub fn router(api: ReadApi) -> Router {
    Router::new()
        .route(REGISTER_PATH, post(register))
        .fallback(read)
        .with_state(api)
}

async fn read(
    State(api): State<ReadApi>,
    uri: Uri,
    headers: HeaderMap,
    Query(query): Query<Vec<(String, String)>>,
    body: Bytes,
) -> Response {
    let call = Call {
        path: uri.path().to_owned(),
        query,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        account: header_text(&headers, "stripe-account"),
        version: header_text(&headers, "stripe-version"),
    };
    // A call with a wrong key is remembered too, and uses up its fault.
    let fault = api.receive(&call);

    if !api.admits(&call.path, authorization(&headers)) {
        // Like Stripe's, this message quotes the key.
        let message = format!(
            "Invalid API Key: {:?}",
            header_text(&headers, "authorization")
        );
        return refuse(StatusCode::UNAUTHORIZED, "api_key_invalid", &message);
    }

    match fault {
        Fault::None => {
            if let Some(file) = api.state().download(&call) {
                return ([(header::CONTENT_TYPE, "text/csv")], file).into_response();
            }
            let (status, body) = api.answer(&call);
            (status, Json(body)).into_response()
        }
        Fault::Status(code) => {
            let status = StatusCode::from_u16(code).expect("a status");
            refuse(status, "scripted_fault", "As the test asked.")
        }
        Fault::Stall => std::future::pending().await,
        Fault::NotJson => "<html>Back soon</html>".into_response(),
    }
}

async fn register(
    State(api): State<ReadApi>,
    headers: HeaderMap,
    Json(batch): Json<Batch>,
) -> StatusCode {
    if !api.admits(REGISTER_PATH, authorization(&headers)) {
        return StatusCode::UNAUTHORIZED;
    }
    if api.is_id_taken(&batch) || api.has_other_period(&batch) {
        return StatusCode::CONFLICT;
    }
    match tokio::task::spawn_blocking(move || api.register(&batch)).await {
        Ok(Ok(())) => StatusCode::NO_CONTENT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// An error in Stripe's form, whichever provider was asked.
fn refuse(status: StatusCode, code: &str, message: &str) -> Response {
    let body = stripe::api::refusal(status, code, message).body;
    let mut response = (status, Json(body)).into_response();
    if status == StatusCode::TOO_MANY_REQUESTS {
        let one_second = HeaderValue::from_static("1");
        response
            .headers_mut()
            .insert(header::RETRY_AFTER, one_second);
    }
    response
}

fn authorization(headers: &HeaderMap) -> Option<&[u8]> {
    headers
        .get(header::AUTHORIZATION)
        .map(HeaderValue::as_bytes)
}

fn header_text(headers: &HeaderMap, name: &str) -> Option<String> {
    let text = headers.get(name)?.to_str().ok()?;
    Some(text.to_owned())
}
