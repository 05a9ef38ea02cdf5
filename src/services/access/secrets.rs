//! Makes, hashes and compares tokens and cookies.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::domain::secret::Secret;
use crate::providers::verification::hmac_sha256;

/// 192 random bits, in hex after the prefix.
pub fn random_secret(prefix: &str) -> Secret {
    let random = hex::encode(rand::random::<[u8; 24]>());
    Secret::new(format!("{prefix}{random}"))
}

/// What is stored in a secret's place. A fast hash is enough, since the secret is random.
pub fn hash(secret: &str) -> Vec<u8> {
    Sha256::digest(secret).to_vec()
}

/// Compares hashes, so that not even the length shows in the time taken.
pub fn secrets_match(given: &str, expected: &str) -> bool {
    hash(given).ct_eq(&hash(expected)).into()
}

/// In hex. The purpose is signed too, so that a signature for one use is worthless for another.
pub fn sign(key: &Secret, purpose: &str, text: &str) -> String {
    let message = [purpose.as_bytes(), b"\0", text.as_bytes()];
    hex::encode(hmac_sha256(key.expose().as_bytes(), &message))
}
