//! Finds where the replicas' configurations differ.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::db::replicas::Replica;

/// One sentence for each difference.
pub fn among<'a>(replicas: impl Iterator<Item = &'a Replica>) -> Vec<String> {
    let mut endpoints = Sections::of_kind("endpoint");
    let mut destinations = Sections::of_kind("destination");
    let mut accounting = Vec::new();
    for replica in replicas {
        if let Some(fingerprint) = &replica.settings.accounting {
            accounting.push((&replica.name, fingerprint));
        }

        endpoints.add(&replica.name, &replica.settings.endpoints);
        endpoints.needed_by.push(&replica.name);

        destinations.add(&replica.name, &replica.settings.destinations);
        // A replica that only takes webhooks needs no destination.
        if replica.role.books_and_delivers() {
            destinations.needed_by.push(&replica.name);
        }
    }

    let mut found = endpoints.disagreements();
    found.extend(destinations.disagreements());
    if let Some((first, its_own)) = accounting.first()
        && let Some((other, _)) = accounting.iter().find(|(_, theirs)| theirs != its_own)
    {
        found.push(format!("[accounting] differs between {first} and {other}"));
    }
    found
}

/// All replicas' sections of one kind.
struct Sections<'a> {
    kind: &'static str,
    /// By the section's name, each replica's version of it.
    versions: BTreeMap<&'a str, Vec<Version<'a>>>,
    /// The replicas that should have every section.
    needed_by: Vec<&'a str>,
}

/// A section, as one replica has it.
struct Version<'a> {
    replica: &'a str,
    settings: Value,
}

impl<'a> Sections<'a> {
    fn of_kind(kind: &'static str) -> Self {
        Self {
            kind,
            versions: BTreeMap::new(),
            needed_by: Vec::new(),
        }
    }

    fn add(&mut self, replica: &'a str, sections: &'a BTreeMap<String, impl Serialize>) {
        for (name, section) in sections {
            let settings = serde_json::json!(section);
            let versions = self.versions.entry(name).or_default();
            versions.push(Version { replica, settings });
        }
    }

    fn disagreements(&self) -> Vec<String> {
        let kind = self.kind;
        let mut found = Vec::new();
        for (name, versions) in &self.versions {
            let first = &versions[0];

            let lacking = self.replicas_without(versions);
            if !lacking.is_empty() {
                found.push(format!(
                    "{} has the {kind} {name}, which is missing on {}",
                    first.replica,
                    lacking.join(", ")
                ));
            }

            let differing = versions
                .iter()
                .find(|other| other.settings != first.settings);
            if let Some(other) = differing {
                found.push(format!(
                    "the {kind} {name} differs between {} and {}, in {}",
                    first.replica,
                    other.replica,
                    differing_keys(&first.settings, &other.settings).join(", ")
                ));
            }
        }
        found
    }

    /// The replicas that need a section, and have none of these versions of it.
    fn replicas_without(&self, versions: &[Version]) -> Vec<&'a str> {
        let has_it = |replica: &str| versions.iter().any(|version| version.replica == replica);
        let mut lacking = self.needed_by.clone();
        lacking.retain(|replica| !has_it(replica));
        lacking
    }
}

fn differing_keys<'v>(settings: &'v Value, other: &Value) -> Vec<&'v str> {
    let Some(members) = settings.as_object() else {
        return Vec::new();
    };
    members
        .iter()
        .filter(|(key, value)| other[key] != **value)
        .map(|(key, _)| key.as_str())
        .collect()
}
