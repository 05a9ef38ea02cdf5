//! The configuration that a running service has in force.

use std::sync::Arc;

use tokio::sync::watch;

use super::{Config, ConfigError, Keys, Role};

/// A configuration with its secrets. A request or a round of work uses one from start to end.
#[derive(Clone)]
pub struct LoadedConfig {
    pub config: Arc<Config>,
    pub keys: Arc<Keys>,
}

impl LoadedConfig {
    /// Reads the secrets that this role needs.
    pub fn new(config: Config, role: Role) -> Result<Self, ConfigError> {
        let keys = Keys::read(&config, role)?;
        Ok(Self {
            config: Arc::new(config),
            keys: Arc::new(keys),
        })
    }
}

/// A shared handle on the configuration in force, which a reload replaces.
#[derive(Clone)]
pub struct LiveConfig(watch::Sender<LoadedConfig>);

impl LiveConfig {
    pub fn new(loaded: LoadedConfig) -> Self {
        Self(watch::Sender::new(loaded))
    }

    pub fn current(&self) -> LoadedConfig {
        self.0.borrow().clone()
    }

    pub fn replace(&self, loaded: LoadedConfig) {
        self.0.send_replace(loaded);
    }

    /// Waits until the configuration is next replaced.
    pub async fn next_change(&self) {
        _ = self.0.subscribe().changed().await;
    }
}
