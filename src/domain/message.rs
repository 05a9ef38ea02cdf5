//! What the user's app is told.

use chrono::SecondsFormat;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::account::Account;
use super::{InboxId, Timestamp};

/// The messages about what `status` shows.
pub const ATTENTION_TYPES: [&str; 2] = ["attention.opened", "attention.resolved"];

/// A message as it is written to the outbox.
#[derive(Clone, Debug)]
pub struct Message {
    pub id: String,
    /// Its type, such as `payment.captured`.
    pub kind: String,
    pub account: Account,
    /// The entity that it is about. One entity's messages are delivered in order.
    pub entity_id: Option<String>,
    pub inbox_id: InboxId,
    pub timestamp: Timestamp,
    /// JSON. Without it, the data is the body of the inbox event.
    pub data: Option<String>,
}

/// A message's ID follows from what it tells, so that it is the same after a restore from backup.
pub(super) fn message_id(identity: &str) -> String {
    let digest = Sha256::digest(identity);
    hex::encode(&digest[..16])
}

/// Whether a message of this type carries a provider's own payload. An unknown type is taken to,
/// so that a mistake here hides too much.
pub fn is_forwarded(message_type: &str) -> bool {
    let subject = message_type.split('.').next().unwrap_or_default();
    !matches!(
        subject,
        "payment" | "order" | "subscription" | "invoice" | "payout" | "attention"
    )
}

impl Message {
    /// Passes a provider's event on as it came.
    pub fn forward(
        account: &Account,
        event_id: &str,
        event_type: &str,
        inbox_id: InboxId,
        at: Timestamp,
    ) -> Self {
        Self {
            id: message_id(&format!("event\0{account}\0{event_id}")),
            kind: format!("{}.{event_type}", account.provider),
            account: account.clone(),
            entity_id: None,
            inbox_id,
            timestamp: at,
            data: None,
        }
    }
}

/// A message as the app gets it.
pub struct Outgoing {
    pub id: String,
    pub kind: String,
    pub timestamp: Timestamp,
    /// JSON. A provider's event is passed on byte for byte.
    pub data: Vec<u8>,
    /// The key of the event that caused it, for a trace and for the words about a forwarded event.
    pub event: Option<String>,
    /// If a person has sent it again: the message's own ID, which `id` then need not be.
    pub replay_of: Option<String>,
}

impl Outgoing {
    /// The same message as a replay, under a new ID if one is given.
    pub fn into_replay(self, new_id: Option<String>) -> Self {
        Self {
            id: new_id.unwrap_or_else(|| self.id.clone()),
            replay_of: Some(self.id),
            ..self
        }
    }

    /// A body that is not JSON is passed on as a JSON string.
    pub fn as_json(data: Vec<u8>) -> Vec<u8> {
        if serde_json::from_slice::<&RawValue>(&data).is_ok() {
            return data;
        }
        let text = String::from_utf8_lossy(&data);
        json!(text).to_string().into_bytes()
    }

    pub fn timestamp_text(&self) -> String {
        self.timestamp.to_rfc3339_opts(SecondsFormat::Secs, true)
    }

    /// Joined by hand, so that `data` keeps every byte.
    pub fn body(&self) -> Vec<u8> {
        let kind = json!(self.kind);
        let timestamp = self.timestamp_text();
        let head = format!(r#"{{"type":{kind},"timestamp":"{timestamp}","data":"#);
        [head.as_bytes(), &self.data, b"}"].concat()
    }
}

/// A message type, in which `*` stands for any text.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pattern(pub String);

impl Pattern {
    /// The patterns in a text that has commas between them.
    pub fn list(text: &str) -> Vec<Self> {
        let patterns = text.split(',').map(|pattern| Self(pattern.trim().into()));
        patterns.collect()
    }

    /// It must agree with the `LIKE` by which the database hands messages out.
    pub fn matches(&self, message_type: &str) -> bool {
        let Some((start, after_star)) = self.0.split_once('*') else {
            return self.0 == message_type;
        };
        let (middle, end) = after_star.rsplit_once('*').unwrap_or(("", after_star));

        let after_start = message_type.strip_prefix(start);
        let Some(mut rest) = after_start.and_then(|rest| rest.strip_suffix(end)) else {
            return false;
        };
        for piece in middle.split('*') {
            match rest.split_once(piece) {
                Some((_, after_piece)) => rest = after_piece,
                None => return false,
            }
        }
        true
    }

    /// Whether it may match a provider's own event.
    pub fn can_match_forwarded(&self) -> bool {
        // A pattern such as `pay*` leaves the first word open.
        is_forwarded(&self.0)
    }

    /// Whether it matches some type that begins with `prefix`.
    pub fn can_match_under(&self, prefix: &str) -> bool {
        match self.0.split_once('*') {
            Some((start, _)) => start.starts_with(prefix) || prefix.starts_with(start),
            None => self.0.starts_with(prefix),
        }
    }
}
