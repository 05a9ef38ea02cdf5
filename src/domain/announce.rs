//! Which changes the app hears of. It hears of what happens while Hookledger serves an account, and not
//! of that account's history.

use serde::{Deserialize, Serialize};
use strum::EnumString;
use strum::VariantArray;

use super::Timestamp;
use super::ledger::Movement;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Webhook,
    Lookup,
    Rebuild,
}

/// Of an account that was never served, all is history, unless the operator says otherwise.
pub fn history_ends(
    announce_from: Option<Timestamp>,
    served_since: Option<Timestamp>,
) -> Timestamp {
    announce_from.or(served_since).unwrap_or(Timestamp::MAX_UTC)
}

/// The movements that an event was sent to report, as opposed to those that its snapshot only shows.
#[derive(Clone, Copy, Debug, Default)]
pub struct OwnNews([bool; Movement::VARIANTS.len()]);

impl OwnNews {
    pub fn contains(self, movement: Movement) -> bool {
        self.0[movement as usize]
    }
}

impl FromIterator<Movement> for OwnNews {
    fn from_iter<I: IntoIterator<Item = Movement>>(movements: I) -> Self {
        let mut news = Self::default();
        for movement in movements {
            news.0[movement as usize] = true;
        }
        news
    }
}

/// Decides which of one event's changes are announced, and what they give as their cause.
#[derive(Clone, Copy, Debug)]
pub struct AnnouncePolicy {
    pub cause: Cause,
    /// The operator has asked for silence about all that happened before this time.
    pub from: Timestamp,
    /// What happened before this time is history, unless it is the event's own news.
    pub history_ends: Timestamp,
    /// `None` for an event that is itself history, or that only answers a question of ours.
    pub own_news: Option<OwnNews>,
    /// The app hears nothing of a change that books a sale or takes one back. It has long dealt with the order.
    pub keeps_sales_back: bool,
}

impl AnnouncePolicy {
    pub fn everything(cause: Cause) -> Self {
        Self {
            cause,
            from: Timestamp::MIN_UTC,
            history_ends: Timestamp::MIN_UTC,
            own_news: None,
            keeps_sales_back: false,
        }
    }

    pub fn nothing(cause: Cause) -> Self {
        Self {
            from: Timestamp::MAX_UTC,
            ..Self::everything(cause)
        }
    }

    /// For the event itself, and for a change of status or reference that it brings.
    pub fn covers_event(self, happened_at: Timestamp) -> bool {
        let is_news = self.own_news.is_some() || happened_at >= self.history_ends;
        is_news && happened_at >= self.from
    }

    pub fn covers_money(self, movement: Movement, moved_at: Timestamp) -> bool {
        let is_news = self.reports(movement) || moved_at >= self.history_ends;
        is_news && moved_at >= self.from
    }

    pub fn reports(self, movement: Movement) -> bool {
        let is_kept_back = self.keeps_sales_back && movement == Movement::Capture;
        !is_kept_back && self.own_news.is_some_and(|news| news.contains(movement))
    }
}
