//! An `[endpoints.NAME]` section.

use std::sync::Arc;

use serde::Deserialize;

use super::addresses;
use super::api::ApiSection;
use super::secrets::{SecretSource, check_one_word};
use super::values::{DateTime, FieldPath, HttpUrl, Name, PositiveDuration, ProviderName};
use super::{Config, ConfigError};
use crate::domain::account::{Account, Mode};
use crate::domain::address_ranges::AddressRanges;
use crate::domain::secret::Secret;
use crate::providers::Profile;
use crate::providers::endpoint::{Endpoint, Key, OnConflict, OnFailure, OnUnsigned};
use crate::providers::hmac::Scheme;
use crate::providers::settings::{Capture, EventSettings};
use crate::providers::verification::Credentials;

/// The section as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EndpointSection {
    provider: ProviderName,
    #[serde(default)]
    secrets: Vec<SecretSource>,
    basic_auth: Option<SecretSource>,
    #[serde(default, deserialize_with = "addresses::allowed_senders")]
    allow_from: Option<AddressRanges>,
    api: Option<ApiSection>,
    account: Option<Name>,
    mode: Option<Mode>,
    tolerance: Option<PositiveDuration>,
    reference_from: Option<FieldPath>,
    on_conflict: Option<OnConflict>,
    #[serde(default)]
    on_failure: OnFailure,
    announce_from: Option<DateTime>,
    public_url: Option<String>,
    webhook_id: Option<String>,
    capture: Option<Capture>,
    on_unsigned: Option<OnUnsigned>,
    hmac: Option<Scheme>,
}

/// Where an endpoint's secrets are kept.
#[derive(Clone)]
pub struct SecretSources {
    pub(super) keys: Vec<SecretSource>,
    basic_auth: Option<SecretSource>,
}

impl EndpointSection {
    /// The provider's profile, or that of the signing scheme which the section describes itself.
    fn profile(&self) -> Profile {
        match &self.hmac {
            Some(scheme) => scheme.profile(),
            None => self.provider.0.profile(),
        }
    }

    /// Whether the provider knows this key, which is one that only some providers do.
    fn provider_takes(&self, key: &str) -> bool {
        self.provider.0.profile().settings.contains(&key)
    }

    fn on_unsigned(&self) -> OnUnsigned {
        if let Some(configured) = self.on_unsigned {
            return configured;
        }

        // A provider that has this setting leaves honest notices unsigned. Its API can check them.
        if self.provider_takes("on_unsigned") && self.api.is_some() {
            OnUnsigned::Hint
        } else {
            OnUnsigned::Refuse
        }
    }

    /// The first key that is set, although only other providers take it.
    fn meaningless_key(&self) -> Option<&'static str> {
        let provider_specific = [
            ("webhook_id", self.webhook_id.is_some()),
            ("capture", self.capture.is_some()),
            ("on_unsigned", self.on_unsigned.is_some()),
            ("hmac", self.hmac.is_some()),
        ];
        for (key, is_set) in provider_specific {
            if is_set && !self.provider_takes(key) {
                return Some(key);
            }
        }
        None
    }

    /// The URL is signed as it is written, so it is never normalised.
    fn public_url(&self) -> Option<String> {
        self.public_url.as_ref().map(|url| url.trim().to_owned())
    }

    /// Builds the endpoint, with its defaults filled in. This takes `hmac` out of the section.
    fn build(&mut self, name: &str, profile: Profile) -> Endpoint {
        let mut endpoint = Endpoint::new(name, self.provider.0, self.mode.unwrap_or_default());
        if let Some(Name(account)) = &self.account {
            endpoint.account.name = account.clone();
        }

        endpoint.tolerance = match self.tolerance {
            Some(PositiveDuration(tolerance)) => Some(tolerance),
            None => profile.tolerance,
        };
        endpoint.settings = EventSettings {
            reference_from: self.reference_from.as_ref().map(|path| path.0.clone()),
            capture: self.capture,
            basic_auth: self.basic_auth.is_some(),
            announce_from: self.announce_from.map(|time| time.0),
            holds_behind_dead_letters: self.on_failure == OnFailure::Hold,
            has_api: self.api.is_some(),
            has_billing_api: self.api.as_ref().is_some_and(|api| api.billing),
            on_request: false,
        };
        endpoint.on_conflict = self.on_conflict.unwrap_or(OnConflict::default_for(profile));
        endpoint.allow_from = self.allow_from.clone();
        endpoint.on_unsigned = self.on_unsigned();
        endpoint.public_url = self.public_url();
        endpoint.webhook_id = self.webhook_id.as_ref().map(|id| id.trim().to_owned());
        endpoint.hmac = self.hmac.take();
        endpoint
    }
}

impl Config {
    pub(super) fn add_endpoint(
        &mut self,
        name: String,
        mut section: EndpointSection,
    ) -> Result<(), ConfigError> {
        self.check_section(&name, &section)?;

        let profile = section.profile();
        let endpoint = section.build(&name, profile);
        let provider = endpoint.provider;
        if let Err(unfit) = provider
            .verifier()
            .check_settings(endpoint.verifier_settings())
        {
            return Err(self.endpoint_error(&name, unfit.setting.as_slice(), unfit.problem));
        }

        // An API key names its mode, or works only in it.
        let mode_is_known = section.mode.is_some() || profile.shows_mode || section.api.is_some();
        if !mode_is_known {
            let problem = format!(
                "needs `mode`, since nothing in {}'s events tells a test from live money. \
                 Add mode = \"live\" or mode = \"test\"",
                provider.name()
            );
            return Err(self.endpoint_error(&name, &[], &problem));
        }

        if let Some(api) = section.api {
            self.add_api(&endpoint, api)?;
        }
        if section.account.is_none() && profile.is_booked {
            self.without_account.insert(name.clone());
        }
        let sources = SecretSources {
            keys: section.secrets,
            basic_auth: section.basic_auth,
        };
        self.secrets.insert(name.clone(), sources);
        self.endpoints.insert(name, Arc::new(endpoint));
        Ok(())
    }

    fn check_section(&self, name: &str, section: &EndpointSection) -> Result<(), ConfigError> {
        if section.secrets.is_empty() && section.on_unsigned() != OnUnsigned::Hint {
            let problem =
                "is missing or empty. Add the signing secret, as secrets = [{ env = \"NAME\" }]";
            return Err(self.endpoint_error(name, &["secrets"], problem));
        }

        if let Some(key) = section.meaningless_key() {
            let provider = section.provider.0.name();
            let problem = format!("has no meaning for {provider}. Remove it");
            return Err(self.endpoint_error(name, &[key], &problem));
        }

        if let Some(url) = section.public_url()
            && let Err(problem) = HttpUrl::try_from(url)
        {
            return Err(self.endpoint_error(name, &["public_url"], problem));
        }
        Ok(())
    }

    /// An error about the value at `keys` within the endpoint's section.
    pub(super) fn endpoint_error(&self, name: &str, keys: &[&str], problem: &str) -> ConfigError {
        let mut path = vec!["endpoints", name];
        path.extend(keys);
        self.document.error(&path, problem)
    }

    /// The endpoint of this name, or an error that lists the names there are.
    pub fn endpoint(&self, name: &str) -> Result<&Arc<Endpoint>, ConfigError> {
        if let Some(endpoint) = self.endpoints.get(name) {
            return Ok(endpoint);
        }

        if self.endpoints.is_empty() {
            return Err(ConfigError::new(
                "no endpoint is configured. \
                 Pass a --config with an [endpoints.NAME] section, or start `hookledger dev`",
            ));
        }
        let known = self.endpoint_names().join(", ");
        Err(ConfigError::new(format!(
            "there is no endpoint {name:?}. The configuration has: {known}"
        )))
    }

    /// An endpoint of this account, or of the one whose sub-account it is.
    pub fn endpoint_of(&self, account: &Account) -> Option<&Endpoint> {
        self.endpoints
            .values()
            .map(Arc::as_ref)
            .find(|endpoint| endpoint.serves(account))
    }

    pub fn has_live_endpoint(&self) -> bool {
        self.endpoints
            .values()
            .any(|endpoint| endpoint.account.mode == Mode::Live)
    }

    /// Reads an endpoint's secrets as they are now.
    pub fn credentials(&self, endpoint: &Endpoint) -> Result<Credentials, ConfigError> {
        Ok(Credentials {
            keys: self.verification_keys(endpoint)?,
            basic_auth: self.basic_auth(endpoint)?,
        })
    }

    fn verification_keys(&self, endpoint: &Endpoint) -> Result<Vec<Key>, ConfigError> {
        let verifier = endpoint.provider.verifier();
        let check = |secret: &str| {
            if !endpoint.provider.profile().secrets_may_hold_blanks {
                check_one_word(secret)?;
            }
            verifier.check_secret(endpoint.verifier_settings(), secret)
        };
        let sources = &self.secrets[&endpoint.name].keys;
        let mut keys = self.read_keys("endpoints", &endpoint.name, sources, check)?;

        // A certificate has an end date of its own. The earlier date holds.
        for key in &mut keys {
            if let Some(expires_at) = verifier.secret_expires_at(key.secret.expose())
                && key.until.is_none_or(|until| expires_at < until)
            {
                key.until = Some(expires_at);
            }
        }
        Ok(keys)
    }

    fn basic_auth(&self, endpoint: &Endpoint) -> Result<Option<Secret>, ConfigError> {
        let Some(source) = &self.secrets[&endpoint.name].basic_auth else {
            return Ok(None);
        };
        let path = ["endpoints", &endpoint.name, "basic_auth"];
        let key = self.read_key(&path, source, check_user_and_password)?;
        Ok(Some(key.secret))
    }
}

fn check_user_and_password(secret: &str) -> Result<(), &'static str> {
    if !secret.contains(':') {
        return Err("must be the user name, a colon and the password");
    }
    Ok(())
}
