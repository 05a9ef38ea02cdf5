//! The admin port: metrics, the API and the console. Until somebody is given access, only the
//! metrics are served.

mod api;
mod auth;
mod console;
mod deadline;
mod download;
mod error;
mod guesses;
mod metrics;
mod query;
mod rights;
mod routing;
mod state;
mod upload;

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};

use crate::config::LiveConfig;
use crate::db::Db;
use crate::services::orders::Registrar;
use crate::services::status::Census;
pub use console::login_link;
pub use routing::RouteRight;
use routing::Routes;
use state::{Admin, AdminState};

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

pub struct AdminPools {
    pub general: Db,
    /// Its own, so that a slow page cannot blind the alerts.
    pub metrics: Db,
    /// Its own, so that a slow page keeps no app from being let in.
    pub tokens: Db,
}

pub fn routes(config: LiveConfig, pools: AdminPools, registrar: Registrar) -> Router {
    // The census is slow, so it does not use the metrics' connection.
    let census = Census::new(pools.general.clone());
    let state = AdminState::new(config, pools.general, pools.tokens, registrar);

    let metrics = metrics_route()
        .into_router()
        .layer(Extension(census))
        .with_state(state.on_pool(pools.metrics));

    api::router()
        .merge(console::router(&state))
        .layer(middleware::from_fn_with_state(state.clone(), guard))
        .with_state(state)
        .merge(metrics)
}

fn metrics_route() -> Routes {
    Routes::default().get("/metrics", metrics::scrape)
}

/// Every route that [`routes`] serves.
pub fn rights_of_routes() -> Vec<RouteRight> {
    let all = [
        metrics_route(),
        api::routes(),
        console::routes(),
        console::files(),
    ];
    all.into_iter().flat_map(Routes::into_list).collect()
}

/// The rules for every route of the API and the console.
async fn guard(admin: Admin, request: Request, next: Next) -> Response {
    if admin.lets_nobody_in().await {
        return StatusCode::NOT_FOUND.into_response();
    }

    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    for (name, value) in SAFETY_HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}
