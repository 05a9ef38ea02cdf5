//! The secrets that a running service holds.

use std::collections::HashMap;

use super::{Config, ConfigError};
use crate::domain::secret::Secret;
use crate::domain::words::words;
use crate::providers::endpoint::Key;
use crate::providers::verification::Credentials;

words! {
    /// What a replica does, which decides the secrets that it needs.
    #[derive(Default, clap::ValueEnum)]
    Role {
        #[default]
        All = "all",
        /// Only verify and store webhooks
        Intake = "intake",
        /// Only book what is stored, and deliver messages
        Worker = "worker",
    }
}

impl Role {
    pub fn takes_webhooks(self) -> bool {
        self != Self::Worker
    }

    pub fn works(self) -> bool {
        self != Self::Intake
    }
}

#[derive(Default)]
pub struct Keys {
    pub endpoints: HashMap<String, Credentials>,
    pub destinations: HashMap<String, Vec<Key>>,
    pub admin_token: Option<Secret>,
}

impl Keys {
    pub fn read(config: &Config, role: Role) -> Result<Self, ConfigError> {
        let mut keys = Self {
            admin_token: config.admin_token()?,
            ..Self::default()
        };
        if role.takes_webhooks() {
            for (name, endpoint) in &config.endpoints {
                keys.endpoints
                    .insert(name.clone(), config.credentials(endpoint)?);
            }
        }
        if role.works() {
            config.check_api_keys()?;
            for (name, destination) in &config.destinations {
                keys.destinations
                    .insert(name.clone(), config.signing_keys(destination)?);
            }
        }
        Ok(keys)
    }
}
