//! Reads the configuration of a running service again.
//!
//! A file can be caught half written, and then only lacks things. So an endpoint or destination
//! that has left the file stays until a restart. So does the old value of every other setting,
//! except those of [`LIVE_SETTINGS`].

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Config, ConfigError, Keys, LoadedConfig, Role, Server};

/// The single settings that a reload changes, and also removes.
const LIVE_SETTINGS: [&str; 7] = [
    "admin.token",
    "admin.metrics_token",
    "admin.oidc",
    "admin.console_url",
    "attention.check_every",
    "server.trusted_proxies",
    "retention.evidence",
];
/// The tables whose sections a reload adds and changes.
const SECTIONS: [&str; 3] = ["endpoints.", "destinations.", "bank_accounts."];

/// Each setting as it is written, under a name such as `server.listen` or `endpoints.shop`.
pub(super) type RawSettings = BTreeMap<String, toml::Value>;

/// The result of reading the configuration again.
pub struct Reloaded {
    pub loaded: LoadedConfig,
    pub changes: Changes,
}

/// The names of the settings that differ from those in force.
#[derive(Default)]
pub struct Changes {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    /// These stay as they were.
    pub need_restart: Vec<String>,
}

impl LoadedConfig {
    /// Reads the file and its secrets again. It fails unless all of that is sound.
    pub fn read_again(&self, role: Role) -> Result<Reloaded, ConfigError> {
        let running = &*self.config;
        let mut fresh = Config::load(running.document.path())?;

        let lost_all_endpoints = fresh.endpoints.is_empty() && !running.endpoints.is_empty();
        if fresh.raw_settings.is_empty() || lost_all_endpoints {
            let path = running.document.path().display();
            return Err(ConfigError::new(format!(
                "{path} has no endpoint. It may have been only half written."
            )));
        }

        let mut keys = Keys::read(&fresh, role)?;
        keys.keep_removed_of(&self.keys);

        let changes = Changes::between(&running.raw_settings, &fresh.raw_settings);
        fresh.keep_fixed_settings_of(running, &changes);
        fresh.keep_removed_sections_of(running);
        fresh.check_across_sections()?;

        let loaded = Self {
            config: Arc::new(fresh),
            keys: Arc::new(keys),
        };
        Ok(Reloaded { loaded, changes })
    }
}

impl Changes {
    fn between(old: &RawSettings, new: &RawSettings) -> Self {
        let mut changes = Self::default();
        let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();

        for name in names {
            if old.get(name) == new.get(name) {
                continue;
            }

            let is_section = SECTIONS.iter().any(|table| name.starts_with(table));
            let was_removed = !new.contains_key(name);
            if LIVE_SETTINGS.contains(&name.as_str()) {
                changes.changed.push(name.clone());
            } else if !is_section || was_removed {
                changes.need_restart.push(name.clone());
            } else if old.contains_key(name) {
                changes.changed.push(name.clone());
            } else {
                changes.added.push(name.clone());
            }
        }
        changes
    }
}

impl Config {
    /// Takes over the settings that only a restart can change.
    fn keep_fixed_settings_of(&mut self, running: &Self, changes: &Changes) {
        self.server = Server {
            trusted_proxies: self.server.trusted_proxies.clone(),
            ..running.server.clone()
        };
        self.admin.listen = running.admin.listen;
        self.worker = running.worker.clone();
        self.retention.bodies = running.retention.bodies.clone();
        self.telemetry = running.telemetry.clone();
        self.accounting = running.accounting.clone();

        // The old text is kept too, so that the next reload names these settings again.
        for name in &changes.need_restart {
            match running.raw_settings.get(name) {
                Some(value) => self.raw_settings.insert(name.clone(), value.clone()),
                None => self.raw_settings.remove(name),
            };
        }
    }

    /// Takes over the endpoints, destinations and bank accounts that only `running` has.
    fn keep_removed_sections_of(&mut self, running: &Self) {
        for (name, endpoint) in &running.endpoints {
            if self.endpoints.contains_key(name) {
                continue;
            }

            self.endpoints.insert(name.clone(), endpoint.clone());
            let secrets = running.secrets[name].clone();
            self.secrets.insert(name.clone(), secrets);
            if let Some(api) = running.apis.get(name) {
                self.apis.insert(name.clone(), api.clone());
            }
            if running.without_account.contains(name) {
                self.without_account.insert(name.clone());
            }
        }

        for (name, destination) in &running.destinations {
            let entry = self.destinations.entry(name.clone());
            entry.or_insert_with(|| destination.clone());
        }
        for (name, bank_account) in &running.bank_accounts {
            let entry = self.bank_accounts.entry(name.clone());
            entry.or_insert_with(|| bank_account.clone());
        }
    }
}

pub(super) fn raw_settings(file: toml::Table) -> RawSettings {
    let mut settings = RawSettings::new();
    for (table_name, table) in file {
        let toml::Value::Table(table) = table else {
            continue;
        };
        for (key, value) in table {
            settings.insert(format!("{table_name}.{key}"), value);
        }
    }
    settings
}
