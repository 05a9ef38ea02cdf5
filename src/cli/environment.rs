//! Where a command finds its configuration and its database: as told, or else at a running `dev`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::output::Output;
use super::running_dev::Running;
use crate::config::{Config, ConfigError};
use crate::db::{Database, Use};
use crate::services::{Context, setup};

const COMMAND_CONNECTIONS: usize = 4;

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

    pub fn names_a_database(&self) -> bool {
        self.database_url.is_some()
    }

    pub fn config(&self) -> Result<Config, ConfigError> {
        match Running::find()
            .filter(|dev| self.config_path.as_ref().is_none_or(|path| dev.uses(path)))
        {
            Some(dev) => dev.config(),
            None => self
                .config_path
                .as_deref()
                .map_or(Ok(Config::default()), Config::load),
        }
    }

    /// The database that `DATABASE_URL` names.
    pub fn database(&self) -> Result<Database, ConfigError> {
        let missing = "DATABASE_URL is not set. Set it to postgres://user:password@host/database.";
        let url = self
            .database_url
            .as_deref()
            .ok_or_else(|| ConfigError::new(missing))?;

        Database::from_url(url)
            .map_err(|problem| ConfigError::new(format!("DATABASE_URL {problem}.")))
    }

    /// That of `DATABASE_URL`, or else of a running `dev`.
    pub fn any_database(&self) -> Result<Database, ConfigError> {
        Running::find()
            .filter(|_| !self.names_a_database())
            .map_or_else(|| self.database(), |dev| dev.database())
    }

    /// For a command that works on a database that is already set up.
    pub async fn connect(&self) -> Result<Context> {
        let (config, database) = match (
            &self.config_path,
            Running::find().filter(|_| !self.names_a_database()),
        ) {
            (None, Some(dev)) => (dev.config()?, dev.database()?),
            (Some(path), Some(dev)) => (Config::load(path)?, dev.database()?),
            (_, None) if !self.names_a_database() => {
                let remedy = "Set DATABASE_URL, or start `hookledger dev`";
                return Err(
                    ConfigError::new(format!("there is no database to read. {remedy}.")).into(),
                );
            }
            (Some(path), None) => (Config::load(path)?, self.database()?),
            (None, None) => (Config::default(), self.database()?),
        };
        let db = database.pool(COMMAND_CONNECTIONS, Use::General);
        setup::require_schema(&db).await?;
        Ok(Context {
            config: Arc::new(config),
            db,
        })
    }
}

/// The URL by which this machine reaches a port that it listens on.
pub fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
