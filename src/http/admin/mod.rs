//! The admin port: metrics, the API and the console. Without a token in the configuration, only the
//! metrics are served.

mod api;
pub mod auth;
mod console;
mod error;
mod metrics;

use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde::de::DeserializeOwned;

use crate::config::Keyring;
use crate::db;
use crate::services::Context;
use crate::services::browse::Page;
use crate::services::recovery::{self, Action, Operator};
use error::ApiError;

const READ_DEADLINE: Duration = Duration::from_secs(35);
const LONGEST_PAGE: i64 = 1000;
const SAFETY_HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

#[derive(Clone)]
pub struct Admin {
    pub context: Context,
    pub keyring: Keyring,
}

/// `scraping` has a connection of its own, so that a slow page cannot blind the alerts.
pub fn routes(admin: Admin, scraping: Context) -> Router {
    let guarded = api::routes(&admin)
        .merge(console::routes())
        .route_layer(middleware::from_fn_with_state(admin.clone(), guard));
    let metrics = Router::new()
        .route("/metrics", get(metrics::scrape))
        .with_state(Admin { context: scraping, ..admin.clone() });
    guarded.with_state(admin).merge(metrics)
}

async fn guard(State(admin): State<Admin>, request: Request, next: Next) -> Response {
    if admin.keyring.current().admin_token.is_none() {
        return StatusCode::NOT_FOUND.into_response();
    }
    let mut response = match request.method().is_safe() {
        true => db::within(READ_DEADLINE, async { Ok::<_, ApiError>(next.run(request).await) })
            .await
            .into_response(),
        false => next.run(request).await,
    };
    for (name, value) in SAFETY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

impl Admin {
    /// As a task of its own, so that an operator who hangs up does not cut the action off halfway.
    async fn perform(
        &self,
        operator: Operator,
        action: Action,
        dry_run: bool,
    ) -> Result<crate::services::derive::correction::Correction, ApiError> {
        let context = self.context.clone();
        let task =
            tokio::spawn(async move { recovery::perform(&context, &operator, &action, dry_run).await });
        Ok(task.await.map_err(|_| db::Error::Failed("the action panicked".into()))??)
    }
}

/// The query string as a `T`. An empty value, as a form sends it, counts as absent.
fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T, ApiError> {
    let filled: Vec<_> =
        uri.query().unwrap_or_default().split('&').filter(|pair| !pair.ends_with('=')).collect();
    serde_urlencoded::from_str(&filled.join("&"))
        .map_err(|error| ApiError::Invalid(format!("the query is wrong: {error}")))
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Paging {
    /// From 1 to 1000; 50 by default
    limit: Option<i64>,
    /// The cursor that the page before gave
    cursor: Option<i64>,
}

fn page(uri: &Uri) -> Result<Page, ApiError> {
    match query(uri)? {
        Paging { limit: limit @ (None | Some(1..=LONGEST_PAGE)), cursor } => {
            Ok(Page { limit: limit.unwrap_or(50), before: cursor })
        }
        _ => Err(ApiError::Invalid(format!("`limit` must be from 1 to {LONGEST_PAGE}"))),
    }
}
