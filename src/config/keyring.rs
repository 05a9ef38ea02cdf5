//! The secrets that a running service holds.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use super::{Config, ConfigError};
use crate::domain::secret::Secret;
use crate::providers::endpoint::Key;
use crate::providers::verification::Credentials;

#[derive(Default)]
pub struct Keys {
    pub endpoints: HashMap<String, Credentials>,
    pub destinations: HashMap<String, Vec<Key>>,
    pub admin_token: Option<Secret>,
}

/// What a replica does, which decides the secrets that it needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Role {
    #[default]
    All,
    /// Only verify and store webhooks
    Intake,
    /// Only book what is stored, and deliver messages
    Worker,
}

fn merged<T: Clone>(old: &HashMap<String, T>, new: &HashMap<String, T>) -> HashMap<String, T> {
    old.clone().into_iter().chain(new.clone()).collect()
}

#[derive(Clone)]
pub struct Keyring(Arc<RwLock<Arc<Keys>>>);

impl Keyring {
    pub fn read(config: &Config, role: Role) -> Result<Self, ConfigError> {
        let mut keys = Keys { admin_token: config.admin_token()?, ..Keys::default() };
        if role != Role::Worker {
            for (name, endpoint) in &config.endpoints {
                keys.endpoints.insert(name.clone(), config.credentials(endpoint)?);
            }
        }
        if role != Role::Intake {
            config.check_api_keys()?;
            for (name, destination) in &config.destinations {
                keys.destinations.insert(name.clone(), config.signing_keys(destination)?);
            }
        }
        Ok(Self(Arc::new(RwLock::new(Arc::new(keys)))))
    }

    /// Reads the configuration file and its secrets again. Nothing changes unless all of it can be read.
    pub fn reload(&self, running: &Config, role: Role) -> Result<(), ConfigError> {
        let mut fresh = Config::load(running.document.path())?;
        // A section cannot be added or dropped without a restart, so one that has left the file keeps its keys.
        fresh.endpoints.retain(|name, _| running.endpoints.contains_key(name));
        fresh.destinations.retain(|name, _| running.destinations.contains_key(name));
        fresh.apis.clear();
        let (old, new) = (self.current(), Self::read(&fresh, role)?.current());
        *self.0.write().expect("nothing panics under this lock") = Arc::new(Keys {
            endpoints: merged(&old.endpoints, &new.endpoints),
            destinations: merged(&old.destinations, &new.destinations),
            admin_token: new.admin_token.clone(),
        });
        Ok(())
    }

    pub fn current(&self) -> Arc<Keys> {
        self.0.read().expect("nothing panics under this lock").clone()
    }
}
