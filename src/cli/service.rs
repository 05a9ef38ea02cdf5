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
use crate::config::{Config, ConfigError, LiveConfig, LoadedConfig, Role};
use crate::db::{Database, Db, PoolPurpose};
use crate::http::{HealthProbes, admin, server, webhooks};
use crate::services::group_commit::{CommitHandle, GroupWork, WRITERS};
use crate::services::heartbeat::HeartbeatSender;
use crate::services::intake::{InboxHandle, Webhooks};
use crate::services::orders::Registrations;
use crate::services::{self, Context, setup};
use crate::telemetry::metrics::METRICS;
use crate::telemetry::traces;
use crate::workers::{DEFAULT_HANG_TIMEOUT, Supervisor, WorkerContext, housekeeping};

const GENERAL_CONNECTIONS: usize = 4;
/// How often intake opens again the connections that it has lost.
const RESERVE_PERIOD: Duration = Duration::from_secs(1);
const TRACES_CHECK_PERIOD: Duration = Duration::from_secs(1);

pub struct Ports {
    pub public: TcpListener,
    pub admin: TcpListener,
}

/// `section` names the table of the configuration that gave the address, for the error.
pub fn bind(address: SocketAddr, section: &str) -> Result<TcpListener> {
    server::listen(address)
        .with_context(|| format!("cannot listen on {address} ({section}.listen)"))
}

/// A running replica.
pub struct Service {
    pub context: Context,
    supervisor: Supervisor,
    reloader: Reloader,
    heartbeat_sender: Arc<HeartbeatSender>,
}

impl Service {
    /// Intake, workers and readers have a pool each, so that none can starve another.
    pub async fn start(
        loaded: LoadedConfig,
        database: &Database,
        role: Role,
        ports: Ports,
    ) -> Result<Self> {
        raise_open_file_limit();
        let public_address = ports.public.local_addr()?;
        let admin_address = ports.admin.local_addr()?;

        let config = loaded.config.clone();
        METRICS.declare(&config);

        let startup = Startup {
            supervisor: Supervisor::default(),
            config: config.clone(),
            live: LiveConfig::new(loaded),
            database,
            role,
            events_queued: Arc::default(),
        };
        startup.start_traces();
        let inbox = startup.start_intake().await?;
        let heartbeat_sender = startup.join_fleet(public_address).await?;
        let workers = startup.start_workers();
        startup.start_checking_attention();
        let db = database.pool(GENERAL_CONNECTIONS, PoolPurpose::General);
        startup.serve_ports(ports, inbox, db.clone());

        tracing::info!(
            listen = %public_address,
            admin = %admin_address,
            ?role,
            version = env!("CARGO_PKG_VERSION"),
            "listening"
        );
        let reloader = Reloader {
            live: startup.live,
            role,
            db: db.clone(),
            heartbeat_sender: heartbeat_sender.clone(),
            workers,
        };
        Ok(Self {
            context: Context { config, db },
            supervisor: startup.supervisor,
            reloader,
            heartbeat_sender,
        })
    }

    /// From now on, each of these signals makes the service read its configuration again.
    pub fn reload_on(&self, hangups: Signal) {
        self.reloader.start(hangups, &self.supervisor);
    }

    /// Stops accepting, and lets requests and batches finish. What is cut off was never
    /// acknowledged, or rolls back.
    pub async fn drain(self) {
        tracing::info!("draining");
        let tasks = &self.supervisor.tasks;
        self.supervisor.stop.cancel();
        tasks.close();

        let finish = async {
            tasks.wait().await;
            // If this fails, the other replicas see the connection end.
            _ = self.heartbeat_sender.note_stopped().await;
            traces::shut_down().await;
        };
        let timeout = self.context.config.server.shutdown_timeout;
        match tokio::time::timeout(timeout, finish).await {
            Ok(()) => tracing::info!("stopped"),
            Err(_) => tracing::warn!(
                unfinished = tasks.len(),
                "stopped at server.shutdown_timeout"
            ),
        }
    }
}

/// What the steps of starting a service share.
struct Startup<'a> {
    supervisor: Supervisor,
    config: Arc<Config>,
    live: LiveConfig,
    database: &'a Database,
    role: Role,
    /// Intake wakes the workers with this.
    events_queued: Arc<Notify>,
}

impl Startup<'_> {
    /// The exporter has a thread of its own. This loop shows its failures where all others show.
    fn start_traces(&self) {
        let settings = &self.config.telemetry;
        if settings.otlp_endpoint.is_none() {
            return;
        }
        traces::start(settings);

        let check = || async { traces::check_collector() };
        self.supervisor
            .every("send traces", TRACES_CHECK_PERIOD, check);
    }

    /// Returns `None` in a role that takes no webhooks.
    ///
    /// Intake opens its connections before any other, and keeps them open, so that the database's
    /// limit on connections hits the others.
    async fn start_intake(&self) -> Result<Option<InboxHandle>> {
        if !self.role.takes_webhooks() {
            return Ok(None);
        }
        let db = self.database.pool(WRITERS, PoolPurpose::KeyedAccess);
        db.reserve().await?;

        let new_events = self.events_queued.clone();
        let inbox = self.start_writers("store", db.clone(), Webhooks { new_events });
        self.supervisor
            .every("reserve connections", RESERVE_PERIOD, move || {
                let db = db.clone();
                async move { db.reserve().await }
            });
        Ok(Some(inbox))
    }

    /// Starts the loops that commit one kind of request in groups.
    fn start_writers<W: GroupWork>(&self, name: &str, db: Db, work: W) -> CommitHandle<W> {
        let (handle, writer) = CommitHandle::new(db, work);
        for number in 1..=WRITERS {
            let name = format!("{name} {number}");
            let writer = writer.clone();
            self.supervisor
                .spawn(&name, DEFAULT_HANG_TIMEOUT, move |loop_health| {
                    writer.clone().run(loop_health)
                });
        }
        handle
    }

    /// Makes this replica and its configuration known to the others, and starts its heartbeat.
    async fn join_fleet(&self, public_address: SocketAddr) -> Result<Arc<HeartbeatSender>> {
        let context = Context {
            config: self.config.clone(),
            db: self.single_connection(),
        };
        let name = replica_name(public_address);
        let heartbeat_sender = Arc::new(HeartbeatSender::new(context.db.clone(), name, self.role));

        put_accounting_in_force(&context).await?;
        setup::register(&context).await?;
        heartbeat_sender
            .send_with_settings(self.config.summary())
            .await?;
        housekeeping::start_reporting(&self.supervisor, context, heartbeat_sender.clone());
        Ok(heartbeat_sender)
    }

    /// Returns `None` in a role that only takes webhooks.
    fn start_workers(&self) -> Option<WorkerContext> {
        if !self.role.books_and_delivers() {
            return None;
        }

        let workers = WorkerContext::new(
            self.supervisor.clone(),
            self.live.clone(),
            self.database,
            self.events_queued.clone(),
        );
        workers.start_loops();
        Some(workers)
    }

    fn start_checking_attention(&self) {
        let db = self.single_connection();
        housekeeping::start_checking_attention(&self.supervisor, self.live.clone(), db);
    }

    fn serve_ports(&self, ports: Ports, inbox: Option<InboxHandle>, admin_db: Db) {
        let stopping = self.supervisor.stop.clone();
        let health = HealthProbes::new(self.single_connection(), inbox.clone(), stopping);

        let mut public_routes = health.routes();
        if let Some(inbox) = inbox {
            let webhooks = webhooks::routes(self.live.clone(), inbox, self.single_connection());
            public_routes = public_routes.merge(webhooks);
        }

        let orders_db = self.database.pool(WRITERS, PoolPurpose::KeyedAccess);
        let registrar = self.start_writers("register orders", orders_db, Registrations::default());
        let pools = admin::AdminPools {
            general: admin_db,
            metrics: self.single_connection(),
            tokens: self.single_connection(),
        };
        let admin = admin::routes(self.live.clone(), pools, registrar);
        let admin_routes = health.routes().merge(admin);

        self.serve_port("public port", ports.public, public_routes);
        self.serve_port("admin port", ports.admin, admin_routes);
    }

    fn serve_port(&self, name: &str, listener: TcpListener, routes: Router) {
        let listener = Arc::new(listener);
        let limits = self.config.server.clone();
        let Supervisor { stop, tasks } = self.supervisor.clone();

        self.supervisor.spawn(name, DEFAULT_HANG_TIMEOUT, move |_| {
            server::serve(
                listener.clone(),
                routes.clone(),
                limits.clone(),
                stop.clone(),
                tasks.clone(),
            )
        });
    }

    /// A new pool of one connection.
    fn single_connection(&self) -> Db {
        self.database.pool(1, PoolPurpose::General)
    }
}

/// Many systems start a process with room for only 1024 sockets.
fn raise_open_file_limit() {
    if let Ok((_, hard_limit)) = getrlimit(Resource::RLIMIT_NOFILE) {
        _ = setrlimit(Resource::RLIMIT_NOFILE, hard_limit, hard_limit);
    }
}

fn replica_name(public_address: SocketAddr) -> String {
    let host = nix::unistd::gethostname().unwrap_or_default();
    format!("{}:{}", host.to_string_lossy(), public_address.port())
}

/// SIGTERM and SIGINT.
pub struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
}

impl StopSignals {
    /// From now on, these signals no longer end the process by themselves.
    pub fn listen() -> Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    /// Waits for either signal.
    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

/// A time zone that Postgres does not know is a mistake in the configuration.
pub async fn put_accounting_in_force(context: &Context) -> Result<()> {
    match services::months::settings::put_in_force(context).await {
        Err(services::Error::Invalid(problem)) => Err(ConfigError::new(problem + ".").into()),
        result => Ok(result?),
    }
}
