//! The configuration of a running service, and reading it again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::sync::watch;

use super::{Config, ConfigError, Keys, Role};

/// Each setting as it is written, under a name such as `server.listen` or `endpoints.shop`.
pub(super) type Written = BTreeMap<String, toml::Value>;

/// A configuration with its secrets. A request or a round of work uses one from start to end.
#[derive(Clone)]
pub struct Loaded {
    pub config: Arc<Config>,
    pub keys: Arc<Keys>,
}

/// The one that is in force.
#[derive(Clone)]
pub struct LiveConfig(watch::Sender<Loaded>);

/// What a reload finds, by the settings' names.
#[derive(Default)]
pub struct Changes {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    /// These stay as they were.
    pub need_restart: Vec<String>,
}

impl LiveConfig {
    pub fn new(loaded: Loaded) -> Self {
        Self(watch::Sender::new(loaded))
    }

    pub fn current(&self) -> Loaded {
        self.0.borrow().clone()
    }

    pub fn replace(&self, loaded: Loaded) {
        self.0.send_replace(loaded);
    }

    pub async fn next_change(&self) {
        _ = self.0.subscribe().changed().await;
    }
}

impl Loaded {
    pub fn new(config: Config, role: Role) -> Result<Self, ConfigError> {
        let keys = Keys::read(&config, role)?;
        Ok(Self {
            config: Arc::new(config),
            keys: Arc::new(keys),
        })
    }

    /// Reads the file and its secrets again. It fails unless all of that is sound.
    ///
    /// A file can be caught half written, and then only lacks things. So whatever has left it stays until a restart,
    /// and so does every setting outside the endpoints and destinations.
    pub fn read_again(&self, role: Role) -> Result<(Self, Changes), ConfigError> {
        let running = &*self.config;
        let mut fresh = Config::load(running.document.path())?;
        if fresh.written.is_empty() || (fresh.endpoints.is_empty() && !running.endpoints.is_empty())
        {
            let path = running.document.path().display();
            return Err(ConfigError::new(format!(
                "{path} has no endpoint. It may have been only half written."
            )));
        }

        let mut keys = Keys::read(&fresh, role)?;
        let changes = Changes::between(&running.written, &fresh.written);
        fresh.keep_settings_of(running, &changes);
        fresh.keep_sections_of(running);
        fresh.check_together()?;
        for (name, credentials) in &self.keys.endpoints {
            keys.endpoints
                .entry(name.clone())
                .or_insert_with(|| credentials.clone());
        }
        for (name, signing_keys) in &self.keys.destinations {
            keys.destinations
                .entry(name.clone())
                .or_insert_with(|| signing_keys.clone());
        }
        Ok((
            Self {
                config: Arc::new(fresh),
                keys: Arc::new(keys),
            },
            changes,
        ))
    }
}

impl Changes {
    fn between(old: &Written, new: &Written) -> Self {
        let mut changes = Self::default();
        for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let is_section = name.starts_with("endpoints.") || name.starts_with("destinations.");
            let list = match (old.get(name), new.get(name)) {
                (old, new) if old == new => continue,
                _ if name == "admin.token" => &mut changes.changed,
                (None, _) if is_section => &mut changes.added,
                (_, Some(_)) if is_section => &mut changes.changed,
                _ => &mut changes.need_restart,
            };
            list.push(name.clone());
        }
        changes
    }
}

impl Config {
    fn keep_settings_of(&mut self, running: &Self, changes: &Changes) {
        self.server = running.server.clone();
        self.admin.listen = running.admin.listen;
        self.worker = running.worker.clone();
        self.retention = running.retention.clone();
        self.telemetry = running.telemetry.clone();

        // So that the next reload names them again.
        for name in &changes.need_restart {
            match running.written.get(name) {
                Some(value) => self.written.insert(name.clone(), value.clone()),
                None => self.written.remove(name),
            };
        }
    }

    fn keep_sections_of(&mut self, running: &Self) {
        for (name, endpoint) in &running.endpoints {
            if self.endpoints.contains_key(name) {
                continue;
            }
            self.endpoints.insert(name.clone(), endpoint.clone());
            self.secrets
                .insert(name.clone(), running.secrets[name].clone());
            self.apis.extend(
                running
                    .apis
                    .get(name)
                    .map(|api| (name.clone(), api.clone())),
            );
            self.without_account
                .extend(running.without_account.get(name).cloned());
        }
        for (name, destination) in &running.destinations {
            self.destinations
                .entry(name.clone())
                .or_insert_with(|| destination.clone());
        }
    }
}

pub(super) fn by_name(file: toml::Table) -> Written {
    let mut written = Written::new();
    for (table, settings) in file {
        let toml::Value::Table(settings) = settings else {
            continue;
        };
        written.extend(
            settings
                .into_iter()
                .map(|(key, value)| (format!("{table}.{key}"), value)),
        );
    }
    written
}
