//! The replicas that run on this database, and where their configurations differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;

use crate::config::{Config, EndpointSummary};
use crate::db::replicas::Replica;
use crate::db::{self, Session};
use crate::domain::account::{Account, Mode};

#[derive(Default)]
pub struct Fleet {
    heard_lately: Vec<Replica>,
}

impl Fleet {
    pub async fn read(conn: &mut Session) -> db::Result<Self> {
        Ok(Self {
            heard_lately: db::replicas::heard_lately(conn).await?,
        })
    }

    pub fn running(&self) -> impl Iterator<Item = &Replica> {
        self.heard_lately
            .iter()
            .filter(|replica| replica.is_running)
    }

    pub fn workers(&self) -> impl Iterator<Item = &Replica> {
        self.running().filter(|replica| replica.role.works())
    }

    /// Also those that may only be restarting, or cut off. One that has been silent since another started is
    /// taken to be replaced by that.
    pub fn possibly_running(&self) -> impl Iterator<Item = &Replica> {
        let last_start = self
            .heard_lately
            .iter()
            .map(|replica| replica.configured_at)
            .max();
        self.heard_lately
            .iter()
            .filter(move |replica| replica.is_running || Some(replica.seen_at) >= last_start)
    }

    pub fn endpoints(&self) -> impl Iterator<Item = (&String, &EndpointSummary)> {
        self.possibly_running()
            .flat_map(|replica| &replica.settings.endpoints)
    }

    /// Whether any replica has an API key for this account or sub-account.
    pub fn can_ask(&self, account: &Account) -> bool {
        let account = account.without_sub_account();
        self.endpoints()
            .any(|(_, endpoint)| endpoint.api && endpoint.account() == account)
    }

    /// Here or on any replica. `None` if no endpoint is known at all.
    pub fn has_live_endpoint(&self, config: &Config) -> Option<bool> {
        let own = config
            .endpoints
            .values()
            .map(|endpoint| endpoint.account.mode);
        let modes: BTreeSet<Mode> = self
            .endpoints()
            .map(|(_, endpoint)| endpoint.account().mode)
            .chain(own)
            .collect();
        (!modes.is_empty()).then(|| modes.contains(&Mode::Live))
    }

    pub fn books(&self, endpoint: &str) -> bool {
        self.workers()
            .any(|worker| worker.settings.endpoints.contains_key(endpoint))
    }

    pub fn looks_up(&self, account: &Account) -> bool {
        let mut endpoints = self
            .workers()
            .flat_map(|worker| worker.settings.endpoints.values());
        endpoints.any(|endpoint| endpoint.api && endpoint.account() == *account)
    }

    pub fn sends_to(&self, destination: &str) -> bool {
        self.workers()
            .any(|worker| worker.settings.destinations.contains_key(destination))
    }

    pub fn has_destination(&self, name: &str) -> bool {
        self.running()
            .any(|replica| replica.settings.destinations.contains_key(name))
    }

    /// In words. A replica that only takes webhooks needs no destination.
    pub fn disagreements(&self) -> Vec<String> {
        let mut endpoints = Sections::default();
        let mut destinations = Sections::default();
        for replica in self.running() {
            endpoints.add(&replica.name, &replica.settings.endpoints, true);
            destinations.add(
                &replica.name,
                &replica.settings.destinations,
                replica.role.works(),
            );
        }
        [
            endpoints.disagreements("endpoint"),
            destinations.disagreements("destination"),
        ]
        .concat()
    }
}

/// All replicas' sections of one kind.
#[derive(Default)]
struct Sections<'a> {
    /// By the section's name: each replica that has it, with its settings.
    by_name: BTreeMap<&'a str, Vec<(&'a str, Value)>>,
    /// The replicas that should have them all.
    needed_by: Vec<&'a str>,
}

impl<'a> Sections<'a> {
    fn add(
        &mut self,
        replica: &'a str,
        sections: &'a BTreeMap<String, impl Serialize>,
        needs_all: bool,
    ) {
        for (name, settings) in sections {
            self.by_name
                .entry(name)
                .or_default()
                .push((replica, serde_json::json!(settings)));
        }
        if needs_all {
            self.needed_by.push(replica);
        }
    }

    fn disagreements(&self, kind: &str) -> Vec<String> {
        let mut found = Vec::new();
        for (name, holders) in &self.by_name {
            let (first, settings) = &holders[0];
            let lacks_it = |replica: &&str| holders.iter().all(|(holder, _)| holder != replica);
            let lacking: Vec<&str> = self.needed_by.iter().copied().filter(lacks_it).collect();
            if !lacking.is_empty() {
                found.push(format!(
                    "{first} has the {kind} {name}, which is missing on {}",
                    lacking.join(", ")
                ));
            }

            if let Some((other, other_settings)) =
                holders.iter().find(|(_, other)| other != settings)
            {
                let keys = differing_keys(settings, other_settings).join(", ");
                found.push(format!(
                    "the {kind} {name} differs between {first} and {other}, in {keys}"
                ));
            }
        }
        found
    }
}

fn differing_keys<'v>(settings: &'v Value, other: &Value) -> Vec<&'v str> {
    let members = settings.as_object().into_iter().flatten();
    members
        .filter(|(key, value)| other[key] != **value)
        .map(|(key, _)| key.as_str())
        .collect()
}
