//! `/healthz` and `/readyz`, on both ports.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::db::{self, Db};

const PING_DEADLINE: Duration = Duration::from_secs(2);
/// The public port is open to anyone, so probes share their answer and cannot load the database.
const ANSWER_KEPT: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Health {
    db: Db,
    stopping: CancellationToken,
    last: Arc<Mutex<Option<(Instant, bool)>>>,
}

impl Health {
    pub fn new(db: Db, stopping: CancellationToken) -> Self {
        Self { db, stopping, last: Arc::default() }
    }

    pub fn routes(&self) -> Router {
        Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready)).with_state(self.clone())
    }

    async fn database_answers(&self) -> bool {
        let mut last = self.last.lock().await;
        if let Some((_, answers)) = last.filter(|(at, _)| at.elapsed() < ANSWER_KEPT) {
            return answers;
        }
        let answers = db::within(PING_DEADLINE, self.db.ping()).await.is_ok();
        *last = Some((Instant::now(), answers));
        answers
    }
}

async fn ready(State(health): State<Health>) -> (StatusCode, &'static str) {
    if health.stopping.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else if health.database_answers().await {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the database is unavailable\n")
    }
}
