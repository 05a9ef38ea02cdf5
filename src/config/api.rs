//! An endpoint's `api` table: its access to its provider's read API.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use url::Url;

use super::secrets::{SecretSource, check_one_word};
use super::values::{DurationOrOff, HttpUrl, PositiveDuration, is_on_loopback};
use super::{Config, ConfigError};
use crate::domain::account::{Account, Mode};
use crate::domain::secret::Secret;
use crate::providers::api::{ReadApi, TokenCache};
use crate::providers::endpoint::Endpoint;

const DEFAULT_RECONCILE_EVERY: Duration = Duration::from_hours(6);

/// The table as it is written.
#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { key = { env = \"NAME\" } }"
)]
pub struct ApiSection {
    key: SecretSource,
    base_url: Option<HttpUrl>,
    proxy: Option<HttpUrl>,
    timeout: Option<PositiveDuration>,
    rate: Option<NonZeroU32>,
    monthly_reads: Option<NonZeroU32>,
    reconcile_every: Option<DurationOrOff>,
    /// Look-ups and reconciliation cover subscriptions and invoices, which needs more permissions.
    #[serde(default)]
    pub(super) billing: bool,
    /// Fees, payouts and the balance are read, which needs more permissions.
    #[serde(default)]
    settlement: bool,
    #[serde(default)]
    test_provider: bool,
}

/// The table with the provider's defaults filled in.
pub struct Api {
    pub provider: &'static dyn ReadApi,
    pub base_url: Url,
    pub proxy: Option<Url>,
    pub timeout: Duration,
    /// Requests a second, by all replicas together.
    pub rate: NonZeroU32,
    pub monthly_reads: Option<NonZeroU32>,
    pub reconcile_every: Option<Duration>,
    pub token: TokenCache,
    reads_settlement: bool,
    /// The API is the test provider's, which `dev` serves and `send` tells of its payments.
    pub(super) test_provider: bool,
    key: SecretSource,
}

impl Api {
    fn new(section: ApiSection, provider: &'static dyn ReadApi, mode: Mode) -> Self {
        let defaults = provider.defaults(mode);
        let default_rate = NonZeroU32::new(defaults.rate).expect("not zero");
        let base_url = match section.base_url {
            Some(HttpUrl(url)) => url,
            None => defaults.base_url.parse().expect("a valid URL"),
        };
        let reconcile_every = match section.reconcile_every {
            Some(DurationOrOff(period)) => period,
            None => Some(DEFAULT_RECONCILE_EVERY),
        };

        Self {
            provider,
            base_url,
            proxy: section.proxy.map(|proxy| proxy.0),
            timeout: section
                .timeout
                .map_or(defaults.timeout, |timeout| timeout.0),
            rate: section.rate.unwrap_or(default_rate),
            monthly_reads: section.monthly_reads,
            reconcile_every,
            token: TokenCache::default(),
            reads_settlement: section.settlement,
            test_provider: section.test_provider,
            key: section.key,
        }
    }

    pub(super) fn key_location(&self) -> String {
        self.key.location()
    }

    /// Whether requests would leave this machine unencrypted.
    fn exposes_its_key(&self) -> bool {
        let stays_on_this_machine = is_on_loopback(&self.base_url) && self.proxy.is_none();
        self.base_url.scheme() == "http" && !stays_on_this_machine
    }
}

impl Config {
    pub(super) fn add_api(
        &mut self,
        endpoint: &Endpoint,
        section: ApiSection,
    ) -> Result<(), ConfigError> {
        let Some(provider) = endpoint.provider.api() else {
            let problem = "is of no use, as this provider has no read API. Remove it";
            return Err(self.endpoint_error(&endpoint.name, &["api"], problem));
        };
        if section.billing && provider.billing().is_none() {
            let problem =
                "is of no use, as this provider has no subscriptions or invoices. Remove it";
            return Err(self.endpoint_error(&endpoint.name, &["api", "billing"], problem));
        }
        let settlement_api = endpoint.provider.settlement().and_then(|of| of.api());
        if section.settlement && settlement_api.is_none() {
            let problem =
                "is of no use, as this provider's API tells no fees or payouts. Remove it";
            return Err(self.endpoint_error(&endpoint.name, &["api", "settlement"], problem));
        }

        let mode = endpoint.account.mode;
        let api = Api::new(section, provider, mode);

        if mode == Mode::Live && api.exposes_its_key() {
            let problem = "would send a live key unencrypted. Use https";
            return Err(self.endpoint_error(&endpoint.name, &["api", "base_url"], problem));
        }
        let can_be_test_provider = mode == Mode::Test && is_on_loopback(&api.base_url);
        if api.test_provider && !can_be_test_provider {
            let problem = "needs mode = \"test\" and a base_url on 127.0.0.1";
            return Err(self.endpoint_error(&endpoint.name, &["api", "test_provider"], problem));
        }

        self.apis.insert(endpoint.name.clone(), Arc::new(api));
        Ok(())
    }

    /// Each endpoint that has an API, with that API.
    pub fn apis(&self) -> impl Iterator<Item = (&Arc<Endpoint>, &Api)> {
        self.apis
            .iter()
            .map(|(name, api)| (&self.endpoints[name], api.as_ref()))
    }

    /// Returns `None` if the endpoint has no API, or no schedule.
    pub fn reconcile_every(&self, endpoint: &str) -> Option<Duration> {
        self.apis.get(endpoint)?.reconcile_every
    }

    /// Whether the endpoint has `settlement = true`.
    pub fn reads_settlement(&self, endpoint: &str) -> bool {
        self.apis
            .get(endpoint)
            .is_some_and(|api| api.reads_settlement)
    }

    /// The limit that is configured for the account's key, if there is one.
    pub fn monthly_reads(&self, account: &Account) -> Option<NonZeroU32> {
        let endpoint = self.endpoint_with_api(account)?;
        self.apis[&endpoint.name].monthly_reads
    }

    /// An endpoint whose key can read this account or sub-account. Of several, one that reads
    /// billing too is preferred.
    pub fn endpoint_with_api(&self, account: &Account) -> Option<&Endpoint> {
        let mut with_api = self.apis().map(|(endpoint, _)| endpoint.as_ref());
        self.endpoint_with_billing_api(account)
            .or_else(|| with_api.find(|endpoint| endpoint.serves(account)))
    }

    /// An endpoint whose key can read this account's subscriptions and invoices.
    pub fn endpoint_with_billing_api(&self, account: &Account) -> Option<&Endpoint> {
        self.apis()
            .map(|(endpoint, _)| endpoint.as_ref())
            .find(|endpoint| endpoint.settings.has_billing_api && endpoint.serves(account))
    }

    /// The endpoint's API, with its key as it is now.
    pub fn api(&self, endpoint: &Endpoint) -> Result<(&Api, Secret), ConfigError> {
        let Some(api) = self.apis.get(&endpoint.name) else {
            let problem = "has no API key. Add api = { key = { env = \"NAME\" } }";
            return Err(self.endpoint_error(&endpoint.name, &[], problem));
        };

        let check = |key: &str| {
            check_one_word(key)?;
            api.provider.check_key(key, endpoint.account.mode)
        };
        let path = ["endpoints", &endpoint.name, "api", "key"];
        let key = self.read_key(&path, &api.key, check)?;
        Ok((api, key.secret))
    }

    /// Checks that every API key can be read and looks right.
    pub fn check_api_keys(&self) -> Result<(), ConfigError> {
        for (endpoint, _) in self.apis() {
            self.api(endpoint)?;
        }
        Ok(())
    }

    /// The URL and key of the endpoint's API, if that is the test provider's.
    pub fn test_provider_api(
        &self,
        endpoint: &Endpoint,
    ) -> Result<Option<(Url, Secret)>, ConfigError> {
        let api = self.apis.get(&endpoint.name);
        if !api.is_some_and(|api| api.test_provider) {
            return Ok(None);
        }

        let (api, key) = self.api(endpoint)?;
        Ok(Some((api.base_url.clone(), key)))
    }

    /// Points the test provider's API at the port that it really got.
    pub fn set_test_provider_port(&mut self, port: u16) {
        for api in self.apis.values_mut().filter_map(Arc::get_mut) {
            if api.test_provider {
                _ = api.base_url.set_port(Some(port));
            }
        }
    }
}
