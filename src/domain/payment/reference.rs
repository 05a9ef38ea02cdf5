//! The merchant's order ID. It can be edited at the provider, and the value at the capture is the one that
//! was paid for.

use chrono::serde::ts_microseconds_option;
use serde::{Deserialize, Serialize};

use crate::domain::Timestamp;

/// When in its payment's life a reference was seen, from the weakest claim to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    WhileUnpaid,
    AfterCapture,
    AtCapture,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    /// How much the provider's translation trusts the field that it came from.
    pub rank: u8,
    pub text: String,
    /// In a fact, these two are set only where the translation knows better than the rest of its evidence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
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

    /// Fills in when it was seen, where it does not say.
    pub fn or_seen(mut self, is_captured: bool, at: Timestamp) -> Self {
        self.seen.get_or_insert(if is_captured {
            Seen::AfterCapture
        } else {
            Seen::WhileUnpaid
        });
        self.seen_at.get_or_insert(at);
        self
    }

    /// Of two references, the one with the greater strength stands. When it was seen counts first, then its
    /// rank, and then how near to the capture that was: the newest until then, and the oldest from then on.
    pub fn strength(&self) -> impl Ord {
        let time = self.seen_at.map_or(0, |at| at.timestamp_micros());
        let nearness = if self.seen == Some(Seen::WhileUnpaid) {
            time
        } else {
            -time
        };
        (self.seen, self.rank, nearness, &self.text)
    }
}
