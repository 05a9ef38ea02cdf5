//! The admin port's API. Without a token in the configuration, none of it is served.

mod error;
mod messages;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::get;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::config::Keyring;
use crate::services::Context;
use error::ApiError;

pub fn routes(context: Context, keyring: Keyring) -> Router {
    if keyring.current().admin_token.is_none() {
        return Router::new();
    }
    Router::new()
        .route("/api/v1/messages", get(messages::list))
        .route_layer(middleware::from_fn_with_state(keyring, require_token))
        .with_state(context)
}

/// Compares hashes, so that not even the token's length shows in the time taken.
fn is_admin_token(keyring: &Keyring, given: &[u8]) -> bool {
    let keys = keyring.current();
    keys.admin_token
        .as_ref()
        .is_some_and(|token| Sha256::digest(token.expose()).ct_eq(&Sha256::digest(given)).into())
}

async fn require_token(
    State(keyring): State<Keyring>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let given =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match given {
        Some((scheme, token))
            if scheme.eq_ignore_ascii_case("bearer") && is_admin_token(&keyring, token.trim().as_bytes()) =>
        {
            Ok(next.run(request).await)
        }
        _ => Err(ApiError::Unauthorized),
    }
}
