//! Which changes the app hears of. It hears of what happens while Hookledger serves an account, and
//! not of that account's history.

use serde::{Deserialize, Serialize};
use strum::EnumString;
use strum::VariantArray;

use super::ledger::Movement;
use super::{InboxId, Timestamp};

/// What a message gives as its `cause`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Webhook,
    Lookup,
    Rebuild,
    Registration,
    /// A bank statement shows it.
    Statement,
}

/// When an account's history ends, and its news begins. If the account was never served, all is
/// history, unless the operator says otherwise.
pub fn history_ends(
    announce_from: Option<Timestamp>,
    served_since: Option<Timestamp>,
) -> Timestamp {
    announce_from.or(served_since).unwrap_or(Timestamp::MAX_UTC)
}

/// The movements that an event was sent to report. A refund's event reports the refund, and only
/// shows the sale.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReportedMovements([bool; Movement::VARIANTS.len()]);

impl ReportedMovements {
    pub fn insert(&mut self, movement: Movement) {
        self.0[movement as usize] = true;
    }

    fn contains(self, movement: Movement) -> bool {
        self.0[movement as usize]
    }
}

/// Decides which of one event's changes are announced, and what they give as their cause.
#[derive(Clone, Copy, Debug)]
pub struct AnnouncePolicy {
    pub cause: Cause,
    /// The operator has asked for silence about all that happened before this time.
    pub from: Timestamp,
    /// What happened before this time is history, unless the event was sent to report it.
    pub history_ends: Timestamp,
    /// `None` for an event that is itself history, or that only answers a question of ours.
    pub reported: Option<ReportedMovements>,
    /// The app hears nothing of a change that books a sale or takes one back, since it has long
    /// dealt with the order.
    pub keeps_sales_back: bool,
    /// Somebody has asked for this look-up, and the operator for no silence.
    pub is_requested: bool,
    /// The event is being read for billing, long after it was booked. Its webhook will not come again.
    pub is_upgrade: bool,
}

impl AnnouncePolicy {
    pub fn everything(cause: Cause) -> Self {
        Self {
            cause,
            from: Timestamp::MIN_UTC,
            history_ends: Timestamp::MIN_UTC,
            reported: None,
            keeps_sales_back: false,
            is_requested: false,
            is_upgrade: false,
        }
    }

    pub fn nothing(cause: Cause) -> Self {
        Self {
            from: Timestamp::MAX_UTC,
            ..Self::everything(cause)
        }
    }

    /// Whether the app hears of the event itself, and of a new status or reference that it brings.
    pub fn covers_event(self, happened_at: Timestamp) -> bool {
        let is_news = self.reported.is_some() || happened_at >= self.history_ends;
        is_news && happened_at >= self.from
    }

    /// Whether the app hears of this money.
    pub fn covers_money(self, movement: Movement, moved_at: Timestamp) -> bool {
        let is_news = self.reports(movement) || moved_at >= self.history_ends;
        is_news && moved_at >= self.from
    }

    /// Whether the event was sent to report this movement, which makes it news however old it is.
    pub fn reports(self, movement: Movement) -> bool {
        if self.keeps_sales_back && movement == Movement::Capture {
            return false;
        }
        self.reported
            .is_some_and(|reported| reported.contains(movement))
    }
}

/// The event behind a change that is settled only at the end of a batch, as an order's is.
#[derive(Clone, Copy, Debug)]
pub struct Trigger {
    pub inbox_id: InboxId,
    pub at: Timestamp,
    pub cause: Cause,
    /// The app hears of what the event has done.
    pub is_news: bool,
    /// It is a look-up that somebody has asked for.
    pub is_requested: bool,
    /// Even if it is history, the app hears what it adds to an entity of which it has had a message.
    /// That is so unless the operator has asked for silence.
    pub completes_news: bool,
}

impl Trigger {
    pub fn of_event(inbox_id: InboxId, at: Timestamp, policy: AnnouncePolicy) -> Self {
        Self {
            inbox_id,
            at,
            cause: policy.cause,
            is_news: policy.covers_event(at),
            is_requested: policy.is_requested,
            completes_news: policy.is_upgrade || at >= policy.from,
        }
    }

    /// What stands for two events: the later one, unless only the earlier is news.
    pub fn followed_by(self, later: Self) -> Self {
        let cited = if self.is_news && !later.is_news {
            self
        } else {
            later
        };
        Self {
            is_requested: self.is_requested || later.is_requested,
            ..cited
        }
    }
}
