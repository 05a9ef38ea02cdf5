//! `[admin.oidc]`: single sign-on by OpenID Connect.

use std::collections::BTreeMap;

use serde::Deserialize;
use url::Url;

use super::secrets::{SecretSource, check_one_word};
use super::values::{HttpUrl, is_on_loopback};
use super::{Config, ConfigError};
use crate::domain::access::AccessRole;
use crate::domain::secret::Secret;

/// Where the console takes the provider's answer.
pub const CALLBACK_PATH: &str = "/login/callback";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Oidc {
    /// Text, since it must equal the provider's own spelling, down to a final slash.
    pub issuer: String,
    pub client_id: String,
    client_secret: SecretSource,
    pub redirect_url: HttpUrl,
    /// The role of each group.
    pub roles: BTreeMap<String, AccessRole>,
    #[serde(default = "default_groups_claim")]
    pub groups_claim: String,
    /// Those beside `openid`. Without the key, they follow from what the provider offers.
    pub scopes: Option<Vec<String>>,
    pub proxy: Option<HttpUrl>,
}

fn default_groups_claim() -> String {
    "groups".to_owned()
}

impl Oidc {
    /// The highest role that any of the groups has.
    pub fn role_of(&self, groups: &[String]) -> Option<AccessRole> {
        let roles = groups.iter().filter_map(|group| self.roles.get(group));
        roles.max().copied()
    }

    /// The first key that is wrong, and how.
    fn check(&self) -> Result<(), (&'static str, String)> {
        let issuer = HttpUrl::try_from(self.issuer.clone());
        let HttpUrl(issuer) = issuer.map_err(|problem| ("issuer", problem.to_owned()))?;
        if !is_private_in_transit(&issuer) {
            let problem = "must begin with https://, or anyone on the way could forge a log-in";
            return Err(("issuer", problem.to_owned()));
        }
        if issuer.scheme() == "http" && self.proxy.is_some() {
            let problem = "would carry the client secret to an http:// issuer unencrypted. \
                           Remove it, or use an https:// issuer";
            return Err(("proxy", problem.to_owned()));
        }
        if issuer.path().contains("/.well-known/") {
            let problem = "is the address of a document. Remove /.well-known/ and all after it";
            return Err(("issuer", problem.to_owned()));
        }

        if self.client_id.trim().is_empty() {
            let problem = "is empty. Copy it from your provider";
            return Err(("client_id", problem.to_owned()));
        }

        let HttpUrl(redirect_url) = &self.redirect_url;
        if redirect_url.path() != CALLBACK_PATH {
            let problem = format!("must be the console's address, followed by {CALLBACK_PATH}");
            return Err(("redirect_url", problem));
        }

        if self.roles.is_empty() {
            let problem =
                "is empty, so nobody could log in. Write it like { support = \"viewer\" }";
            return Err(("roles", problem.to_owned()));
        }
        if self.roles.values().any(|role| *role == AccessRole::App) {
            let problem = "has the role app, which has no pages. Use viewer, operator or admin";
            return Err(("roles", problem.to_owned()));
        }
        Ok(())
    }
}

fn is_private_in_transit(url: &Url) -> bool {
    url.scheme() == "https" || is_on_loopback(url)
}

impl Config {
    pub(super) fn check_sign_on(&self) -> Result<(), ConfigError> {
        let Some(oidc) = &self.admin.oidc else {
            return Ok(());
        };
        oidc.check()
            .map_err(|(key, problem)| self.document.error(&["admin", "oidc", key], problem))
    }

    /// Reads the client secret as it is now.
    pub fn oidc_client_secret(&self) -> Result<Option<Secret>, ConfigError> {
        let Some(oidc) = &self.admin.oidc else {
            return Ok(None);
        };
        let path = ["admin", "oidc", "client_secret"];
        let key = self.read_key(&path, &oidc.client_secret, check_one_word)?;
        Ok(Some(key.secret))
    }
}
