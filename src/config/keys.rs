//! The secrets that a running service holds.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Channel, Config, ConfigError, Role};
use crate::domain::secret::Secret;
use crate::providers::verification::Credentials;

#[derive(Default)]
pub struct Keys {
    /// What each endpoint verifies with. Empty in a role that takes no webhooks.
    pub endpoints: HashMap<String, Credentials>,
    /// What it takes to reach each destination. Empty in a role that delivers none.
    pub destinations: HashMap<String, Arc<Channel>>,
    pub admin_token: Option<Secret>,
    pub metrics_token: Option<Secret>,
    pub oidc_client_secret: Option<Secret>,
}

impl Keys {
    /// Reads the secrets that this role needs, and no others.
    pub fn read(config: &Config, role: Role) -> Result<Self, ConfigError> {
        let mut keys = Self {
            admin_token: config.admin_token()?,
            metrics_token: config.metrics_token()?,
            oidc_client_secret: config.oidc_client_secret()?,
            ..Self::default()
        };

        if role.takes_webhooks() {
            for (name, endpoint) in &config.endpoints {
                let credentials = config.credentials(endpoint)?;
                keys.endpoints.insert(name.clone(), credentials);
            }
        }

        if role.books_and_delivers() {
            config.check_api_keys()?;
            for (name, destination) in &config.destinations {
                let channel = config.channel(destination)?;
                keys.destinations.insert(name.clone(), Arc::new(channel));
            }
        }
        Ok(keys)
    }

    /// Takes over the keys of the endpoints and destinations that only `running` has.
    pub(super) fn keep_removed_of(&mut self, running: &Self) {
        for (name, credentials) in &running.endpoints {
            let entry = self.endpoints.entry(name.clone());
            entry.or_insert_with(|| credentials.clone());
        }
        for (name, channel) in &running.destinations {
            let entry = self.destinations.entry(name.clone());
            entry.or_insert_with(|| channel.clone());
        }
    }
}
