//! One URL that a provider posts to.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::hmac::Scheme;
use super::settings::EventSettings;
use super::{Profile, Provider};
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::secret::Secret;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnConflict {
    Refuse,
    Accept,
}

impl OnConflict {
    pub fn default_for(profile: Profile) -> Self {
        if profile.batches {
            Self::Accept
        } else {
            Self::Refuse
        }
    }
}

/// What becomes of a payment's later events while it has a dead letter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    #[default]
    Continue,
    Hold,
}

/// What becomes of a request without a signature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnUnsigned {
    #[default]
    Refuse,
    Hint,
}

pub struct Endpoint {
    pub name: String,
    pub provider: &'static dyn Provider,
    pub account: Account,
    pub tolerance: Option<Duration>,
    pub settings: EventSettings,
    pub on_conflict: OnConflict,

    /// The URL as it is registered with a provider that signs it.
    pub public_url: Option<String>,
    /// The provider's ID of this endpoint, where that is signed.
    pub webhook_id: Option<String>,
    pub on_unsigned: OnUnsigned,
    pub hmac: Option<Scheme>,
}

impl Endpoint {
    /// With the provider's defaults.
    pub fn new(name: &str, provider: &'static dyn Provider, mode: Mode) -> Self {
        let profile = provider.profile();
        let account = if profile.books { "default" } else { name };
        Self {
            name: name.to_owned(),
            provider,
            account: Account {
                provider: provider.name().to_owned(),
                name: account.to_owned(),
                mode,
            },
            tolerance: profile.tolerance,
            settings: EventSettings::default(),
            on_conflict: OnConflict::default_for(profile),

            public_url: None,
            webhook_id: None,
            on_unsigned: OnUnsigned::default(),
            hmac: None,
        }
    }

    /// Whether this is its account, or a sub-account of that.
    pub fn serves(&self, account: &Account) -> bool {
        self.account.with_sub_account(account.sub_account()) == *account
    }
}

#[derive(Clone, Debug)]
pub struct Key {
    pub id: String,
    pub secret: Secret,
    pub until: Option<Timestamp>,
}

impl Key {
    /// Without a given ID it gets a fingerprint, which stays the same wherever the secret is kept.
    pub fn new(id: Option<String>, secret: Secret, until: Option<Timestamp>) -> Self {
        let id = id.unwrap_or_else(|| {
            let digest = Sha256::new()
                .chain_update("hookledger key ID\0")
                .chain_update(secret.expose())
                .finalize();
            format!("key_{}", hex::encode(&digest[..4]))
        });
        Self { id, secret, until }
    }

    pub fn bytes(&self) -> &[u8] {
        self.secret.expose().as_bytes()
    }

    pub fn is_valid_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now <= until)
    }
}
