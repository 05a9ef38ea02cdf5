//! `serve` and `migrate`.

use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::environment::Environment;
use super::service::{Ports, Service, StopSignals, bind, put_accounting_in_force};
use crate::config::{Config, ConfigError, LoadedConfig, Role};
use crate::db::PoolPurpose;
use crate::services::Context;
use crate::services::setup::{self, IfOutdated};

/// Migrate the database, then take webhooks and book them until stopped
#[derive(clap::Args)]
#[command(
    after_help = "Example: DATABASE_URL=postgres://… hookledger serve --config hookledger.toml"
)]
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
        let loaded = self.load_config(env)?;
        let database = env.database()?;

        let mut stop_signals = StopSignals::listen()?;
        // From here on, so that a SIGHUP during a migration does not end the process.
        let hangups = signal(SignalKind::hangup())?;

        let setup_db = database.pool(1, PoolPurpose::General);
        let if_outdated = if self.no_migrate {
            IfOutdated::Refuse
        } else {
            IfOutdated::Migrate
        };
        tokio::select! {
            prepared = setup::prepare(&setup_db, if_outdated) => prepared?,
            () = stop_signals.next() => return Ok(()),
        };
        drop(setup_db);

        let ports = Ports {
            public: bind(loaded.config.server.listen, "server")?,
            admin: bind(loaded.config.admin.listen, "admin")?,
        };
        let service = Service::start(loaded, &database, self.role, ports).await?;
        service.reload_on(hangups);

        stop_signals.next().await;
        service.drain().await;
        Ok(())
    }

    fn load_config(&self, env: &Environment) -> Result<LoadedConfig> {
        let Some(path) = &env.config_path else {
            bail!(ConfigError::new(
                "there is no configuration. Pass --config FILE or set HOOKLEDGER_CONFIG."
            ));
        };
        let loaded = LoadedConfig::new(Config::load(path)?, self.role)?;

        if loaded.config.endpoints.is_empty() {
            if self.role.takes_webhooks() {
                bail!(ConfigError::new(
                    "the configuration has no endpoint. Add an [endpoints.NAME] section."
                ));
            }
            tracing::warn!("the configuration has no endpoint, so this worker books nothing");
        }
        Ok(loaded)
    }
}

impl Migrate {
    pub async fn run(self, env: &Environment) -> Result<()> {
        // A deployment that migrates first learns of a bad configuration before the schema changes.
        let config = env.config_path.as_deref().map(Config::load).transpose()?;

        let db = env.database()?.pool(1, PoolPurpose::General);
        let applied = setup::prepare(&db, IfOutdated::Migrate).await?;
        if let Some(config) = config.map(Arc::new) {
            put_accounting_in_force(&Context { config, db }).await?;
        }

        let text = match applied {
            0 => "The schema is up to date.".to_owned(),
            1 => "Applied 1 migration.".to_owned(),
            _ => format!("Applied {applied} migrations."),
        };
        env.out.show(&json!({ "applied": applied }), |_| text)
    }
}
