//! The amounts that an item's sources have given it. They should all give the same.

use serde::{Deserialize, Serialize};

/// The least and the greatest of some values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extremes<T> {
    pub least: T,
    pub greatest: T,
}

impl<T: Ord + Clone> Extremes<T> {
    pub fn of(value: T) -> Self {
        Self {
            least: value.clone(),
            greatest: value,
        }
    }

    pub fn differ(&self) -> bool {
        self.least != self.greatest
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
        }
    }

    pub fn join_known(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        one.into_iter().chain(other).reduce(Self::join)
    }
}

/// What one kind of source has said, at the highest stage at which it gave an amount.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageAmounts {
    pub stage: i64,
    pub amounts: Extremes<i64>,
}

impl StageAmounts {
    fn join(self, other: Self) -> Self {
        if self.stage != other.stage {
            return std::cmp::max_by_key(self, other, |said| said.stage);
        }
        Self {
            stage: self.stage,
            amounts: self.amounts.join(other.amounts),
        }
    }
}

/// At least one source has spoken. Each keeps its own stage, so that a report's later attempt cannot push a
/// signed amount aside.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportedAmounts {
    pub by_events: Option<StageAmounts>,
    pub by_reports: Option<StageAmounts>,
}

impl ReportedAmounts {
    pub fn join(self, other: Self) -> Self {
        let join = |one: Option<StageAmounts>, other| {
            one.into_iter().chain(other).reduce(StageAmounts::join)
        };
        Self {
            by_events: join(self.by_events, other.by_events),
            by_reports: join(self.by_reports, other.by_reports),
        }
    }

    pub fn all(self) -> Extremes<i64> {
        let amounts = self
            .by_events
            .into_iter()
            .chain(self.by_reports)
            .map(|said| said.amounts);
        amounts.reduce(Extremes::join).unwrap_or(Extremes::of(0))
    }

    /// The amount to book. A signed event counts before a file that anyone may have edited, and then the
    /// least, since every source agrees on that much.
    pub fn standing(self) -> i64 {
        self.by_events
            .or(self.by_reports)
            .map_or(0, |said| said.amounts.least)
    }

    /// Another amount than the one that stands, if any was given.
    pub fn rival(self) -> Option<i64> {
        let Extremes { least, greatest } = self.all();
        [greatest, least]
            .into_iter()
            .find(|amount| *amount != self.standing())
    }
}
