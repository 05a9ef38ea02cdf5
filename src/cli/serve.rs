use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

use super::environment::Environment;
use super::service::{Ports, Service, StopSignals, bind};
use crate::config::{Config, ConfigError, Loaded, Role};
use crate::db::Use;
use crate::services::setup;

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
        let missing = "there is no configuration. Pass --config FILE or set HOOKLEDGER_CONFIG.";
        let config = Config::load(
            env.config_path
                .as_deref()
                .ok_or_else(|| ConfigError::new(missing))?,
        )?;
        let loaded = Loaded::new(config, self.role)?;
        let config = loaded.config.clone();
        if config.endpoints.is_empty() && self.role.takes_webhooks() {
            return Err(ConfigError::new(
                "the configuration has no endpoint. Add an [endpoints.NAME] section.",
            )
            .into());
        }
        if config.endpoints.is_empty() {
            tracing::warn!("the configuration has no endpoint, so this worker books nothing");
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
        let service = Service::start(loaded, &database, self.role, ports).await?;
        service.reloader.reload_on(hangups, &service.supervisor);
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
        env.out.show(
            &serde_json::json!({ "applied": applied }),
            |_| match applied {
                0 => "The schema is up to date.".to_owned(),
                1 => "Applied 1 migration.".to_owned(),
                _ => format!("Applied {applied} migrations."),
            },
        )
    }
}
