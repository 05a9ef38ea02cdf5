//! The secrets that a running service holds.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use super::{Config, ConfigError};
use crate::domain::secret::Secret;
use crate::providers::endpoint::Key;

#[derive(Default)]
pub struct Keys {
    pub endpoints: HashMap<String, Vec<Key>>,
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

#[derive(Clone)]
pub struct Keyring(Arc<RwLock<Arc<Keys>>>);

impl Keyring {
    pub fn read(config: &Config, role: Role) -> Result<Self, ConfigError> {
        let mut keys = Keys { admin_token: config.admin_token()?, ..Keys::default() };
        if role != Role::Worker {
            for (name, endpoint) in &config.endpoints {
                keys.endpoints.insert(name.clone(), config.keys(endpoint)?);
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

    pub fn current(&self) -> Arc<Keys> {
        self.0.read().expect("nothing panics under this lock").clone()
    }
}
