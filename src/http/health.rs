//! `/healthz` and `/readyz`, on both ports. The first says whether a restart would help, and the second whether
//! a webhook could be stored.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::db::{self, Db};
use crate::services::group_commit::Inbox;
use crate::services::presence;
use crate::telemetry::pulse;

const PROBE_DEADLINE: Duration = Duration::from_secs(2);
/// The public port is open to anyone, so probes share their answer and cannot load the database.
const ANSWER_KEPT: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Health {
    db: Db,
    /// In a role that takes webhooks.
    inbox: Option<Inbox>,
    stopping: CancellationToken,
    last: Arc<Mutex<Option<(Instant, bool)>>>,
}

impl Health {
    pub fn new(db: Db, inbox: Option<Inbox>, stopping: CancellationToken) -> Self {
        Self {
            db,
            inbox,
            stopping,
            last: Arc::default(),
        }
    }

    pub fn routes(&self) -> Router {
        Router::new()
            .route("/healthz", get(alive))
            .route("/readyz", get(ready))
            .with_state(self.clone())
    }

    async fn takes_writes(&self) -> bool {
        let mut last = self.last.lock().await;
        if let Some((_, takes_writes)) = last.filter(|(at, _)| at.elapsed() < ANSWER_KEPT) {
            return takes_writes;
        }
        let takes_writes = db::within(PROBE_DEADLINE, self.probe())
            .await
            .unwrap_or(false);
        *last = Some((Instant::now(), takes_writes));
        takes_writes
    }

    async fn probe(&self) -> db::Result<bool> {
        let Some(inbox) = self.inbox.as_ref().filter(|inbox| inbox.has_failed()) else {
            return db::trial::may_store(&self.db).await.map(|()| true);
        };

        // Only a real write shows a full disk, and only a commit a standby that is away.
        db::trial::store(&self.db).await?;
        let commits = pulse::stalled()
            .iter()
            .all(|stall| stall.name != presence::HEARTBEAT);
        if commits {
            inbox.note_recovery();
        }
        Ok(commits)
    }
}

/// A loop that fails or panics is tried again, so only one that cannot be ended counts.
async fn alive() -> (StatusCode, &'static str) {
    if pulse::all().iter().any(pulse::Pulse::is_wedged) {
        return (
            StatusCode::SERVICE_UNAVAILABLE,
            "a loop hangs, and cannot be started again\n",
        );
    }
    (StatusCode::OK, "ok\n")
}

async fn ready(State(health): State<Health>) -> (StatusCode, &'static str) {
    if health.stopping.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else if health.takes_writes().await {
        (StatusCode::OK, "ready\n")
    } else {
        (
            StatusCode::SERVICE_UNAVAILABLE,
            "the database is unavailable, or takes no writes\n",
        )
    }
}
