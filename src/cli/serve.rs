use std::sync::Arc;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::environment::Environment;
use super::service::{Ports, Service, StopSignals, bind};
use crate::config::{Config, ConfigError, Keyring, Role};
use crate::db::Use;
use crate::services::setup;
use crate::telemetry::metrics::METRICS;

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
