//! A subscription or invoice as it stood at one moment, and what the provider says of that moment.

use chrono::TimeDelta;
use chrono::serde::ts_microseconds;
use serde::{Deserialize, Serialize};

use super::state::BillingState;
use crate::domain::Timestamp;

/// A provider's API can be this far behind its events, and its clock this far from theirs.
pub const ANSWER_MARGIN: TimeDelta = TimeDelta::seconds(5);

/// The [`Position::step`] of the event that tells of an entity's creation. Other steps are 0 or more.
pub const CREATION_STEP: i64 = -1;

/// A part of an entity's life that it never leaves for an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// An incomplete subscription, or a draft.
    Early,
    /// Statuses can recur here. An end that is not known to be final belongs here too.
    Live,
    Terminal,
}

/// A snapshot's place in its entity's life. Of two, the greater in field order is the newer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub stage: Stage,
    /// Up to two numbers of the object's own that never fall, such as its version.
    #[serde(default, skip_serializing_if = "is_unversioned")]
    pub version: [i64; 2],
    /// The event's own time, or the `Date` of an answer.
    #[serde(with = "ts_microseconds")]
    pub at: Timestamp,
    /// Orders the snapshots of one time, where their events' types or statuses do.
    pub step: i64,
}

fn is_unversioned(version: &[i64; 2]) -> bool {
    *version == [0, 0]
}

/// It is stored with its event, so its keys are part of the storage format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub state: BillingState,
    pub position: Position,
    /// The provider's API gave it, and no event.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_answer: bool,
    /// The state just before, where the event names that and it differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous: Option<BillingState>,
}

impl Snapshot {
    pub fn is_of_creation(&self) -> bool {
        self.position.step == CREATION_STEP
    }

    /// The position by which it competes. An answer is newer only than the events that it surely
    /// shows: one that is dated 12:00:10 beats those from before 12:00:05.
    pub fn rank(&self) -> Position {
        if !self.is_answer {
            return self.position;
        }
        Position {
            at: self.position.at - ANSWER_MARGIN,
            step: i64::MIN,
            ..self.position
        }
    }
}
