//! The loops that run in the background.

mod asking;
mod booking;
mod delivering;
mod floor;
pub mod housekeeping;
mod supervisor;

use std::sync::Arc;
use std::time::Duration;

pub use supervisor::{Supervisor, USUAL_PATIENCE};
use tokio::sync::{Notify, watch};

use crate::config::LiveConfig;
use crate::db::{self, Database, Db, Use};
use crate::services::booking::chores;
use crate::services::{Context, lookups};
use crate::telemetry::pulse::Pulse;
use floor::Floor;

/// Shared by all destinations, whose turns are short.
const DELIVERY_CONNECTIONS: usize = 3;
/// A long pruning leaves one for the rest.
const CHORE_CONNECTIONS: usize = 2;
const CHORE_PERIOD: Duration = Duration::from_secs(5);
/// For a round that splits a failing batch, or waits for a provider whose API is down.
const LONG_PATIENCE: Duration = Duration::from_secs(1800);

/// What the loops of a replica that books share. Each kind of work has a pool of its own, so that none can starve
/// another, and no pool grows with the endpoints or destinations.
#[derive(Clone)]
pub struct WorkerContext {
    supervisor: Supervisor,
    config: LiveConfig,
    booking_db: Db,
    asking_db: Db,
    delivery_db: Db,
    chore_db: Db,
    floor: Arc<Floor>,
    /// These four only shorten a poll.
    events_queued: Arc<Notify>,
    lookups_due: Arc<Notify>,
    messages_written: Arc<Notify>,
    feed_grown: watch::Sender<()>,
}

impl WorkerContext {
    pub fn new(
        supervisor: Supervisor,
        config: LiveConfig,
        database: &Database,
        events_queued: Arc<Notify>,
    ) -> Self {
        let workers = usize::from(config.current().config.worker.concurrency.get());
        Self {
            supervisor,
            config,
            booking_db: database.pool(workers + 1, Use::Hot),
            asking_db: database.pool(asking::LOOKUPS_AT_ONCE, Use::General),
            delivery_db: database.pool(DELIVERY_CONNECTIONS, Use::Hot),
            chore_db: database.pool(CHORE_CONNECTIONS, Use::General),
            floor: Arc::default(),
            events_queued,
            lookups_due: Arc::default(),
            messages_written: Arc::default(),
            feed_grown: watch::Sender::new(()),
        }
    }

    /// Starts each loop that the configuration calls for, and that does not run yet.
    pub fn start_loops(&self) {
        let config = self.config.current().config;
        for number in 1..=config.worker.concurrency.get() {
            self.start(&format!("book {number}"), LONG_PATIENCE, booking::book);
        }
        self.start("watch the queue", USUAL_PATIENCE, booking::watch_queue);

        for number in 1..=asking::LOOKUPS_AT_ONCE {
            self.start(
                &format!("look up {number}"),
                USUAL_PATIENCE,
                asking::look_up,
            );
        }
        for (endpoint, _) in config.apis() {
            let name = endpoint.name.clone();
            self.start(
                &format!("reconcile {name}"),
                LONG_PATIENCE,
                move |shared, pulse| asking::reconcile(shared, pulse, name.clone()),
            );
        }
        self.start("finish a restore", LONG_PATIENCE, asking::finish_restore);

        self.start("publish", USUAL_PATIENCE, delivering::publish);
        for name in config.destinations.keys() {
            let destination = name.clone();
            self.start(
                &format!("deliver to {name}"),
                USUAL_PATIENCE,
                move |shared, pulse| delivering::deliver(shared, pulse, destination.clone()),
            );
        }

        self.start("prune", LONG_PATIENCE, housekeeping::prune);
        self.start_chore("clear claims", |context| async move {
            chores::clear_claims(&context).await
        });
        self.start_chore("release holds", |context| async move {
            chores::release_holds(&context).await
        });
        self.start_chore("close cases", |context| async move {
            chores::close_cases(&context).await
        });
        self.start_chore("give up look-ups", |context| async move {
            lookups::give_up_unserved(&context).await
        });
    }

    fn start<F>(
        &self,
        name: &str,
        patience: Duration,
        run: impl Fn(Self, Pulse) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = ()> + Send + 'static,
    {
        let shared = self.clone();
        self.supervisor
            .spawn(name, patience, move |pulse| run(shared.clone(), pulse));
    }

    fn start_chore<F>(&self, name: &str, chore: fn(Context) -> F)
    where
        F: Future<Output = db::Result<()>> + Send + 'static,
    {
        let shared = self.clone();
        self.supervisor.every(name, CHORE_PERIOD, move || {
            chore(shared.context(&shared.chore_db))
        });
    }

    /// With the configuration of this moment.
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
