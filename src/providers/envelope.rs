//! What intake needs to know of an event, before anything translates it.

use std::collections::BTreeMap;
use std::ops::Range;

use sha2::{Digest, Sha256};

use super::content_hash::{VolatileFields, content_hash};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::failure::Failure;

/// How the ID of an [`Envelope::unreadable`] begins.
const UNREADABLE_ID_PREFIX: &str = "sha256:";
/// How much of a hash goes into an event ID that is made from content.
pub(super) const HASH_BYTES_IN_ID: usize = 16;
/// The type of an event whose sender gives it none.
pub(super) const UNNAMED_EVENT_TYPE: &str = "event";
/// Each event of a batch reads the whole body again, so their number is bounded.
pub(super) const LARGEST_BATCH: usize = 1000;

/// The headers that are stored with a body, by lower-case name.
pub type Headers = BTreeMap<String, String>;

/// Stands for one of a provider's objects in one account. Should two objects ever share a hash,
/// their events only wait for each other.
pub type ObjectHash = i64;

/// One event's identity, and its place in the request.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub event_id: String,
    pub sub_account: Option<String>,
    pub event_type: Option<String>,
    pub schema_version: Option<String>,
    pub occurred_at: Option<Timestamp>,
    /// The provider's ID of what the event is about, such as a subscription. The events about one
    /// object are forwarded in the order of their receipt.
    pub object_id: Option<String>,
    /// Tells a duplicate from a conflict.
    pub content_hash: [u8; 32],
    /// Where the event stands in the body, if that is a batch.
    pub part: Option<Range<usize>>,
}

impl Envelope {
    pub(super) fn new(
        event_id: String,
        event_type: Option<String>,
        content_hash: [u8; 32],
    ) -> Self {
        Self {
            event_id,
            sub_account: None,
            event_type,
            schema_version: None,
            occurred_at: None,
            object_id: None,
            content_hash,
            part: None,
        }
    }

    /// For a sender without an event ID. Two types can carry the same body, so the type counts too.
    pub(super) fn by_content(event_type: String, body: &[u8]) -> Self {
        let hash = content_hash(body, &VolatileFields::NONE);
        let hash_with_type = Sha256::new()
            .chain_update(hash)
            .chain_update(&event_type)
            .finalize();
        let digits = hex::encode(&hash_with_type[..HASH_BYTES_IN_ID]);
        Self::new(format!("content:{digits}"), Some(event_type), hash)
    }

    /// For what no provider has sent, such as the answer to a look-up. The same content on the same
    /// `occasion` is the same event.
    pub(super) fn of_our_own(event_type: &str, occasion: i64, content: &[u8]) -> Self {
        let hash: [u8; 32] = Sha256::digest(content).into();
        let digits = hex::encode(&hash[..HASH_BYTES_IN_ID]);
        let event_id = format!("{event_type}:{occasion}:{digits}");
        Self::new(event_id, Some(event_type.to_owned()), hash)
    }

    /// For an authentic body without a usable ID. A resend would not mend it, so it is kept by its
    /// hash.
    pub(super) fn unreadable(body: &[u8]) -> Self {
        let hash: [u8; 32] = Sha256::digest(body).into();
        let event_id = format!("{UNREADABLE_ID_PREFIX}{}", hex::encode(hash));
        Self::new(event_id, None, hash)
    }

    /// The envelope that was read from `body`, or else an [`Envelope::unreadable`].
    pub(super) fn or_unreadable(read: Result<Self, Failure>, body: &[u8]) -> Self {
        read.unwrap_or_else(|_| Self::unreadable(body))
    }

    /// Whether a stored event came in as an [`Envelope::unreadable`].
    pub fn was_unreadable(event_id: &str, event_type: Option<&str>) -> bool {
        event_id.starts_with(UNREADABLE_ID_PREFIX) && event_type.is_none()
    }

    /// Places the event at `part`, which must be a slice of `body` and not a copy.
    pub(super) fn within(self, body: &[u8], part: &[u8]) -> Self {
        Self {
            part: Some(range_within(body, part)),
            ..self
        }
    }

    /// Stored events hold this hash, and would lose their order with later ones if it changed.
    pub fn object_hash(&self, account: &Account) -> Option<ObjectHash> {
        let object_id = self.object_id.as_deref()?;

        let mut hash = Sha256::new();
        let mode = account.mode.into_str();
        for part in [&account.provider, &account.name, mode, object_id] {
            hash.update(part);
            // No ID holds a NUL.
            hash.update([0]);
        }
        let first_bytes = hash.finalize()[..8].try_into().expect("eight bytes");
        Some(ObjectHash::from_be_bytes(first_bytes))
    }

    /// This event's own bytes.
    pub fn payload<'a>(&self, body: &'a [u8]) -> &'a [u8] {
        match &self.part {
            Some(part) => &body[part.clone()],
            None => body,
        }
    }
}

/// Where `part`, which is a slice of `body`, is in it.
pub(super) fn range_within(body: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - body.as_ptr().addr();
    start..start + part.len()
}
