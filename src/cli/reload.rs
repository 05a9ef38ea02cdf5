//! SIGHUP: the configuration is read again, and takes effect whole or not at all.

use std::sync::Arc;

use anyhow::Result;
use tokio::signal::unix::Signal;
use tokio::sync::Mutex;

use crate::config::{LiveConfig, Role};
use crate::db::Db;
use crate::services::presence::Presence;
use crate::services::{Context, setup};
use crate::telemetry::metrics::METRICS;
use crate::workers::{Supervisor, USUAL_PATIENCE, WorkerContext};

#[derive(Clone)]
pub struct Reloader {
    pub live: LiveConfig,
    pub role: Role,
    pub db: Db,
    pub presence: Arc<Presence>,
    /// In a role that books.
    pub crew: Option<WorkerContext>,
}

impl Reloader {
    pub fn reload_on(&self, hangups: Signal, supervisor: &Supervisor) {
        let (reloader, hangups, stop) = (
            self.clone(),
            Arc::new(Mutex::new(hangups)),
            supervisor.stop.clone(),
        );
        supervisor.spawn("reload", USUAL_PATIENCE, move |_| {
            let (reloader, hangups, stop) = (reloader.clone(), hangups.clone(), stop.clone());
            async move {
                let mut hangups = hangups.lock().await;
                while stop.run_until_cancelled(hangups.recv()).await.is_some() {
                    reloader.reload_and_report().await;
                }
            }
        });
    }

    async fn reload_and_report(&self) {
        if let Err(error) = self.reload().await {
            METRICS.reload_failed.set(1);
            tracing::error!(%error, "reload refused, so the old configuration and keys stay in use");
        }
    }

    async fn reload(&self) -> Result<()> {
        let running = self.live.current();
        let (fresh, changes) = running.read_again(self.role)?;

        // Only what the others have to know needs the database, so a key can be replaced during an outage.
        let summary = fresh.config.summary();
        if summary != running.config.summary() {
            setup::register(&Context {
                config: fresh.config.clone(),
                db: self.db.clone(),
            })
            .await?;
            self.presence.announce(summary).await?;
        }

        METRICS.declare(&fresh.config);
        self.live.replace(fresh);
        self.crew.iter().for_each(WorkerContext::start_loops);

        METRICS.reload_failed.set(0);
        tracing::info!(
            added = changes.added.join(", "),
            changed = changes.changed.join(", "),
            "secrets reloaded"
        );
        if !changes.need_restart.is_empty() {
            tracing::warn!(
                settings = changes.need_restart.join(", "),
                "these stay as they were until a restart"
            );
        }
        Ok(())
    }
}
