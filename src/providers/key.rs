//! A signing key, with the ID by which logs and rows name it.

use sha2::{Digest, Sha256};

use crate::domain::Timestamp;
use crate::domain::secret::Secret;

/// How much of a secret's hash goes into the ID of its key.
const FINGERPRINT_BYTES: usize = 4;

/// One of the secrets with which webhooks are signed.
#[derive(Clone, Debug)]
pub struct Key {
    pub id: String,
    pub secret: Secret,
    /// The last moment at which it is valid.
    pub until: Option<Timestamp>,
}

impl Key {
    /// Without a given ID it gets a fingerprint, which stays the same wherever the secret is kept.
    pub fn new(id: Option<String>, secret: Secret, until: Option<Timestamp>) -> Self {
        let id = id.unwrap_or_else(|| fingerprint(&secret));
        Self { id, secret, until }
    }

    /// The secret's text as it is configured, not decoded.
    pub fn bytes(&self) -> &[u8] {
        self.secret.expose().as_bytes()
    }

    pub fn is_valid_at(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now <= until)
    }
}

fn fingerprint(secret: &Secret) -> String {
    let digest = Sha256::new()
        .chain_update("hookledger key ID\0")
        .chain_update(secret.expose())
        .finalize();
    format!("key_{}", hex::encode(&digest[..FINGERPRINT_BYTES]))
}
