//! The configuration, checked and with its defaults filled in.

mod api;
mod destination;
mod error;
mod file;
mod keyring;
mod secrets;
mod values;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use api::Api;
pub use destination::Destination;
pub use error::ConfigError;
use error::Document;
pub use file::{Admin, Retention, Server, Telemetry, Worker};
use file::{EndpointSection, File};
pub use keyring::{Keyring, Keys, Role};
use secrets::SecretSource;
pub use values::HttpUrl;

use crate::domain::account::Account;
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
    secrets: BTreeMap<String, Vec<SecretSource>>,
    apis: BTreeMap<String, Api>,
    document: Document,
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
        Ok(config)
    }

    fn add_endpoint(&mut self, name: String, section: EndpointSection) -> Result<(), ConfigError> {
        if section.secrets.is_empty() {
            let problem = "is empty. Add the signing secret, as { env = \"NAME\" } or { file = \"PATH\" }";
            return Err(self.document.error(&["endpoints", &name, "secrets"], problem));
        }
        let provider = section.provider.0;
        let endpoint = Endpoint {
            name: name.clone(),
            provider,
            account: Account {
                provider: provider.name().to_owned(),
                name: section.account.map_or_else(|| "default".to_owned(), |account| account.0),
                mode: section.mode,
            },
            tolerance: section.tolerance.map_or(provider.default_tolerance(), |tolerance| tolerance.0),
            reference_from: section.reference_from,
            on_conflict: section.on_conflict,
            on_failure: section.on_failure,
            announce_from: section.announce_from.map(|time| time.0),
        };
        if let Some(api) = section.api {
            let api = api.check(&endpoint).map_err(|(key, problem)| {
                self.document.error(&[&["endpoints", &name, "api"], key.as_slice()].concat(), problem)
            })?;
            self.apis.insert(name.clone(), api);
        }
        self.secrets.insert(name.clone(), section.secrets);
        self.endpoints.insert(name, Arc::new(endpoint));
        Ok(())
    }

    pub fn endpoint(&self, name: &str) -> Result<&Arc<Endpoint>, ConfigError> {
        self.endpoints.get(name).ok_or_else(|| {
            let known = self.endpoints.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            ConfigError::new(match known.as_str() {
                "" => "no endpoint is configured. Pass a --config with an [endpoints.NAME] section, or start `hookledger dev`".to_owned(),
                _ => format!("there is no endpoint {name:?}. The configuration has: {known}"),
            })
        })
    }

    /// Reads an endpoint's signing secrets as they are now.
    pub fn keys(&self, endpoint: &Endpoint) -> Result<Vec<Key>, ConfigError> {
        self.read_keys(["endpoints", &endpoint.name], &self.secrets[&endpoint.name], |secret| {
            endpoint.provider.check_secret(secret)
        })
    }

    fn read_keys(
        &self,
        [table, name]: [&str; 2],
        sources: &[SecretSource],
        check: impl Fn(&str) -> Result<(), &'static str>,
    ) -> Result<Vec<Key>, ConfigError> {
        let read = |(index, source): (usize, &SecretSource)| {
            let key = source.key(self.document.folder(), &check);
            key.map_err(|problem| self.document.error(&[table, name, "secrets", &index.to_string()], problem))
        };
        sources.iter().enumerate().map(read).collect()
    }

    pub fn admin_token(&self) -> Result<Option<Secret>, ConfigError> {
        let token = self
            .admin
            .token
            .as_ref()
            .map(|source| source.key(self.document.folder(), |_| Ok(())))
            .transpose();
        Ok(token.map_err(|problem| self.document.error(&["admin", "token"], problem))?.map(|key| key.secret))
    }
}
