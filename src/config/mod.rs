//! The configuration, checked and with its defaults filled in.

mod accounts;
mod api;
mod destination;
mod endpoint;
mod error;
mod file;
mod keys;
mod reload;
mod secrets;
mod summary;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

pub use api::Api;
pub use destination::Destination;
pub use error::ConfigError;
use error::Document;
use file::File;
pub use file::{Admin, Retention, Server, Telemetry, Worker};
pub use keys::{Keys, Role};
pub use reload::{LiveConfig, Loaded};
use secrets::SecretSource;
pub use summary::{DestinationSummary, EndpointSummary, Summary};
pub use values::HttpUrl;

use crate::domain::secret::Secret;
use crate::providers::endpoint::{Endpoint, Key};

/// Secrets are read only when asked for, so that a command that reads the database needs none.
#[derive(Default)]
pub struct Config {
    pub server: Server,
    pub admin: Admin,
    pub worker: Worker,
    pub retention: Retention,
    pub telemetry: Telemetry,
    pub endpoints: BTreeMap<String, Arc<Endpoint>>,
    pub destinations: BTreeMap<String, Arc<Destination>>,
    secrets: BTreeMap<String, endpoint::SecretSources>,
    apis: BTreeMap<String, Arc<Api>>,
    /// The endpoints that book, and do not name their account.
    without_account: BTreeSet<String>,
    document: Document,
    written: reload::Written,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let document = Document::read(path)?;
        let file: File = document.parse()?;
        let mut config = Self {
            server: file.server,
            admin: file.admin,
            worker: file.worker,
            retention: file.retention,
            telemetry: file.telemetry,
            written: reload::by_name(document.parse()?),
            document,
            ..Self::default()
        };
        if config.server.max_buffered < config.server.max_body {
            let problem = "is more than server.max_buffered. Raise that too, or lower this";
            return Err(config.document.error(&["server", "max_body"], problem));
        }
        for (name, section) in file.endpoints {
            config.add_endpoint(name.0, section)?;
        }
        for (name, destination) in file.destinations {
            config.add_destination(name.0, destination)?;
        }
        config.check_together()?;
        Ok(config)
    }

    /// What no section shows by itself.
    fn check_together(&self) -> Result<(), ConfigError> {
        self.check_accounts()?;
        self.check_modes()?;
        self.check_forwarded_money()
    }

    pub fn endpoint_names(&self) -> Vec<&str> {
        self.endpoints.keys().map(String::as_str).collect()
    }

    fn read_keys(
        &self,
        [table, name]: [&str; 2],
        sources: &[SecretSource],
        check: impl Fn(&str) -> Result<(), &'static str>,
    ) -> Result<Vec<Key>, ConfigError> {
        let read = |(index, source): (usize, &SecretSource)| {
            let key = source.key(self.document.folder(), &check);
            key.map_err(|problem| {
                self.document
                    .error(&[table, name, "secrets", &index.to_string()], problem)
            })
        };
        sources.iter().enumerate().map(read).collect()
    }

    pub fn admin_token(&self) -> Result<Option<Secret>, ConfigError> {
        let token = self
            .admin
            .token
            .as_ref()
            .map(|source| source.key(self.document.folder(), secrets::admin_token))
            .transpose();
        Ok(token
            .map_err(|problem| self.document.error(&["admin", "token"], problem))?
            .map(|key| key.secret))
    }
}
