//! The loops that run in the background. Each ends at its next pause once `stop` is cancelled.

mod asking;
mod booking;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::db::Db;
use crate::services::Context;
use crate::telemetry::Throttle;

/// The pause before the database is tried again.
const OUTAGE_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Crew {
    pub context: Context,
    /// These only shorten a poll.
    pub events_queued: Arc<Notify>,
    pub lookups_due: Arc<Notify>,
    pub stop: CancellationToken,
}

impl Crew {
    /// `asking` is the pool for those who ask providers, so that they cannot starve the booking.
    pub fn start(&self, asking: Db, tasks: &TaskTracker) {
        for _ in 0..self.context.config.worker.concurrency.get() {
            tasks.spawn(booking::book(self.clone()));
        }
        tasks.spawn(booking::watch_queue(self.clone()));

        let config = &self.context.config;
        let askers = Self { context: Context { config: config.clone(), db: asking }, ..self.clone() };
        for _ in 0..asking::LOOKUPS_AT_ONCE {
            tasks.spawn(asking::look_up(askers.clone()));
        }
        for (endpoint, api) in config.apis() {
            if let Some(every) = api.reconcile_every {
                tasks.spawn(asking::reconcile(askers.clone(), endpoint.clone(), every));
            }
        }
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
