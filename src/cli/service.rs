//! Puts the service together, runs it and drains it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use axum::Router;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Notify;

use super::reload::Reloader;
use crate::config::{Config, LiveConfig, Loaded, Role};
use crate::db::{Database, Use};
use crate::http::{Health, admin, server, webhooks};
use crate::services::group_commit::{Inbox, WRITERS};
use crate::services::presence::Presence;
use crate::services::{Context, setup};
use crate::telemetry::metrics::METRICS;
use crate::telemetry::traces;
use crate::workers::{self, Supervisor, USUAL_PATIENCE, WorkerContext};

const GENERAL_CONNECTIONS: usize = 4;
const RESERVE_PERIOD: Duration = Duration::from_secs(1);
const TRACES_PERIOD: Duration = Duration::from_millis(200);

pub struct Ports {
    pub public: TcpListener,
    pub admin: TcpListener,
}

pub fn bind(address: SocketAddr, section: &str) -> Result<TcpListener> {
    server::listen(address)
        .with_context(|| format!("cannot listen on {address} ({section}.listen)"))
}

pub struct Service {
    pub context: Context,

    pub reloader: Reloader,
    pub supervisor: Supervisor,
    presence: Arc<Presence>,
}

impl Service {
    /// Intake, workers and readers have a pool each, so that none can starve another.
    pub async fn start(
        loaded: Loaded,
        database: &Database,
        role: Role,
        ports: Ports,
    ) -> Result<Self> {
        // Many systems start with room for only 1024 sockets.
        _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
        let config = loaded.config.clone();
        let live = LiveConfig::new(loaded);
        let supervisor = Supervisor::default();
        let events_queued = Arc::new(Notify::new());
        let (listen, admin) = (ports.public.local_addr()?, ports.admin.local_addr()?);
        METRICS.declare(&config);
        start_traces(&supervisor, &config);

        let mut inbox = None;
        if role.takes_webhooks() {
            inbox = Some(start_intake(&supervisor, database, events_queued.clone()).await?);
        }

        let reporting = Context {
            config: config.clone(),
            db: database.pool(1, Use::General),
        };
        let presence = Arc::new(Presence::new(
            reporting.db.clone(),
            replica_name(listen),
            role,
        ));
        setup::register(&reporting).await?;
        presence.announce(config.summary()).await?;
        workers::housekeeping::start_reporting(&supervisor, reporting, presence.clone());

        let crew = role
            .works()
            .then(|| WorkerContext::new(supervisor.clone(), live.clone(), database, events_queued));
        crew.iter().for_each(WorkerContext::start_loops);

        let context = Context {
            config: config.clone(),
            db: database.pool(GENERAL_CONNECTIONS, Use::General),
        };
        let health = Health::new(
            database.pool(1, Use::General),
            inbox.clone(),
            supervisor.stop.clone(),
        );
        let mut public_routes = health.routes();
        if let Some(inbox) = inbox {
            public_routes = public_routes.merge(webhooks::routes(
                live.clone(),
                inbox,
                database.pool(1, Use::General),
            ));
        }
        let admin_routes = admin::routes(
            live.clone(),
            context.db.clone(),
            database.pool(1, Use::General),
        );
        start_port(
            &supervisor,
            "public port",
            ports.public,
            public_routes,
            &config,
        );
        start_port(
            &supervisor,
            "admin port",
            ports.admin,
            health.routes().merge(admin_routes),
            &config,
        );

        tracing::info!(%listen, %admin, ?role, version = env!("CARGO_PKG_VERSION"), "listening");
        let reloader = Reloader {
            live,
            role,
            db: context.db.clone(),
            presence: presence.clone(),
            crew,
        };
        Ok(Self {
            context,
            reloader,
            supervisor,
            presence,
        })
    }

    /// Stops accepting, and lets requests and batches finish. What is cut off was never acknowledged, or
    /// rolls back.
    pub async fn drain(self) {
        tracing::info!("draining");
        let Supervisor { stop, tasks } = &self.supervisor;
        stop.cancel();
        tasks.close();
        let finish = async {
            tasks.wait().await;
            // If this fails, the others see the connection end.
            _ = self.presence.leave().await;
        };
        match tokio::time::timeout(self.context.config.server.shutdown_timeout, finish).await {
            Ok(()) => tracing::info!("stopped"),
            Err(_) => tracing::warn!(
                unfinished = tasks.len(),
                "stopped at server.shutdown_timeout"
            ),
        }
    }
}

/// Its connections are opened before any other, and kept open, so that a limit on connections hits the others.
async fn start_intake(
    supervisor: &Supervisor,
    database: &Database,
    events_queued: Arc<Notify>,
) -> Result<Inbox> {
    let db = database.pool(WRITERS, Use::Hot);
    db.reserve().await?;

    let (inbox, writer) = Inbox::new(db.clone(), events_queued);
    for number in 1..=WRITERS {
        let writer = writer.clone();
        supervisor.spawn(&format!("store {number}"), USUAL_PATIENCE, move |pulse| {
            writer.clone().run(pulse)
        });
    }
    supervisor.every("reserve connections", RESERVE_PERIOD, move || {
        let db = db.clone();
        async move { db.reserve().await }
    });
    Ok(inbox)
}

fn start_port(
    supervisor: &Supervisor,
    name: &str,
    listener: TcpListener,
    routes: Router,
    config: &Config,
) {
    let (listener, limits) = (Arc::new(listener), config.server.clone());
    let Supervisor { stop, tasks } = supervisor.clone();
    supervisor.spawn(name, USUAL_PATIENCE, move |_| {
        server::serve(
            listener.clone(),
            routes.clone(),
            limits.clone(),
            stop.clone(),
            tasks.clone(),
        )
    });
}

fn start_traces(supervisor: &Supervisor, config: &Config) {
    let Some(collector) = &config.telemetry.otlp_endpoint else {
        return;
    };
    let exporter = traces::Exporter::new(collector.0.clone());
    supervisor.every("send traces", TRACES_PERIOD, move || {
        let exporter = exporter.clone();
        async move { exporter.send_queued().await }
    });
}

fn replica_name(listen: SocketAddr) -> String {
    let host = nix::unistd::gethostname().unwrap_or_default();
    format!("{}:{}", host.to_string_lossy(), listen.port())
}

pub struct StopSignals([Signal; 2]);

impl StopSignals {
    pub fn listen() -> Result<Self> {
        Ok(Self([
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        ]))
    }

    pub async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}
