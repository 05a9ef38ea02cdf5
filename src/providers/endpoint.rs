//! One URL that a provider posts to.

use std::time::Duration;

use sha2::{Digest, Sha256};

use super::Provider;
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::secret::Secret;
use crate::domain::words::words;

words! {
    #[derive(Default)]
    OnConflict {
        #[default]
        Refuse = "refuse",
        Accept = "accept",
    }
}

words! {
    /// What becomes of a payment's later events while it has a dead letter.
    #[derive(Default)]
    OnFailure {
        #[default]
        Continue = "continue",
        Hold = "hold",
    }
}

pub struct Endpoint {
    pub name: String,
    pub provider: &'static dyn Provider,
    pub account: Account,
    pub tolerance: Duration,
    pub reference_from: Option<String>,
    pub on_conflict: OnConflict,
    pub on_failure: OnFailure,
    pub announce_from: Option<Timestamp>,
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
            let digest =
                Sha256::new().chain_update("hookledger key ID\0").chain_update(secret.expose()).finalize();
            format!("key_{}", hex::encode(&digest[..4]))
        });
        Self { id, secret, until }
    }

    pub fn is_valid_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now <= until)
    }
}
