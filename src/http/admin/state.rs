//! What the admin port holds, and what each request gets of it.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use super::error::ApiError;
use crate::config::{Keys, LiveConfig, LoadedConfig};
use crate::db::{self, Db};
use crate::domain::secret::Secret;
use crate::services::Context;
use crate::services::correction::Correction;
use crate::services::orders::Registrar;
use crate::services::recovery::{self, Action, Operator};

/// The router's state.
#[derive(Clone)]
pub struct AdminState {
    config: LiveConfig,
    db: Db,
    registrar: Registrar,
}

impl AdminState {
    pub fn new(config: LiveConfig, db: Db, registrar: Registrar) -> Self {
        Self {
            config,
            db,
            registrar,
        }
    }
}

/// One request's way to the services, with the configuration of that moment. Every handler takes
/// it. It checks nothing: the API's middleware asks for the token, and the console for a session.
pub struct Admin {
    pub context: Context,
    pub keys: Arc<Keys>,
    pub registrar: Registrar,
}

impl FromRequestParts<AdminState> for Admin {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, state: &AdminState) -> Result<Self, Infallible> {
        let LoadedConfig { config, keys } = state.config.current();
        let db = state.db.clone();
        let context = Context { config, db };
        let registrar = state.registrar.clone();
        Ok(Self {
            context,
            keys,
            registrar,
        })
    }
}

/// An action, as someone asks for it.
pub struct ActionRequest {
    pub operator: Operator,
    pub action: Action,
    pub dry_run: bool,
}

impl Admin {
    /// The admin token, if one is configured.
    pub fn token(&self) -> Option<&Secret> {
        self.keys.admin_token.as_ref()
    }

    /// Runs as a task of its own, so that an operator who hangs up does not cut the action off
    /// halfway.
    pub async fn perform(&self, request: ActionRequest) -> Result<Correction, ApiError> {
        let context = self.context.clone();
        let task = tokio::spawn(async move {
            let ActionRequest {
                operator,
                action,
                dry_run,
            } = request;
            recovery::perform(&context, &operator, &action, dry_run).await
        });

        match task.await {
            Ok(result) => Ok(result?),
            Err(_) => Err(db::Error::Failed("the action panicked".into()).into()),
        }
    }
}
