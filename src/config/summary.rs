//! What a replica tells the others of its configuration. It holds no secret, and no place where one
//! is kept.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Config, Destination};
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::accounting::settings::Accounting;
use crate::domain::message::Pattern;
use crate::domain::message_filter::Conditions;
use crate::domain::rate::Rate;
use crate::providers::endpoint::{Endpoint, OnFailure};
use crate::providers::settings::Capture;

const URL_FINGERPRINT_BYTES: usize = 4;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    pub endpoints: BTreeMap<String, EndpointSummary>,
    pub destinations: BTreeMap<String, DestinationSummary>,
    /// The fingerprint of `[accounting]`, if there is such a section.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accounting: Option<String>,
}

/// The fields are named as in the configuration, since a difference is reported by those names.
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
    pub billing: bool,
    pub settlement: bool,
    pub reconcile_every: Option<Duration>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DestinationSummary {
    /// A fingerprint, since a URL can hold a token.
    url: String,
    pub events: Vec<Pattern>,
    pub modes: Option<Vec<Mode>>,
    pub providers: Option<Vec<String>>,
    pub accounts: Option<Vec<String>>,
    #[serde(rename = "where")]
    pub conditions: Conditions,
    rate: Option<Rate>,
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
        let mut summary = Summary {
            accounting: self.accounting.as_ref().map(Accounting::fingerprint),
            ..Summary::default()
        };
        for (name, endpoint) in &self.endpoints {
            let endpoint = self.summarize_endpoint(endpoint);
            summary.endpoints.insert(name.clone(), endpoint);
        }
        for (name, destination) in &self.destinations {
            summary
                .destinations
                .insert(name.clone(), destination.summary());
        }
        summary
    }

    fn summarize_endpoint(&self, endpoint: &Endpoint) -> EndpointSummary {
        let account = &endpoint.account;
        let settings = &endpoint.settings;
        let on_failure = if settings.holds_behind_dead_letters {
            OnFailure::Hold
        } else {
            OnFailure::Continue
        };

        EndpointSummary {
            provider: account.provider.clone(),
            account: account.name.clone(),
            mode: account.mode,
            reference_from: settings.reference_from.clone(),
            capture: settings.capture,
            announce_from: settings.announce_from,
            on_failure,
            api: settings.has_api,
            billing: settings.has_billing_api,
            settlement: self.reads_settlement(&endpoint.name),
            reconcile_every: self.reconcile_every(&endpoint.name),
        }
    }
}

impl Destination {
    pub fn summary(&self) -> DestinationSummary {
        let digest = Sha256::digest(self.address());

        DestinationSummary {
            url: hex::encode(&digest[..URL_FINGERPRINT_BYTES]),
            events: self.event_patterns(),
            modes: self.modes.clone(),
            providers: self.provider_names(),
            accounts: self.accounts.clone(),
            conditions: self.conditions.0.clone(),
            rate: self.rate,
        }
    }
}
