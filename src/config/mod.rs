//! The configuration, checked and with its defaults filled in.

mod accounting;
mod accounts;
mod addresses;
mod api;
mod bank;
mod conditions;
mod destination;
mod document;
mod endpoint;
mod error;
mod file;
mod http_client;
mod keys;
mod live;
mod message_filter;
mod redact;
mod reload;
mod role;
mod secrets;
mod sign_on;
mod stripe_cli;
mod summary;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

pub use api::Api;
pub use bank::BankAccount;
pub use destination::{Channel, Destination, HttpTarget, Mailer, Transport, can_match_any_message};
use document::Document;
pub use error::ConfigError;
use file::ConfigFile;
pub use file::{Admin, Attention, Retention, Server, Telemetry, Worker};
pub use http_client::http_client_builder;
pub use keys::Keys;
pub use live::{LiveConfig, LoadedConfig};
pub use redact::{looks_like_a_secret, without_secrets};
pub use reload::Changes;
pub use role::Role;
pub use secrets::{SecretSource, check_token, decode_signing_secret};
pub use sign_on::{CALLBACK_PATH, Oidc};
pub use summary::{DestinationSummary, EndpointSummary, Summary};
use url::Url;
pub use values::{HttpUrl, Name, PositiveDuration, is_on_loopback};

use crate::domain::accounting::settings::Accounting;
use crate::domain::secret::Secret;
use crate::providers::arrival::ORDERS_ENDPOINT;
use crate::providers::bank::CsvLayout;
use crate::providers::endpoint::{Endpoint, Key};

/// Secrets are read only when asked for, so that a command that reads the database needs none.
#[derive(Default)]
pub struct Config {
    pub server: Server,
    pub admin: Admin,
    pub worker: Worker,
    pub retention: Retention,
    pub attention: Attention,
    pub telemetry: Telemetry,
    /// `None` if the file has no such section.
    pub accounting: Option<Accounting>,
    pub endpoints: BTreeMap<String, Arc<Endpoint>>,
    pub destinations: BTreeMap<String, Arc<Destination>>,
    pub bank_accounts: BTreeMap<String, BankAccount>,
    /// Where each endpoint's secrets are kept, by its name.
    secrets: BTreeMap<String, endpoint::SecretSources>,
    /// The read API of each endpoint that has one, by its name.
    apis: BTreeMap<String, Arc<Api>>,
    /// The endpoints that book, and do not name their account.
    without_account: BTreeSet<String>,
    document: Document,
    /// A reload compares these to find what has changed.
    raw_settings: reload::RawSettings,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let document = Document::read(path)?;
        let file: ConfigFile = document.parse()?;
        let raw_settings = reload::raw_settings(document.parse()?);

        if file.server.max_buffered < file.server.max_body {
            let problem = "is more than server.max_buffered. Raise that too, or lower this";
            return Err(document.error(&["server", "max_body"], problem));
        }

        let accounting = file.accounting.map(|section| section.check(&document));
        let mut config = Self {
            accounting: accounting.transpose()?,
            server: file.server,
            admin: file.admin,
            worker: file.worker,
            retention: file.retention,
            attention: file.attention,
            telemetry: file.telemetry,
            document,
            raw_settings,
            ..Self::default()
        };
        for (name, section) in file.endpoints {
            config.add_endpoint(name.0, section)?;
        }
        for (name, destination) in file.destinations {
            config.add_destination(name.0, destination)?;
        }
        for (name, bank_account) in file.bank_accounts {
            config.add_bank_account(name.0, bank_account)?;
        }

        config.check_across_sections()?;
        Ok(config)
    }

    /// Finds the mistakes that no section shows by itself.
    fn check_across_sections(&self) -> Result<(), ConfigError> {
        self.check_accounts()?;
        self.check_modes()?;
        self.check_sign_on()?;
        self.check_message_filters()?;
        self.check_retention()?;
        self.check_forwarded_money()
    }

    fn check_retention(&self) -> Result<(), ConfigError> {
        let checked = self.retention.check();
        checked.map_err(|problem| self.document.error(&["retention", "evidence"], problem))
    }

    fn add_bank_account(&mut self, name: String, account: BankAccount) -> Result<(), ConfigError> {
        if let Some(Err(problem)) = account.csv.as_ref().map(CsvLayout::check) {
            let path = ["bank_accounts", &name, "csv"];
            return Err(self.document.error(&path, problem));
        }
        self.bank_accounts.insert(name, account);
        Ok(())
    }

    pub fn endpoint_names(&self) -> Vec<&str> {
        self.endpoints.keys().map(String::as_str).collect()
    }

    /// The endpoints whose events can be booked with this configuration. Orders need none of it.
    pub fn bookable_endpoints(&self) -> Vec<&str> {
        let mut names = self.endpoint_names();
        names.push(ORDERS_ENDPOINT);
        names
    }

    /// The address of one of the console's pages, such as `/dead-letters`.
    pub fn console_link(&self, page: &str) -> Option<Url> {
        let single_sign_on = self.admin.oidc.as_ref().map(|oidc| &oidc.redirect_url);
        let HttpUrl(console) = self.admin.console_url.as_ref().or(single_sign_on)?;
        console.join(page).ok()
    }

    /// Reads the admin token as it is now.
    pub fn admin_token(&self) -> Result<Option<Secret>, ConfigError> {
        self.read_token("token", &self.admin.token)
    }

    /// Reads the token of `/metrics` as it is now.
    pub fn metrics_token(&self) -> Result<Option<Secret>, ConfigError> {
        self.read_token("metrics_token", &self.admin.metrics_token)
    }

    fn read_token(
        &self,
        key: &str,
        source: &Option<SecretSource>,
    ) -> Result<Option<Secret>, ConfigError> {
        let Some(source) = source else {
            return Ok(None);
        };
        let key = self.read_key(&["admin", key], source, secrets::check_token)?;
        Ok(Some(key.secret))
    }

    /// Reads the list `secrets` of the section `[table.name]`.
    fn read_keys(
        &self,
        table: &str,
        name: &str,
        sources: &[SecretSource],
        check: impl Fn(&str) -> Result<(), &'static str>,
    ) -> Result<Vec<Key>, ConfigError> {
        let mut keys = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let path = [table, name, "secrets", &index.to_string()];
            keys.push(self.read_key(&path, source, &check)?);
        }
        Ok(keys)
    }

    /// Reads the secret whose source is written at `path`, and has `check` judge it.
    fn read_key(
        &self,
        path: &[&str],
        source: &SecretSource,
        check: impl Fn(&str) -> Result<(), &'static str>,
    ) -> Result<Key, ConfigError> {
        source
            .read_key(self.document.folder(), check)
            .map_err(|problem| self.document.error(path, problem))
    }
}
