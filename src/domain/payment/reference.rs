//! The merchant's order ID. It can be edited at the provider, and the value at the capture is the
//! one that was paid for.

use chrono::serde::ts_microseconds_option;
use serde::{Deserialize, Serialize};

use crate::domain::Timestamp;

/// When in its payment's life a reference was seen, from the weakest claim to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SeenWhen {
    WhileUnpaid,
    AfterCapture,
    AtCapture,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// How much the provider's translation trusts the field that it came from.
    pub rank: u8,
    pub text: String,
    /// In a fact, this and `seen_at` are set only where the translation knows better than the
    /// event's other facts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<SeenWhen>,
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        with = "ts_microseconds_option"
    )]
    pub seen_at: Option<Timestamp>,
}

impl Reference {
    pub fn new(rank: u8, text: String) -> Self {
        Self {
            rank,
            text,
            seen: None,
            seen_at: None,
        }
    }

    /// Fills in when the reference was seen, where it does not say that itself.
    pub fn or_seen(mut self, is_captured: bool, at: Timestamp) -> Self {
        let seen = if is_captured {
            SeenWhen::AfterCapture
        } else {
            SeenWhen::WhileUnpaid
        };
        self.seen.get_or_insert(seen);
        self.seen_at.get_or_insert(at);
        self
    }

    /// Of two references, the stronger stands. When it was seen counts first, then its rank, and
    /// then how near to the capture it was seen. The text only breaks a tie.
    pub fn strength(&self) -> impl Ord {
        let seen_at = self.seen_at.map_or(0, |at| at.timestamp_micros());
        // Before the capture the newest is nearest to it, and afterwards the oldest.
        let nearness = match self.seen {
            Some(SeenWhen::WhileUnpaid) => seen_at,
            _ => -seen_at,
        };
        (self.seen, self.rank, nearness, &self.text)
    }
}
