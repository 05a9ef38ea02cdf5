//! SIGHUP: the configuration is read again, and takes effect whole or not at all.

use std::sync::Arc;

use anyhow::Result;
use tokio::signal::unix::Signal;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::config::{Changes, Config, LiveConfig, Role};
use crate::db::Db;
use crate::services::heartbeat::HeartbeatSender;
use crate::services::{Context, setup};
use crate::telemetry::metrics::METRICS;
use crate::workers::{DEFAULT_HANG_TIMEOUT, Supervisor, WorkerContext};

/// All that a reload changes or informs.
#[derive(Clone)]
pub struct Reloader {
    pub live: LiveConfig,
    pub role: Role,
    pub db: Db,
    pub heartbeat_sender: Arc<HeartbeatSender>,
    /// Present in a role that books.
    pub workers: Option<WorkerContext>,
}

impl Reloader {
    /// Starts the loop that reloads at each of these signals.
    pub fn start(&self, hangups: Signal, supervisor: &Supervisor) {
        let reloader = self.clone();
        // Shared, so that the loop gets the same stream when it is started again.
        let hangups = Arc::new(Mutex::new(hangups));
        let stop = supervisor.stop.clone();

        supervisor.spawn("reload", DEFAULT_HANG_TIMEOUT, move |_| {
            reloader.clone().run(hangups.clone(), stop.clone())
        });
    }

    async fn run(self, hangups: Arc<Mutex<Signal>>, stop: CancellationToken) {
        let mut hangups = hangups.lock().await;
        while stop.run_until_cancelled(hangups.recv()).await.is_some() {
            match self.reload().await {
                Ok(changes) => report_success(&changes),
                Err(error) => report_refusal(&error),
            }
        }
    }

    async fn reload(&self) -> Result<Changes> {
        let running = self.live.current();
        let reloaded = running.read_again(self.role)?;
        let fresh = reloaded.loaded;
        self.announce_if_changed(&running.config, &fresh.config)
            .await?;

        METRICS.declare(&fresh.config);
        self.live.replace(fresh);
        if let Some(workers) = &self.workers {
            workers.start_loops();
        }
        Ok(reloaded.changes)
    }

    /// Only a change that the other replicas have to know needs the database, so a key can be
    /// replaced during an outage.
    async fn announce_if_changed(&self, running: &Config, fresh: &Arc<Config>) -> Result<()> {
        let summary = fresh.summary();
        if summary == running.summary() {
            return Ok(());
        }

        let context = Context {
            config: fresh.clone(),
            db: self.db.clone(),
        };
        setup::register(&context).await?;
        self.heartbeat_sender.send_with_settings(summary).await?;
        Ok(())
    }
}

fn report_success(changes: &Changes) {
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
}

fn report_refusal(error: &anyhow::Error) {
    METRICS.reload_failed.set(1);
    tracing::error!(%error, "reload refused, so the old configuration and keys stay in use");
}
