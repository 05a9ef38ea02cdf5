//! The loops that run in the background.

mod attempts;
mod booking;
mod delivery;
pub mod housekeeping;
mod low_water_mark;
mod provider_api;
mod supervisor;

use std::sync::Arc;
use std::time::Duration;

pub use supervisor::{DEFAULT_HANG_TIMEOUT, Supervisor};
use tokio::sync::Notify;

use crate::config::{Config, LiveConfig};
use crate::db::{self, Database, Db, PoolPurpose};
use crate::services::booking::BatchesInHand;
use crate::services::booking::chores;
use crate::services::{Context, bank, lookups};
use crate::telemetry::loop_health::LoopHealth;
use delivery::SenderBells;
use low_water_mark::LowWaterMark;
use provider_api::CONCURRENT_LOOKUPS;

/// Shared by all destinations, whose turns are short.
const DELIVERY_CONNECTIONS: usize = 3;
/// A long pruning takes one, and so does settling a large import. That leaves one for the other
/// chores.
const CHORE_CONNECTIONS: usize = 3;
const CHORE_PERIOD: Duration = Duration::from_secs(5);
/// For a round that splits a failing batch, or waits for a provider whose API is down.
const LONG_HANG_TIMEOUT: Duration = Duration::from_mins(30);

/// What the loops of a replica that books share.
#[derive(Clone)]
pub struct WorkerContext {
    supervisor: Supervisor,
    config: LiveConfig,
    low_water_mark: Arc<LowWaterMark>,
    batches_in_hand: Arc<BatchesInHand>,

    // Each kind of work has a pool of its own, so that none can starve another. No pool grows with
    // the endpoints or destinations.
    booking_db: Db,
    provider_api_db: Db,
    delivery_db: Db,
    chore_db: Db,

    // These wake a loop before its next poll would. No work is lost without them.
    events_queued: Arc<Notify>,
    lookups_due: Arc<Notify>,
    messages_written: Arc<Notify>,
    routing_due: Arc<Notify>,
    sender_bells: Arc<SenderBells>,
}

impl WorkerContext {
    pub fn new(
        supervisor: Supervisor,
        config: LiveConfig,
        database: &Database,
        events_queued: Arc<Notify>,
    ) -> Self {
        let booking_loops = usize::from(config.current().config.worker.concurrency.get());
        // One more for the loop that watches the queue.
        let booking_connections = booking_loops + 1;

        Self {
            supervisor,
            config,
            low_water_mark: Arc::default(),
            batches_in_hand: Arc::default(),
            booking_db: database.pool(booking_connections, PoolPurpose::KeyedAccess),
            provider_api_db: database.pool(CONCURRENT_LOOKUPS, PoolPurpose::General),
            delivery_db: database.pool(DELIVERY_CONNECTIONS, PoolPurpose::KeyedAccess),
            chore_db: database.pool(CHORE_CONNECTIONS, PoolPurpose::General),
            events_queued,
            lookups_due: Arc::default(),
            messages_written: Arc::default(),
            routing_due: Arc::default(),
            sender_bells: Arc::default(),
        }
    }

    /// Starts each loop that the configuration calls for, and that does not run yet.
    pub fn start_loops(&self) {
        let config = self.config.current().config;
        self.start_booking(&config);
        self.start_reading_providers(&config);
        self.start_delivery(&config);
        self.start_chores();
    }

    fn start_booking(&self, config: &Config) {
        for number in 1..=config.worker.concurrency.get() {
            self.start(&format!("book {number}"), LONG_HANG_TIMEOUT, booking::book);
        }
        self.start(
            "watch the queue",
            DEFAULT_HANG_TIMEOUT,
            booking::watch_queue,
        );
    }

    fn start_reading_providers(&self, config: &Config) {
        for number in 1..=CONCURRENT_LOOKUPS {
            let name = format!("look up {number}");
            self.start(&name, DEFAULT_HANG_TIMEOUT, provider_api::look_up);
        }

        for (endpoint, _) in config.apis() {
            let endpoint = endpoint.name.clone();
            let name = format!("reconcile {endpoint}");
            self.start(&name, LONG_HANG_TIMEOUT, move |workers, loop_health| {
                provider_api::reconcile(workers, loop_health, endpoint.clone())
            });
        }

        self.start(
            "finish a restore",
            LONG_HANG_TIMEOUT,
            provider_api::finish_restore,
        );
    }

    fn start_delivery(&self, config: &Config) {
        self.start("publish", DEFAULT_HANG_TIMEOUT, delivery::publish);
        self.start("route", DEFAULT_HANG_TIMEOUT, delivery::route);

        for destination in config.destinations.keys() {
            let destination = destination.clone();
            let name = format!("deliver to {destination}");
            self.start(&name, DEFAULT_HANG_TIMEOUT, move |workers, loop_health| {
                delivery::deliver(workers, loop_health, destination.clone())
            });
        }
    }

    fn start_chores(&self) {
        self.start("prune", LONG_HANG_TIMEOUT, housekeeping::prune);
        self.start(
            "upgrade billing",
            DEFAULT_HANG_TIMEOUT,
            housekeeping::upgrade_billing,
        );
        self.start("settle", LONG_HANG_TIMEOUT, housekeeping::settle);
        self.start_chore("clear claims", |context| async move {
            chores::clear_claims(&context).await
        });
        self.start_chore("release holds", |context| async move {
            chores::requeue_unblocked(&context).await
        });
        self.start_chore("close cases", |context| async move {
            chores::close_cases(&context).await
        });
        self.start_chore("give up look-ups", |context| async move {
            lookups::give_up_unserved(&context).await
        });
        self.start_chore("match deposits", |context| async move {
            bank::do_chores(&context).await
        });
        self.start_chore("find overdue subscriptions", |context| async move {
            lookups::overdue::follow_up(&context).await
        });
    }

    fn start<F>(
        &self,
        name: &str,
        hang_timeout: Duration,
        run: impl Fn(Self, LoopHealth) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = ()> + Send + 'static,
    {
        let workers = self.clone();
        self.supervisor
            .spawn(name, hang_timeout, move |loop_health| {
                run(workers.clone(), loop_health)
            });
    }

    fn start_chore<F>(&self, name: &str, chore: fn(Context) -> F)
    where
        F: Future<Output = db::Result<()>> + Send + 'static,
    {
        let workers = self.clone();
        self.supervisor.every(name, CHORE_PERIOD, move || {
            chore(workers.context(&workers.chore_db))
        });
    }

    /// A context for one round of work, with the configuration of this moment.
    fn context(&self, db: &Db) -> Context {
        Context {
            config: self.config.current().config,
            db: db.clone(),
        }
    }

    fn is_stopping(&self) -> bool {
        self.supervisor.stop.is_cancelled()
    }
}
