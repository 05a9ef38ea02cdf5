//! The secrets that a running service holds.

use std::collections::HashMap;

use strum::{Display, IntoStaticStr};

use super::{Config, ConfigError};
use crate::domain::secret::Secret;
use crate::providers::endpoint::Key;
use crate::providers::verification::Credentials;

/// What a replica does, which decides the secrets that it needs.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    clap::ValueEnum,
    PartialEq,
    Eq,
    Display,
    strum::EnumString,
    IntoStaticStr,
)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[derive(serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    All,
    /// Only verify and store webhooks
    Intake,
    /// Only book what is stored, and deliver messages
    Worker,
}

impl TryFrom<String> for Role {
    type Error = strum::ParseError;

    fn try_from(word: String) -> Result<Self, Self::Error> {
        word.parse()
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
