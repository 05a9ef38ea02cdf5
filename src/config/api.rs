//! An endpoint's access to its provider's read API.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use url::Url;

use super::secrets::{SecretSource, one_word};
use super::values::{HttpUrl, Span, SpanOrOff};
use super::{Config, ConfigError};
use crate::domain::account::{Account, Mode};
use crate::domain::secret::Secret;
use crate::providers::api::{ReadApi, TokenCache};
use crate::providers::endpoint::Endpoint;

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { key = { env = \"NAME\" } }"
)]
pub struct ApiSection {
    key: SecretSource,
    base_url: Option<HttpUrl>,
    proxy: Option<HttpUrl>,
    timeout: Option<Span>,
    rate: Option<NonZeroU32>,
    monthly_reads: Option<NonZeroU32>,
    reconcile_every: Option<SpanOrOff>,
    #[serde(default)]
    test_provider: bool,
}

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
    /// `dev` serves it, and `send` tells it what it plays.
    test_provider: bool,
    key: SecretSource,
}

impl Api {
    pub(super) fn key_location(&self) -> String {
        self.key.location()
    }
}

impl ApiSection {
    /// An error names the key within the section, if it is about one.
    pub fn check(self, endpoint: &Endpoint) -> Result<Api, (Option<&'static str>, &'static str)> {
        let provider = endpoint.provider.api().ok_or((
            None,
            "is of no use, as this provider has no read API. Remove it",
        ))?;
        let defaults = provider.defaults(endpoint.account.mode);
        let base_url = self.base_url.map_or_else(
            || defaults.base_url.parse().expect("a valid URL"),
            |url| url.0,
        );
        let stays_on_this_machine = is_loopback(&base_url) && self.proxy.is_none();
        if base_url.scheme() == "http"
            && endpoint.account.mode == Mode::Live
            && !stays_on_this_machine
        {
            return Err((
                Some("base_url"),
                "would send a live key unencrypted. Use https",
            ));
        }
        if self.test_provider && !(endpoint.account.mode == Mode::Test && is_loopback(&base_url)) {
            return Err((
                Some("test_provider"),
                "needs mode = \"test\" and a base_url on 127.0.0.1",
            ));
        }
        Ok(Api {
            provider,
            base_url,
            proxy: self.proxy.map(|url| url.0),
            timeout: self.timeout.map_or(defaults.timeout, |span| span.0),
            rate: self
                .rate
                .unwrap_or(NonZeroU32::new(defaults.rate).expect("not zero")),
            monthly_reads: self.monthly_reads,
            reconcile_every: self
                .reconcile_every
                .map_or(Some(Duration::from_secs(6 * 3600)), |every| every.0),
            token: TokenCache::default(),
            test_provider: self.test_provider,
            key: self.key,
        })
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(ip)) => ip.is_loopback(),
        Some(url::Host::Ipv6(ip)) => ip.is_loopback(),
        _ => url.host_str() == Some("localhost"),
    }
}

impl Config {
    pub fn apis(&self) -> impl Iterator<Item = (&Arc<Endpoint>, &Api)> {
        self.apis
            .iter()
            .map(|(name, api)| (&self.endpoints[name], &**api))
    }

    /// `None` if the endpoint has no API, or no schedule.
    pub fn reconcile_every(&self, endpoint: &str) -> Option<Duration> {
        self.apis.get(endpoint)?.reconcile_every
    }

    /// An endpoint whose key can read this account or sub-account.
    pub fn endpoint_with_api(&self, account: &Account) -> Option<&Endpoint> {
        self.apis()
            .map(|(endpoint, _)| &**endpoint)
            .find(|endpoint| endpoint.serves(account))
    }

    /// The endpoint's API, with its key as it is now.
    pub fn api(&self, endpoint: &Endpoint) -> Result<(&Api, Secret), ConfigError> {
        let missing = "has no API key. Add api = { key = { env = \"NAME\" } }";
        let api = self
            .apis
            .get(&endpoint.name)
            .ok_or_else(|| self.document.error(&["endpoints", &endpoint.name], missing))?;
        let key = api.key.key(self.document.folder(), |key| {
            one_word(key).and_then(|()| api.provider.check_key(key, endpoint.account.mode))
        });
        let key = key.map_err(|problem| {
            self.document
                .error(&["endpoints", &endpoint.name, "api", "key"], problem)
        })?;
        Ok((api, key.secret))
    }

    /// The URL and key of the endpoint's API, if that is the test provider's.
    pub fn test_provider_api(
        &self,
        endpoint: &Endpoint,
    ) -> Result<Option<(Url, Secret)>, ConfigError> {
        let found = self
            .apis
            .get(&endpoint.name)
            .filter(|api| api.test_provider);
        found
            .map(|api| Ok((api.base_url.clone(), self.api(endpoint)?.1)))
            .transpose()
    }

    /// Points the test provider's API at the port that it really got.
    pub fn move_test_provider(&mut self, port: u16) {
        let apis = self.apis.values_mut().filter_map(Arc::get_mut);
        for api in apis.filter(|api| api.test_provider) {
            _ = api.base_url.set_port(Some(port));
        }
    }

    pub fn check_api_keys(&self) -> Result<(), ConfigError> {
        self.apis()
            .try_for_each(|(endpoint, _)| self.api(endpoint).map(drop))
    }
}
