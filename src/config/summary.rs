//! What a replica tells the others of its configuration. It holds no secret, and no place where one is kept.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Config, Destination};
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::message::Pattern;
use crate::providers::endpoint::{Endpoint, OnFailure};
use crate::providers::settings::Capture;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub endpoints: BTreeMap<String, EndpointSummary>,
    pub destinations: BTreeMap<String, DestinationSummary>,
}

/// Its fields have the names of their keys, by which a difference is reported.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EndpointSummary {
    provider: String,
    account: String,
    mode: Mode,
    reference_from: Option<String>,
    capture: Option<Capture>,
    announce_from: Option<Timestamp>,
    on_failure: OnFailure,
    pub api: bool,
    pub reconcile_every: Option<Duration>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DestinationSummary {
    /// A fingerprint, since a URL can hold a token.
    url: String,
    pub events: Vec<Pattern>,
    pub modes: Option<Vec<Mode>>,
}

impl EndpointSummary {
    pub fn account(&self) -> Account {
        Account {
            provider: self.provider.clone(),
            name: self.account.clone(),
            mode: self.mode,
        }
    }
}

impl Config {
    pub fn summary(&self) -> Summary {
        let endpoints = self
            .endpoints
            .iter()
            .map(|(name, endpoint)| (name.clone(), self.summary_of(endpoint)));
        let destinations = self
            .destinations
            .iter()
            .map(|(name, destination)| (name.clone(), destination.summary()));
        Summary {
            endpoints: endpoints.collect(),
            destinations: destinations.collect(),
        }
    }

    fn summary_of(&self, endpoint: &Endpoint) -> EndpointSummary {
        let Endpoint {
            name,
            account,
            settings,
            ..
        } = endpoint;
        EndpointSummary {
            provider: account.provider.clone(),
            account: account.name.clone(),
            mode: account.mode,
            reference_from: settings.reference_from.clone(),
            capture: settings.capture,
            announce_from: settings.announce_from,
            on_failure: if settings.holds {
                OnFailure::Hold
            } else {
                OnFailure::Continue
            },
            api: settings.has_api,
            reconcile_every: self.reconcile_every(name),
        }
    }
}

impl Destination {
    pub fn summary(&self) -> DestinationSummary {
        let address = &self.url.0[url::Position::BeforeHost..url::Position::AfterPath];
        let url = hex::encode(&Sha256::digest(address)[..4]);
        DestinationSummary {
            url,
            events: self.types(),
            modes: self.modes.clone(),
        }
    }
}
