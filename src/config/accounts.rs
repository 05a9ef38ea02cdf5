//! Refuses endpoints that could mix the money of two accounts, or of both modes.
//!
//! Only their secrets can show that two endpoints belong together. A process that cannot read
//! those, such as a worker, leaves the check to the replicas that take the webhooks.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Config, ConfigError};
use crate::domain::account::Mode;
use crate::providers::endpoint::Endpoint;

/// An endpoint, with the values that only its own account at the provider could have.
struct EndpointSecrets<'a> {
    endpoint: &'a Endpoint,
    secrets: BTreeSet<String>,
}

impl Config {
    /// Endpoints without `account` are all one account, which is right only if they share a secret.
    pub(super) fn check_accounts(&self) -> Result<(), ConfigError> {
        let mut unchecked: Vec<&Endpoint> = self
            .without_account
            .iter()
            .map(|name| self.endpoints[name].as_ref())
            .collect();

        while !unchecked.is_empty() {
            let first = unchecked.remove(0);
            let same_account: Vec<&Endpoint> = unchecked
                .extract_if(.., |other| other.account == first.account)
                .collect();

            if let Some(unlinked) = self.first_unlinked(first, &same_account) {
                let problem = format!(
                    "shares no secret with the endpoint {first}, so they may be two accounts. \
                     Add account = \"{unlinked}\" here, \
                     or account = \"default\" if it is the same account as {first}",
                    first = first.name,
                    unlinked = unlinked.name
                );
                return Err(self.endpoint_error(&unlinked.name, &[], &problem));
            }
        }
        Ok(())
    }

    /// The first of `others` that no chain of shared secrets links to `first`. Returns `None` also
    /// if any of their secrets cannot be read here.
    fn first_unlinked<'a>(
        &self,
        first: &Endpoint,
        others: &[&'a Endpoint],
    ) -> Option<&'a Endpoint> {
        if others.is_empty() {
            return None;
        }

        let mut linked_secrets = self.identify(first)?.secrets;
        let mut unlinked = Vec::new();
        for other in others {
            unlinked.push(self.identify(other)?);
        }

        while let Some(index) = unlinked
            .iter()
            .position(|other| !other.secrets.is_disjoint(&linked_secrets))
        {
            let linked = unlinked.remove(index);
            linked_secrets.extend(linked.secrets);
        }
        unlinked.first().map(|other| other.endpoint)
    }

    /// Where nothing that is signed tells the mode, one key in both modes would let a test event
    /// count as live.
    pub(super) fn check_modes(&self) -> Result<(), ConfigError> {
        for test in self.endpoints_without_signed_mode(Mode::Test) {
            let mut live_endpoints = self.endpoints_without_signed_mode(Mode::Live);
            let Some(live) = live_endpoints.find(|live| self.share_a_secret(live, test)) else {
                continue;
            };

            let problem = format!(
                "holds a secret of the live endpoint {}, so a test event would pass for live \
                 money. Give each mode a secret of its own",
                live.name
            );
            return Err(self.endpoint_error(&test.name, &["secrets"], &problem));
        }
        Ok(())
    }

    fn endpoints_without_signed_mode(&self, mode: Mode) -> impl Iterator<Item = &Endpoint> {
        self.endpoints
            .values()
            .map(Arc::as_ref)
            .filter(move |endpoint| endpoint.account.mode == mode && !signs_its_mode(endpoint))
    }

    /// Whether two endpoints of one provider are known to have a secret in common.
    fn share_a_secret(&self, one: &Endpoint, other: &Endpoint) -> bool {
        if one.account.provider != other.account.provider {
            return false;
        }
        match (self.identify(one), self.identify(other)) {
            (Some(one), Some(other)) => !one.secrets.is_disjoint(&other.secrets),
            _ => false,
        }
    }

    /// Returns `None` if the endpoint's signing secrets cannot be read here.
    fn identify<'a>(&self, endpoint: &'a Endpoint) -> Option<EndpointSecrets<'a>> {
        let keys = self.credentials(endpoint).ok()?.keys;
        let mut secrets = BTreeSet::new();

        if endpoint.provider.profile().shares_keys {
            // One key verifies all merchants' events, so it says nothing of the account.
            secrets.extend(endpoint.webhook_id.clone());
        } else {
            secrets.extend(keys.iter().map(|key| key.secret.expose().to_owned()));
        }

        if let Some(api) = self.apis.get(&endpoint.name) {
            // A replica that only takes webhooks has no API key, but it knows where that is kept.
            secrets.insert(api.key_location());
            if let Ok((_, key)) = self.api(endpoint) {
                secrets.insert(key.expose().to_owned());
            }
        }
        Some(EndpointSecrets { endpoint, secrets })
    }
}

fn signs_its_mode(endpoint: &Endpoint) -> bool {
    let profile = endpoint.provider.profile();
    profile.shows_mode && !profile.mode_can_be_altered
}
