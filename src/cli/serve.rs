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

use super::environment::Environment;
use crate::config::{Config, ConfigError, Keyring, Role};
use crate::db::{Database, Use};
use crate::http::{Health, admin, server, webhooks};
use crate::services::group_commit::{Inbox, WRITERS};
use crate::services::{Context, delivery, setup};
use crate::telemetry::metrics::METRICS;
use crate::telemetry::traces;
use crate::workers;

const GENERAL_CONNECTIONS: usize = 4;

/// Migrate the database, then take webhooks and book them until stopped
#[derive(clap::Args)]
#[command(after_help = "Example: DATABASE_URL=postgres://… hookledger serve --config hookledger.toml")]
pub struct Serve {
    /// What this replica does
    #[arg(long, value_enum, default_value_t)]
    role: Role,
    /// Fail if the database needs migrating, instead of migrating it
    #[arg(long)]
    no_migrate: bool,
}

/// Bring the database's schema up to this release
#[derive(clap::Args)]
#[command(after_help = "Example: DATABASE_URL=postgres://… hookledger migrate")]
pub struct Migrate {}

impl Serve {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let missing = "there is no configuration. Pass --config FILE or set HOOKLEDGER_CONFIG.";
        let config = Config::load(env.config_path.as_deref().ok_or_else(|| ConfigError::new(missing))?)?;
        let keyring = Keyring::read(&config, self.role)?;
        if self.role != Role::Worker && config.endpoints.is_empty() {
            return Err(ConfigError::new(
                "the configuration has no endpoint. Add an [endpoints.NAME] section.",
            )
            .into());
        }
        let database = env.database()?;
        let (mut signals, hangups) = (StopSignals::listen()?, signal(SignalKind::hangup())?);
        let setup = database.pool(1, Use::General);
        tokio::select! {
            prepared = setup::prepare(&setup, !self.no_migrate) => prepared?,
            () = signals.next() => return Ok(()),
        };
        drop(setup);

        let ports = Ports {
            public: bind(config.server.listen, "server")?,
            admin: bind(config.admin.listen, "admin")?,
        };
        let config = Arc::new(config);
        tokio::spawn(reload_on_hangup(hangups, config.clone(), keyring.clone(), self.role));
        let service = Service::start(config, &database, self.role, keyring, ports).await?;
        signals.next().await;
        service.drain().await;
        Ok(())
    }
}

impl Migrate {
    pub async fn run(self, env: &Environment) -> Result<()> {
        // A deployment that migrates first learns of a bad configuration before the schema changes.
        env.config_path.as_deref().map(Config::load).transpose()?;
        let applied = setup::prepare(&env.database()?.pool(1, Use::General), true).await?;
        env.out.show(&serde_json::json!({ "applied": applied }), |_| match applied {
            0 => "The schema is up to date.".to_owned(),
            1 => "Applied 1 migration.".to_owned(),
            _ => format!("Applied {applied} migrations."),
        })
    }
}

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
        delivery::register_destinations(&context).await?;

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

async fn reload_on_hangup(mut hangups: Signal, config: Arc<Config>, keyring: Keyring, role: Role) {
    while hangups.recv().await.is_some() {
        let reloaded = keyring.reload(&config, role);
        METRICS.reload_failed.set(reloaded.is_err().into());
        match reloaded {
            Ok(()) => tracing::info!("secrets reloaded"),
            Err(error) => tracing::error!(%error, "reload refused, so the old keys stay in use"),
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
