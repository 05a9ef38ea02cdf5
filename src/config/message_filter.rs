//! Checks a destination's `providers`, `accounts` and `where`. A filter that no message can pass would
//! lose messages in silence, so it stops the start.

use std::collections::BTreeSet;

use super::{Config, ConfigError, Destination};
use crate::domain::message::Pattern;
use crate::domain::message_fields::{FAMILIES, MessageFamily};
use crate::domain::message_filter::{Conditions, DATA, covers, is_about_attention};
use crate::providers;
use crate::providers::endpoint::Endpoint;

impl Destination {
    pub(super) fn provider_names(&self) -> Option<Vec<String>> {
        let providers = self.providers.as_ref()?;
        let names = providers.iter().map(|each| each.0.name().to_owned());
        Some(names.collect())
    }

    /// Whether `providers` and `accounts` let any message of this endpoint through.
    pub(super) fn takes_account_of(&self, endpoint: &Endpoint) -> bool {
        let has_account = |accounts: &Vec<String>| {
            accounts
                .iter()
                .any(|name| covers(&endpoint.account.name, name))
        };
        self.takes_provider(&endpoint.account.provider)
            && self.accounts.as_ref().is_none_or(has_account)
    }

    fn takes_provider(&self, provider: &str) -> bool {
        self.provider_names()
            .is_none_or(|names| names.iter().any(|name| name == provider))
    }

    /// Finds why no message of a pattern could pass the rest of the filter. The error has the key
    /// that is at fault.
    fn check_pattern(&self, pattern: &Pattern) -> Result<(), (&'static str, String)> {
        // A provider's own event can have any field.
        let is_forwarded = providers::all().any(|provider| {
            let name = provider.name();
            self.takes_provider(name) && pattern.can_match_under(&format!("{name}."))
        });
        if is_forwarded {
            return Ok(());
        }

        let families: Vec<&MessageFamily> = FAMILIES
            .iter()
            .filter(|family| reaches(pattern, family))
            .collect();
        if families.is_empty() && pattern.can_match_forwarded() {
            let problem = format!("has {:?}, which no message can match here", pattern.0);
            return Err(("events", problem));
        }
        for family in families {
            check_conditions(&self.conditions.0, family).map_err(|problem| ("where", problem))?;
        }
        Ok(())
    }
}

fn reaches(pattern: &Pattern, family: &MessageFamily) -> bool {
    if is_about_attention(family.name) && !is_about_attention(&pattern.0) {
        return false;
    }
    family.types.iter().any(|kind| pattern.matches(kind))
}

fn check_conditions(conditions: &Conditions, family: &MessageFamily) -> Result<(), String> {
    let name = family.name;
    for (path, values) in conditions {
        let field = family
            .fields
            .iter()
            .find(|(field, _)| path.strip_prefix(DATA) == Some(*field));
        let Some((_, check_value)) = field else {
            let fields: Vec<&str> = family.fields.iter().map(|(field, _)| *field).collect();
            return Err(format!(
                "{path:?} is in no {name}.* message, so none would be sent. Their data has: {}. \
                 Mend the path, or give those messages a destination of their own",
                fields.join(", ")
            ));
        };

        // One list can serve several families, as "paid" and "captured" do for a status.
        let mut problems: Vec<String> = values
            .iter()
            .filter_map(|value| check_value(value).err())
            .collect();
        if problems.len() == values.len() {
            let problem = problems.remove(0);
            return Err(format!("{path:?} can match no {name}.* message: {problem}"));
        }
    }
    Ok(())
}

/// Finds a value of a list that none of the families with that field can hold.
fn check_each_value(conditions: &Conditions) -> Result<(), String> {
    for (path, values) in conditions {
        let checks: Vec<_> = FAMILIES
            .iter()
            .flat_map(|family| family.fields)
            .filter(|(field, _)| path.strip_prefix(DATA) == Some(*field))
            .map(|(_, check_value)| check_value)
            .collect();
        for value in values {
            if checks.iter().all(|check| check(value).is_err()) {
                return Err(format!("{path:?} is never {value:?}"));
            }
        }
    }
    Ok(())
}

impl Config {
    pub(super) fn check_message_filters(&self) -> Result<(), ConfigError> {
        for destination in self.destinations.values() {
            self.check_message_filter(destination)
                .map_err(|(key, problem)| {
                    let path = ["destinations", &destination.name, key];
                    self.document.error(&path, problem)
                })?;
        }
        Ok(())
    }

    fn check_message_filter(
        &self,
        destination: &Destination,
    ) -> Result<(), (&'static str, String)> {
        let is_empty = || "is empty, so no message can match. Leave it out to take all".to_owned();
        if destination.providers.as_ref().is_some_and(Vec::is_empty) {
            return Err(("providers", is_empty()));
        }
        if destination.accounts.as_ref().is_some_and(Vec::is_empty) {
            return Err(("accounts", is_empty()));
        }

        for account in destination.accounts.iter().flatten() {
            self.check_account_exists(destination, account)
                .map_err(|problem| ("accounts", problem))?;
        }

        let patterns = destination.event_patterns();
        for pattern in &patterns {
            destination.check_pattern(pattern)?;
        }
        if !patterns.iter().any(Pattern::can_match_forwarded) {
            check_each_value(&destination.conditions.0).map_err(|problem| ("where", problem))?;
        }
        Ok(())
    }

    fn check_account_exists(&self, destination: &Destination, account: &str) -> Result<(), String> {
        let known: BTreeSet<&str> = self
            .endpoints
            .values()
            .filter(|endpoint| destination.takes_provider(&endpoint.account.provider))
            .map(|endpoint| endpoint.account.name.as_str())
            .collect();
        // A replica that only delivers has no endpoints to compare with.
        if self.endpoints.is_empty() || known.iter().any(|name| covers(name, account)) {
            return Ok(());
        }

        let known = Vec::from_iter(known).join(", ");
        Err(format!(
            "{account:?} is not the `account` of an endpoint that this destination hears of. \
             Those are: [{known}]"
        ))
    }
}
