//! The health checks of both ports. `/healthz` says whether a restart would help, and `/readyz`
//! whether a webhook could be stored.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::db::{self, Db};
use crate::services::heartbeat;
use crate::services::intake::InboxHandle;
use crate::telemetry::loop_health::{self, LoopHealth};

const PROBE_DEADLINE: Duration = Duration::from_secs(2);
/// The public port is open to anyone, so requests share a probe and cannot load the database.
const PROBE_CACHE_TIME: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct HealthProbes {
    db: Db,
    /// Present in a role that takes webhooks.
    inbox: Option<InboxHandle>,
    stopping: CancellationToken,
    last_probe: Arc<Mutex<Option<Probe>>>,
}

#[derive(Clone, Copy)]
struct Probe {
    ended_at: Instant,
    takes_writes: bool,
}

impl HealthProbes {
    pub fn new(db: Db, inbox: Option<InboxHandle>, stopping: CancellationToken) -> Self {
        Self {
            db,
            inbox,
            stopping,
            last_probe: Arc::default(),
        }
    }

    pub fn routes(&self) -> Router {
        Router::new()
            .route("/healthz", get(liveness))
            .route("/readyz", get(readiness))
            .with_state(self.clone())
    }

    async fn database_takes_writes(&self) -> bool {
        let mut last_probe = self.last_probe.lock().await;
        if let Some(probe) = *last_probe
            && probe.ended_at.elapsed() < PROBE_CACHE_TIME
        {
            return probe.takes_writes;
        }

        let probed = db::within(PROBE_DEADLINE, self.probe_database()).await;
        let takes_writes = probed.unwrap_or(false);
        *last_probe = Some(Probe {
            ended_at: Instant::now(),
            takes_writes,
        });
        takes_writes
    }

    async fn probe_database(&self) -> db::Result<bool> {
        if let Some(inbox) = &self.inbox
            && inbox.has_failed()
        {
            return self.probe_after_failure(inbox).await;
        }

        db::trial::may_store(&self.db).await?;
        Ok(true)
    }

    async fn probe_after_failure(&self, inbox: &InboxHandle) -> db::Result<bool> {
        // Only a real write shows a full disk.
        db::trial::store(&self.db).await?;

        // Only a commit shows that a standby is away, and the heartbeat commits all the time.
        let heartbeat_is_stalled = loop_health::stalled()
            .iter()
            .any(|stall| stall.name == heartbeat::HEARTBEAT);
        if heartbeat_is_stalled {
            return Ok(false);
        }

        inbox.note_recovery();
        Ok(true)
    }
}

/// A loop that fails or panics is started again, so only one that cannot be ended counts.
async fn liveness() -> (StatusCode, &'static str) {
    if loop_health::all().iter().any(LoopHealth::is_unresponsive) {
        return unavailable("a loop hangs, and cannot be started again\n");
    }
    (StatusCode::OK, "ok\n")
}

async fn readiness(State(health): State<HealthProbes>) -> (StatusCode, &'static str) {
    if health.stopping.is_cancelled() {
        return unavailable("stopping\n");
    }
    if !health.database_takes_writes().await {
        return unavailable("the database is unavailable, or takes no writes\n");
    }
    (StatusCode::OK, "ready\n")
}

fn unavailable(reason: &'static str) -> (StatusCode, &'static str) {
    (StatusCode::SERVICE_UNAVAILABLE, reason)
}
