//! Puts the service together, runs it and drains it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::config::{Config, Keyring, Role};
use crate::db::{Database, Use};
use crate::http::{Health, admin, server, webhooks};
use crate::services::group_commit::{Inbox, WRITERS};
use crate::services::{Context, setup};
use crate::telemetry::metrics::METRICS;
use crate::telemetry::traces;
use crate::workers;

const GENERAL_CONNECTIONS: usize = 4;

pub struct Ports {
    pub public: TcpListener,
    pub admin: TcpListener,
}

pub fn bind(address: SocketAddr, section: &str) -> Result<TcpListener> {
    server::listen(address).with_context(|| format!("cannot listen on {address} ({section}.listen)"))
}

pub struct Service {
    pub context: Context,
    stop: CancellationToken,
    tasks: TaskTracker,
    shutdown_timeout: Duration,
}

impl Service {
    pub async fn start(
        config: Arc<Config>,
        database: &Database,
        role: Role,
        keyring: Keyring,
        ports: Ports,
    ) -> Result<Self> {
        // Many systems start with room for only 1024 sockets.
        _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
        let (stop, tasks, events_queued) =
            (CancellationToken::new(), TaskTracker::new(), Arc::new(Notify::new()));
        // Intake, workers and readers have a pool each, so that none can starve another.
        let context =
            Context { config: config.clone(), db: database.pool(GENERAL_CONNECTIONS, Use::General) };
        let health = Health::new(database.pool(1, Use::General), stop.clone());

        let housekeeping = Context { config: config.clone(), db: database.pool(2, Use::General) };
        METRICS.declare(&config);
        if let Some(collector) = &config.telemetry.otlp_endpoint {
            traces::export_to(collector.0.clone());
        }
        tasks.spawn(workers::housekeeping::flush_activity(housekeeping.clone(), stop.clone()));
        setup::register(&context).await?;

        let mut public = health.routes();
        if role != Role::Worker {
            let inbox = Inbox::start(&database.pool(WRITERS, Use::Hot), &events_queued, &tasks);
            public = public.merge(webhooks::routes(
                config.clone(),
                keyring.clone(),
                inbox,
                database.pool(1, Use::General),
            ));
        }
        if role != Role::Intake {
            workers::start(&config, database, keyring.clone(), events_queued, stop.clone(), &tasks);
        }

        let (listen, admin) = (ports.public.local_addr()?, ports.admin.local_addr()?);
        for (listener, router) in [
            (ports.public, public),
            (
                ports.admin,
                health
                    .routes()
                    .merge(admin::routes(admin::Admin { context: context.clone(), keyring }, housekeeping)),
            ),
        ] {
            tasks.spawn(server::serve(listener, router, config.server.clone(), stop.clone(), tasks.clone()));
        }
        tracing::info!(%listen, %admin, ?role, version = env!("CARGO_PKG_VERSION"), "listening");
        Ok(Self { context, stop, tasks, shutdown_timeout: config.server.shutdown_timeout })
    }

    /// Stops accepting, and lets requests and batches finish. What is cut off was never acknowledged, or
    /// rolls back.
    pub async fn drain(self) {
        tracing::info!("draining");
        self.stop.cancel();
        self.tasks.close();
        match tokio::time::timeout(self.shutdown_timeout, self.tasks.wait()).await {
            Ok(()) => tracing::info!("stopped"),
            Err(_) => tracing::warn!(unfinished = self.tasks.len(), "stopped at server.shutdown_timeout"),
        }
    }
}

pub struct StopSignals([Signal; 2]);

impl StopSignals {
    pub fn listen() -> Result<Self> {
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    pub async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}
