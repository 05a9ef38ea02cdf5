//! What the admin port holds, and what each request gets of it.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;

use super::error::ApiError;
use super::guesses::Guesses;
use crate::config::{Keys, LiveConfig, LoadedConfig};
use crate::db::{self, Db};
use crate::services::access::{FeedReaders, TokenDirectory, TokenHolder};
use crate::services::orders::Registrar;
use crate::services::{self, Context};
use crate::telemetry::metrics::Entrance;

/// The router's state.
#[derive(Clone)]
pub struct AdminState {
    config: LiveConfig,
    db: Db,
    registrar: Registrar,
    tokens: Arc<TokenDirectory>,
    guesses: Arc<Guesses>,
    feed_readers: Arc<FeedReaders>,
}

impl AdminState {
    pub fn new(config: LiveConfig, db: Db, tokens_db: Db, registrar: Registrar) -> Self {
        Self {
            config,
            db,
            registrar,
            tokens: Arc::new(TokenDirectory::new(tokens_db)),
            guesses: Arc::new(Guesses::new()),
            feed_readers: Arc::default(),
        }
    }

    /// The same state, for routes that read through another pool.
    pub fn on_pool(&self, db: Db) -> Self {
        Self { db, ..self.clone() }
    }

    pub fn for_request(&self) -> Admin {
        let LoadedConfig { config, keys } = self.config.current();
        let db = self.db.clone();
        Admin {
            context: Context { config, db },
            keys,
            registrar: self.registrar.clone(),
            tokens: self.tokens.clone(),
            guesses: self.guesses.clone(),
            feed_readers: self.feed_readers.clone(),
        }
    }
}

/// One request's way to the services, with the configuration of that moment. It checks nothing, so
/// a handler gets it only through its [guard](super::rights::Guard).
#[derive(Clone)]
pub struct Admin {
    pub context: Context,
    pub keys: Arc<Keys>,
    pub registrar: Registrar,
    pub guesses: Arc<Guesses>,
    pub feed_readers: Arc<FeedReaders>,
    tokens: Arc<TokenDirectory>,
}

// For middleware.
impl FromRequestParts<AdminState> for Admin {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, state: &AdminState) -> Result<Self, Infallible> {
        Ok(state.for_request())
    }
}

impl Admin {
    /// Whether nobody was ever given access. While Postgres is away that is not known, and each
    /// route answers for itself.
    pub async fn lets_nobody_in(&self) -> bool {
        if self.keys.admin_token.is_some() || self.context.config.admin.oidc.is_some() {
            return false;
        }
        matches!(self.tokens.any_was_made().await, Ok(false))
    }

    /// Whose token this is. A wrong one is counted, and may be slowed down.
    pub async fn identify(&self, token: &str, entrance: Entrance) -> Result<TokenHolder, ApiError> {
        if let Some(holder) = self.tokens.identify(&self.keys, token).await? {
            return Ok(holder);
        }
        let wrong = ApiError::Unauthorized("that token is unknown, expired or revoked".into());
        Err(self.guesses.refuse(entrance, wrong).await)
    }

    /// Runs as a task of its own, so that an operator who hangs up does not cut the work off
    /// halfway.
    pub async fn run_to_its_end<T: Send + 'static, Work>(
        &self,
        work: impl FnOnce(Context) -> Work,
    ) -> Result<T, ApiError>
    where
        Work: Future<Output = Result<T, services::Error>> + Send + 'static,
    {
        match tokio::spawn(work(self.context.clone())).await {
            Ok(result) => Ok(result?),
            Err(_) => Err(db::Error::Failed("the action panicked".into()).into()),
        }
    }
}
