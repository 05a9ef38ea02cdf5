//! Refuses endpoints that could mix the money of two accounts, or of both modes.
//!
//! Only their secrets can show that two endpoints belong together. A process that cannot read those, such as
//! a worker, leaves the check to the replicas that take the webhooks.

use std::collections::BTreeSet;

use super::{Config, ConfigError};
use crate::domain::account::Mode;
use crate::providers::Profile;
use crate::providers::endpoint::Endpoint;

/// What an endpoint has that only its own account could.
type Secrets = BTreeSet<String>;

impl Config {
    /// Endpoints without `account` are all one account, which is right only if they share a secret.
    pub(super) fn check_accounts(&self) -> Result<(), ConfigError> {
        let mut unchecked: Vec<&Endpoint> = self
            .without_account
            .iter()
            .map(|name| &*self.endpoints[name])
            .collect();
        while let Some(&first) = unchecked.first() {
            let same_account: Vec<_> = unchecked
                .extract_if(.., |other| other.account == first.account)
                .collect();
            if let Some(stranger) = self.stranger_among(&same_account) {
                let problem = format!(
                    "shares no secret with the endpoint {0}, so they may be two accounts. \
                     Add account = \"{1}\" here, or account = \"default\" if it is the same account as {0}",
                    first.name, stranger.name
                );
                return Err(self.document.error(&["endpoints", &stranger.name], problem));
            }
        }
        Ok(())
    }

    /// Where nothing that is signed tells the mode, one key in both modes would let a test event count as live.
    pub(super) fn check_modes(&self) -> Result<(), ConfigError> {
        let fits_either_mode =
            |profile: Profile| !profile.shows_mode || profile.mode_can_be_altered;
        let unmarked = self
            .endpoints
            .values()
            .filter(|endpoint| fits_either_mode(endpoint.provider.profile()));
        let (live, test): (Vec<_>, Vec<_>) =
            unmarked.partition(|endpoint| endpoint.account.mode == Mode::Live);
        for test in test {
            let test_secrets = self.own_secrets(test).unwrap_or_default();
            let shares_a_secret = |live: &Endpoint| {
                let live_secrets = self.own_secrets(live).unwrap_or_default();
                live.account.provider == test.account.provider
                    && !live_secrets.is_disjoint(&test_secrets)
            };
            if let Some(live) = live.iter().find(|live| shares_a_secret(live)) {
                let problem = format!(
                    "holds a secret of the live endpoint {}, so a test event would pass for live money. \
                     Give each mode a secret of its own",
                    live.name
                );
                return Err(self
                    .document
                    .error(&["endpoints", &test.name, "secrets"], problem));
            }
        }
        Ok(())
    }

    /// An endpoint that no chain of shared secrets links to the first.
    fn stranger_among<'e>(&self, endpoints: &[&'e Endpoint]) -> Option<&'e Endpoint> {
        let (first, others) = endpoints
            .split_first()
            .filter(|(_, others)| !others.is_empty())?;
        let mut linked = self.own_secrets(first)?;
        let mut unlinked = Vec::new();
        for &other in others {
            unlinked.push((other, self.own_secrets(other)?));
        }
        while let Some(place) = unlinked
            .iter()
            .position(|(_, secrets)| !secrets.is_disjoint(&linked))
        {
            linked.extend(unlinked.remove(place).1);
        }
        unlinked.first().map(|(stranger, _)| *stranger)
    }

    /// `None` if its signing secrets cannot be read here.
    fn own_secrets(&self, endpoint: &Endpoint) -> Option<Secrets> {
        let keys = self.credentials(endpoint).ok()?.keys;
        let mut secrets: Secrets = if endpoint.provider.profile().shares_keys {
            endpoint.webhook_id.iter().cloned().collect()
        } else {
            keys.iter()
                .map(|key| key.secret.expose().to_owned())
                .collect()
        };
        if let Some(api) = self.apis.get(&endpoint.name) {
            // A replica that only takes webhooks has no API key, but it knows where that is kept.
            secrets.insert(api.key_location());
            secrets.extend(self.api(endpoint).map(|(_, key)| key.expose().to_owned()));
        }
        Some(secrets)
    }
}
