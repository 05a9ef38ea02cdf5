//! An `[endpoints.NAME]` section.

use std::sync::Arc;

use serde::Deserialize;

use super::secrets::SecretSource;
use super::values::{FieldPath, HttpUrl, Instant, Name, ProviderName, Span};
use super::{Config, ConfigError};
use crate::domain::account::{Account, Mode};
use crate::providers::endpoint::{Endpoint, OnConflict, OnFailure, OnUnsigned};
use crate::providers::hmac::Scheme;
use crate::providers::settings::{Capture, EventSettings};
use crate::providers::verification::Credentials;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EndpointSection {
    pub provider: ProviderName,
    #[serde(default)]
    pub secrets: Vec<SecretSource>,
    pub basic_auth: Option<SecretSource>,
    pub api: Option<super::api::ApiSection>,
    pub account: Option<Name>,
    pub mode: Option<Mode>,
    pub tolerance: Option<Span>,
    pub reference_from: Option<FieldPath>,
    pub on_conflict: Option<OnConflict>,
    #[serde(default)]
    pub on_failure: OnFailure,
    pub announce_from: Option<Instant>,
    pub public_url: Option<String>,
    pub webhook_id: Option<String>,
    pub capture: Option<Capture>,
    pub on_unsigned: Option<OnUnsigned>,
    pub hmac: Option<Scheme>,
}

#[derive(Clone)]
pub struct SecretSources {
    keys: Vec<SecretSource>,
    basic_auth: Option<SecretSource>,
}

impl Config {
    pub(super) fn add_endpoint(
        &mut self,
        name: String,
        section: EndpointSection,
    ) -> Result<(), ConfigError> {
        let provider = section.provider.0;
        let error = |keys: &[&str], problem: &str| {
            self.document
                .error(&[&["endpoints", &name], keys].concat(), problem)
        };
        // A provider that has this setting leaves honest notices unsigned.
        let can_take_hints =
            section.api.is_some() && provider.profile().settings.contains(&"on_unsigned");
        let default_on_unsigned = if can_take_hints {
            OnUnsigned::Hint
        } else {
            OnUnsigned::Refuse
        };
        let on_unsigned = section.on_unsigned.unwrap_or(default_on_unsigned);
        if section.secrets.is_empty() && on_unsigned != OnUnsigned::Hint {
            return Err(error(
                &["secrets"],
                "is missing or empty. Add the signing secret, as secrets = [{ env = \"NAME\" }]",
            ));
        }
        let special = [
            ("webhook_id", section.webhook_id.is_some()),
            ("capture", section.capture.is_some()),
            ("on_unsigned", section.on_unsigned.is_some()),
            ("hmac", section.hmac.is_some()),
        ];
        if let Some((key, _)) = special
            .iter()
            .find(|(key, is_set)| *is_set && !provider.profile().settings.contains(key))
        {
            return Err(error(
                &[key],
                &format!("has no meaning for {}. Remove it", provider.name()),
            ));
        }
        // It is signed as it is written, so it is checked and never normalised.
        let public_url = section.public_url.map(|url| url.trim().to_owned());
        public_url
            .clone()
            .map(HttpUrl::try_from)
            .transpose()
            .map_err(|problem| error(&["public_url"], problem))?;

        let mut endpoint = Endpoint::new(&name, provider, section.mode.unwrap_or_default());
        let profile = section
            .hmac
            .as_ref()
            .map_or(provider.profile(), Scheme::profile);
        if section.account.is_none() && profile.books {
            self.without_account.insert(name.clone());
        }
        endpoint.account.name = section
            .account
            .map_or(endpoint.account.name, |account| account.0);
        let settings = EventSettings {
            reference_from: section.reference_from.map(|path| path.0),
            capture: section.capture,
            basic_auth: section.basic_auth.is_some(),
            announce_from: section.announce_from.map(|time| time.0),
            holds: section.on_failure == OnFailure::Hold,
            has_api: section.api.is_some(),
        };
        let endpoint = Endpoint {
            tolerance: section
                .tolerance
                .map(|tolerance| tolerance.0)
                .or(profile.tolerance),
            settings,
            on_conflict: section
                .on_conflict
                .unwrap_or(OnConflict::default_for(profile)),
            public_url,
            webhook_id: section.webhook_id.map(|id| id.trim().to_owned()),
            on_unsigned,
            hmac: section.hmac,
            ..endpoint
        };
        provider
            .verifier()
            .check_settings(endpoint.verifier_settings())
            .map_err(|unfit| error(unfit.setting.as_slice(), unfit.problem))?;
        // An API key names its mode, or works only in it.
        if section.mode.is_none() && !profile.shows_mode && !endpoint.settings.has_api {
            let problem = format!(
                "needs `mode`, since nothing in {}'s events tells a test from live money. \
                 Add mode = \"live\" or mode = \"test\"",
                provider.name()
            );
            return Err(error(&[], &problem));
        }
        let api = section.api.map(|api| api.check(&endpoint)).transpose();
        let api =
            api.map_err(|(key, problem)| error(&[&["api"], key.as_slice()].concat(), problem))?;
        self.apis
            .extend(api.map(|api| (name.clone(), Arc::new(api))));
        self.secrets.insert(
            name.clone(),
            SecretSources {
                keys: section.secrets,
                basic_auth: section.basic_auth,
            },
        );
        self.endpoints.insert(name, Arc::new(endpoint));
        Ok(())
    }

    pub fn endpoint(&self, name: &str) -> Result<&Arc<Endpoint>, ConfigError> {
        self.endpoints.get(name).ok_or_else(|| {
            let known = self.endpoints.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            ConfigError::new(match known.as_str() {
                "" => "no endpoint is configured. Pass a --config with an [endpoints.NAME] section, or start `hookledger dev`".to_owned(),
                _ => format!("there is no endpoint {name:?}. The configuration has: {known}"),
            })
        })
    }

    /// An endpoint of this account, or of the one whose sub-account it is.
    pub fn endpoint_of(&self, account: &Account) -> Option<&Endpoint> {
        self.endpoints
            .values()
            .map(|endpoint| &**endpoint)
            .find(|endpoint| endpoint.serves(account))
    }

    pub fn has_live_endpoint(&self) -> bool {
        self.endpoints
            .values()
            .any(|endpoint| endpoint.account.mode == Mode::Live)
    }

    /// Reads an endpoint's secrets as they are now.
    pub fn credentials(&self, endpoint: &Endpoint) -> Result<Credentials, ConfigError> {
        let (provider, sources) = (endpoint.provider, &self.secrets[&endpoint.name]);
        let mut keys = self.read_keys(["endpoints", &endpoint.name], &sources.keys, |secret| {
            if !provider.profile().free_secrets {
                super::secrets::one_word(secret)?;
            }
            provider
                .verifier()
                .check_secret(endpoint.verifier_settings(), secret)
        })?;
        for key in &mut keys {
            key.until = key
                .until
                .into_iter()
                .chain(provider.verifier().secret_expires_at(key.secret.expose()))
                .min();
        }
        let has_both = |text: &str| {
            text.contains(':')
                .then_some(())
                .ok_or("must be the user name, a colon and the password")
        };
        let basic_auth = sources
            .basic_auth
            .as_ref()
            .map(|source| source.key(self.document.folder(), has_both))
            .transpose();
        let basic_auth = basic_auth.map_err(|problem| {
            self.document
                .error(&["endpoints", &endpoint.name, "basic_auth"], problem)
        })?;
        Ok(Credentials {
            keys,
            basic_auth: basic_auth.map(|key| key.secret),
        })
    }
}
