//! The admin port: metrics, the API and the console. Without a token in the configuration, only the
//! metrics are served.

mod api;
pub mod auth;
mod console;
mod error;
mod metrics;
mod query;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{FromRef, Request, State};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use crate::config::{Keys, LiveConfig, Loaded};
use crate::db::{self, Db};
use crate::services::Context;

use crate::services::recovery::{self, Action, Operator};
use error::ApiError;

const READ_DEADLINE: Duration = Duration::from_secs(35);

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
pub struct Port {
    config: LiveConfig,
    db: Db,
}

/// One request's view, with the configuration of that moment.
#[derive(Clone)]
pub struct Admin {
    pub context: Context,
    pub keys: Arc<Keys>,
}

impl FromRef<Port> for Admin {
    fn from_ref(port: &Port) -> Self {
        let Loaded { config, keys } = port.config.current();
        Self {
            context: Context {
                config,
                db: port.db.clone(),
            },
            keys,
        }
    }
}

/// `scraping` is a connection of its own, so that a slow page cannot blind the alerts.
pub fn routes(config: LiveConfig, db: Db, scraping: Db) -> Router {
    let port = Port {
        config: config.clone(),
        db,
    };
    let guarded = api::routes(&port)
        .merge(console::routes())
        .route_layer(middleware::from_fn_with_state(port.clone(), guard));
    let metrics = Router::new()
        .route("/metrics", get(metrics::scrape))
        .with_state(Port {
            config,
            db: scraping,
        });
    guarded.with_state(port).merge(metrics)
}

async fn guard(State(admin): State<Admin>, request: Request, next: Next) -> Response {
    if admin.keys.admin_token.is_none() {
        return StatusCode::NOT_FOUND.into_response();
    }
    let mut response = match request.method().is_safe() {
        true => db::within(READ_DEADLINE, async {
            Ok::<_, ApiError>(next.run(request).await)
        })
        .await
        .into_response(),
        false => next.run(request).await,
    };
    for (name, value) in SAFETY_HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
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
            tokio::spawn(
                async move { recovery::perform(&context, &operator, &action, dry_run).await },
            );
        Ok(task
            .await
            .map_err(|_| db::Error::Failed("the action panicked".into()))??)
    }
}
