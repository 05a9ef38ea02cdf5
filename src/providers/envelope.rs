//! What intake needs to know of an event.

use std::collections::BTreeMap;
use std::ops::Range;

use sha2::{Digest, Sha256};

use super::content::{VolatileFields, content_hash};
use crate::domain::Timestamp;

const UNREADABLE: &str = "sha256:";
/// Each event of a batch reads the whole body again, so their number is bounded.
pub(super) const LARGEST_BATCH: usize = 1000;

/// By lower-case name.
pub type Headers = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct Envelope {
    pub event_id: String,
    pub sub_account: Option<String>,
    pub event_type: Option<String>,
    pub schema_version: Option<String>,
    pub occurred_at: Option<Timestamp>,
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
            content_hash,
            part: None,
        }
    }

    /// For a sender without an event ID. Two types can carry the same body, so the type counts too.
    pub(super) fn by_content(event_type: String, body: &[u8]) -> Self {
        let hash = content_hash(body, &VolatileFields::NONE);
        let id = Sha256::new()
            .chain_update(hash)
            .chain_update(&event_type)
            .finalize();
        Self::new(
            format!("content:{}", hex::encode(&id[..16])),
            Some(event_type),
            hash,
        )
    }

    /// For an authentic body without a usable ID. A resend would not mend it, so it is kept by its hash.
    pub(super) fn unreadable(body: &[u8]) -> Self {
        let hash: [u8; 32] = Sha256::digest(body).into();
        Self::new(format!("{UNREADABLE}{}", hex::encode(hash)), None, hash)
    }

    pub fn was_unreadable(event_id: &str, event_type: Option<&str>) -> bool {
        event_id.starts_with(UNREADABLE) && event_type.is_none()
    }

    /// Places it at `part`, which is a slice of `body`.
    pub(super) fn within(self, body: &[u8], part: &[u8]) -> Self {
        let start = part.as_ptr().addr() - body.as_ptr().addr();
        Self {
            part: Some(start..start + part.len()),
            ..self
        }
    }

    /// This event's own bytes.
    pub fn payload<'a>(&self, body: &'a [u8]) -> &'a [u8] {
        self.part.clone().map_or(body, |part| &body[part])
    }
}
