//! Something that is still unexplained when a month is closed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// A closed month stores those that were accepted.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OpenItem {
    pub kind: OpenItemKind,
    /// What it is, with its amount if it has one.
    pub text: String,
    /// The mismatch's number.
    pub mismatch: Option<i64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum OpenItemKind {
    Mismatch,
    Suspense,
    Coverage,
    QueuedWork,
    DeadLetters,
    UnappliedEvents,
    NoRate,
    Restore,
}

impl OpenItem {
    pub fn new(kind: OpenItemKind, text: String) -> Self {
        Self {
            kind,
            text,
            mismatch: None,
        }
    }

    /// The same for two items that a preview would show alike.
    pub fn fingerprint(&self) -> i64 {
        let digest = Sha256::digest(&self.text);
        i64::from_be_bytes(*digest.first_chunk().expect("a digest has 32 bytes"))
    }
}
