//! The loops that run in the background. Each ends at its next pause once `stop` is cancelled.

mod booking;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::services::Context;
use crate::telemetry::Throttle;

/// The pause before the database is tried again.
const OUTAGE_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Crew {
    pub context: Context,
    /// Only shortens a poll.
    pub events_queued: Arc<Notify>,
    pub stop: CancellationToken,
}

impl Crew {
    pub fn start(&self, tasks: &TaskTracker) {
        for _ in 0..self.context.config.worker.concurrency.get() {
            tasks.spawn(booking::book(self.clone()));
        }
        tasks.spawn(booking::watch_queue(self.clone()));
    }

    /// Sleeps, and returns whether to go on.
    async fn pause(&self, duration: Duration) -> bool {
        self.stop.run_until_cancelled(tokio::time::sleep(duration)).await.is_some()
    }

    async fn pause_after(&self, error: &impl std::fmt::Display) {
        static FAILURES: Throttle = Throttle::new(1);
        if FAILURES.allows() {
            tracing::error!(%error, "background work is paused, and will resume by itself");
        }
        self.pause(OUTAGE_PAUSE).await;
    }
}
