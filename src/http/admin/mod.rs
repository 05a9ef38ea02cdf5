//! The admin port: metrics, the API and the console. Without a token in the configuration, only the
//! metrics are served.

mod api;
pub mod auth;
mod console;
mod error;
mod metrics;
mod query;
mod state;

use std::time::Duration;

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};

use crate::config::LiveConfig;
use crate::db::{self, Db};
use crate::services::orders::Registrar;
use crate::services::status::Census;
use error::ApiError;
use state::{Admin, AdminState};

const READ_DEADLINE: Duration = Duration::from_secs(35);

const SAFETY_HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
         base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The metrics have a connection of their own, so that a slow page cannot blind the alerts. For
/// the same reason, the census does not use that one.
pub fn routes(config: LiveConfig, db: Db, metrics_db: Db, registrar: Registrar) -> Router {
    let metrics = Router::new()
        .route("/metrics", get(metrics::scrape))
        .layer(Extension(Census::new(db.clone())))
        .with_state(AdminState::new(
            config.clone(),
            metrics_db,
            registrar.clone(),
        ));

    let state = AdminState::new(config, db, registrar);
    api::routes(&state)
        .merge(console::routes())
        .route_layer(middleware::from_fn_with_state(state.clone(), guard))
        .with_state(state)
        .merge(metrics)
}

/// The rules for every route of the API and the console.
async fn guard(admin: Admin, request: Request, next: Next) -> Response {
    if admin.token().is_none() {
        return StatusCode::NOT_FOUND.into_response();
    }

    let mut response = if request.method().is_safe() {
        read_in_time(request, next).await.into_response()
    } else {
        next.run(request).await
    };

    let headers = response.headers_mut();
    for (name, value) in SAFETY_HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn read_in_time(request: Request, next: Next) -> Result<Response, ApiError> {
    db::within(READ_DEADLINE, async { Ok(next.run(request).await) }).await
}
