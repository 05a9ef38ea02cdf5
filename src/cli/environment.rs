//! Where a command finds its configuration and its database: as told, or else at a running `dev`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::output::Output;
use super::running_dev::RunningDev;
use crate::config::{Config, ConfigError};
use crate::db::{Database, PoolPurpose};
use crate::services::{Context, setup};

const COMMAND_CONNECTIONS: usize = 4;

/// What every command is given: the global options and `DATABASE_URL`.
pub struct Environment {
    pub config_path: Option<PathBuf>,
    pub out: Output,
    database_url: Option<String>,
}

impl Environment {
    pub fn new(config_path: Option<PathBuf>, json: bool) -> Self {
        let database_url = std::env::var("DATABASE_URL")
            .ok()
            .filter(|url| !url.trim().is_empty());
        Self {
            config_path,
            out: Output { json },
            database_url,
        }
    }

    /// Whether `DATABASE_URL` is set.
    pub fn names_a_database(&self) -> bool {
        self.database_url.is_some()
    }

    /// The configuration of a running `dev`, with the ports that it really got, unless `--config`
    /// names another file. Without either, the defaults.
    pub fn config(&self) -> Result<Config, ConfigError> {
        match (&self.config_path, RunningDev::find()) {
            (Some(path), Some(dev)) if dev.uses(path) => dev.config(),
            (Some(path), _) => Config::load(path),
            (None, Some(dev)) => dev.config(),
            (None, None) => Ok(Config::default()),
        }
    }

    /// The database that `DATABASE_URL` names.
    pub fn database(&self) -> Result<Database, ConfigError> {
        let Some(url) = &self.database_url else {
            return Err(ConfigError::new(
                "DATABASE_URL is not set. Set it to postgres://user:password@host/database.",
            ));
        };
        Database::from_url(url)
            .map_err(|problem| ConfigError::new(format!("DATABASE_URL {problem}.")))
    }

    /// The database that `DATABASE_URL` names, or else that of a running `dev`.
    pub fn any_database(&self) -> Result<Database, ConfigError> {
        match self.fallback_dev() {
            Some(dev) => dev.database(),
            None => self.database(),
        }
    }

    /// Connects a command to a database that is already set up.
    pub async fn connect(&self) -> Result<Context> {
        let dev = self.fallback_dev();
        if dev.is_none() && !self.names_a_database() {
            bail!(ConfigError::new(
                "there is no database to read. Set DATABASE_URL, or start `hookledger dev`."
            ));
        }

        let config = match (&self.config_path, &dev) {
            (Some(path), Some(dev)) if dev.uses(path) => dev.config()?,
            (Some(path), _) => Config::load(path)?,
            (None, Some(dev)) => dev.config()?,
            (None, None) => Config::default(),
        };
        let database = match &dev {
            Some(dev) => dev.database()?,
            None => self.database()?,
        };

        let db = database.pool(COMMAND_CONNECTIONS, PoolPurpose::General);
        setup::require_schema(&db).await?;
        Ok(Context {
            config: Arc::new(config),
            db,
        })
    }

    /// The running `dev` whose database a command uses when `DATABASE_URL` is not set.
    fn fallback_dev(&self) -> Option<RunningDev> {
        if self.names_a_database() {
            return None;
        }
        RunningDev::find()
    }
}

/// The URL by which this machine reaches a port that it listens on.
pub fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
