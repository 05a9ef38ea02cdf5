//! What differs from one provider to the next. Nothing here does I/O.

pub mod api;
mod content;
pub mod endpoint;
pub mod json;
mod stripe;
pub mod verification;

use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::evidence::Evidence;
use crate::domain::failure::Failure;
use verification::{Delivery, Refusal, Signed};

pub const ALL: &[&dyn Provider] = &[&stripe::Stripe];

pub fn named(name: &str) -> Option<&'static dyn Provider> {
    ALL.iter().copied().find(|provider| provider.name() == name)
}

pub trait Provider: Sync {
    fn name(&self) -> &'static str;

    /// How far the signing time may be from our clock. It follows the provider's retry contract.
    fn default_tolerance(&self) -> Duration;

    /// Says what is wrong with text that cannot be one of this provider's signing keys.
    fn check_secret(&self, secret: &str) -> Result<(), &'static str>;

    /// Reads the signature, without judging it.
    fn signature<'a>(&self, delivery: &Delivery<'a>) -> Result<Signed<'a>, Refusal>;

    /// The events in a verified body; at least one.
    fn envelopes(&self, body: &[u8]) -> Vec<Envelope>;

    /// The body of a success answer, which is the same for a duplicate.
    fn acknowledgement(&self) -> &'static str {
        "{\"received\":true}"
    }

    fn translate(&self, event: &StoredEvent) -> Result<Meaning, Untranslatable>;

    fn api(&self) -> Option<&'static dyn api::ReadApi>;
}

/// What intake needs to know of an event.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub event_id: String,
    pub sub_account: Option<String>,
    pub event_type: Option<String>,
    pub schema_version: Option<String>,
    pub occurred_at: Option<Timestamp>,
    pub content_hash: [u8; 32],
}

impl Envelope {
    /// For an authentic body without a usable ID. A resend would not mend it, so it is kept by its hash.
    pub fn unreadable(body: &[u8]) -> Self {
        let hash: [u8; 32] = Sha256::digest(body).into();
        Self {
            event_id: format!("sha256:{}", hex::encode(hash)),
            sub_account: None,
            event_type: None,
            schema_version: None,
            occurred_at: None,
            content_hash: hash,
        }
    }
}

/// An inbox row, with the settings of its endpoint that bear on its meaning.
#[derive(Clone, Copy)]
pub struct StoredEvent<'a> {
    pub body: &'a [u8],
    pub mode: Mode,
    pub received_at: Timestamp,
    pub reference_from: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    Proves(Evidence),
    /// It says only that this object has changed, so the provider has to be asked.
    PointsAt(api::Subject),
    NoPayment,
    /// A test event on a live endpoint, or the reverse.
    WrongMode,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Untranslatable {
    pub failure: Failure,
    /// The payment that the event is about, if that much could be read.
    pub payment: Option<String>,
}

impl From<Failure> for Untranslatable {
    fn from(failure: Failure) -> Self {
        Self { failure, payment: None }
    }
}
