//! The loops that run in the background. Each ends at its next pause once `stop` is cancelled.

mod asking;
mod booking;
mod delivering;
pub mod housekeeping;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::config::{Config, Keyring};
use crate::db::{Database, Use};
use crate::services::Context;
use crate::telemetry::Throttle;

/// The pause before the database is tried again.
const OUTAGE_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone)]
struct Crew {
    context: Context,
    keyring: Keyring,
    /// These three only shorten a poll.
    events_queued: Arc<Notify>,
    lookups_due: Arc<Notify>,
    messages_written: watch::Sender<()>,
    stop: CancellationToken,
}

/// Each kind of work has a pool of its own, so that none can starve another.
pub fn start(
    config: &Arc<Config>,
    database: &Database,
    keyring: Keyring,
    events_queued: Arc<Notify>,
    stop: CancellationToken,
    tasks: &TaskTracker,
) {
    let context = |size, purpose| Context { config: config.clone(), db: database.pool(size, purpose) };
    let workers = usize::from(config.worker.concurrency.get());
    // A worker holds its transaction while it records its claim on a second connection.
    let crew = Crew {
        context: context(2 * workers + 1, Use::Hot),
        keyring,
        events_queued,
        lookups_due: Arc::default(),
        messages_written: watch::Sender::new(()),
        stop,
    };
    for _ in 0..workers {
        tasks.spawn(booking::book(crew.clone()));
    }
    tasks.spawn(booking::watch_queue(crew.clone()));

    // A scheduled reconciliation books what it finds, and so can hold a connection while it needs another.
    let askers = Crew {
        context: context(asking::LOOKUPS_AT_ONCE + config.apis().count(), Use::General),
        ..crew.clone()
    };
    for _ in 0..asking::LOOKUPS_AT_ONCE {
        tasks.spawn(asking::look_up(askers.clone()));
    }
    for (endpoint, api) in config.apis() {
        if let Some(every) = api.reconcile_every {
            tasks.spawn(asking::reconcile(askers.clone(), endpoint.clone(), every));
        }
    }

    tasks.spawn(housekeeping::prune(Crew { context: context(1, Use::General), ..crew.clone() }));
    for destination in config.destinations.values() {
        tasks.spawn(delivering::deliver(
            Crew { context: context(1, Use::Hot), ..crew.clone() },
            destination.clone(),
        ));
    }
}

impl Crew {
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
