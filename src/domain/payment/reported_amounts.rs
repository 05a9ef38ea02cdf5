//! The amounts that an item's sources have given it. They should all be the same.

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
}

/// Joins two values where both are known, and otherwise gives the one that is.
pub(super) fn join_known<T>(one: Option<T>, other: Option<T>, join: fn(T, T) -> T) -> Option<T> {
    match (one, other) {
        (Some(one), Some(other)) => Some(join(one, other)),
        (Some(only), None) | (None, Some(only)) => Some(only),
        (None, None) => None,
    }
}

/// The amounts that one kind of source has given, at the highest stage at which it gave any.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageAmounts {
    pub stage: i64,
    pub amounts: Extremes<i64>,
}

impl StageAmounts {
    fn join(self, other: Self) -> Self {
        if self.stage > other.stage {
            return self;
        }
        if other.stage > self.stage {
            return other;
        }
        Self {
            stage: self.stage,
            amounts: self.amounts.join(other.amounts),
        }
    }
}

/// At least one of the two is present. Each kind of source keeps its own stage, so that a later
/// attempt in a report cannot push a signed amount aside.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportedAmounts {
    pub by_events: Option<StageAmounts>,
    pub by_reports: Option<StageAmounts>,
}

impl ReportedAmounts {
    pub fn join(self, other: Self) -> Self {
        Self {
            by_events: join_known(self.by_events, other.by_events, StageAmounts::join),
            by_reports: join_known(self.by_reports, other.by_reports, StageAmounts::join),
        }
    }

    /// The least and the greatest amount of all sources.
    pub fn extremes(self) -> Extremes<i64> {
        let by_events = self.by_events.map(|said| said.amounts);
        let by_reports = self.by_reports.map(|said| said.amounts);
        join_known(by_events, by_reports, Extremes::join).unwrap_or(Extremes::of(0))
    }

    /// The amount to book. A signed event counts before a file that anyone may have edited. Among
    /// equals the least counts, since they all agree on that much.
    ///
    /// If events give 300 and 320, and a report gives 250, this is 300.
    pub fn bookable(self) -> i64 {
        match self.by_events.or(self.by_reports) {
            Some(said) => said.amounts.least,
            None => 0,
        }
    }

    /// Another amount than the one to book, if any was given.
    pub fn rival(self) -> Option<i64> {
        let Extremes { least, greatest } = self.extremes();
        let bookable = self.bookable();
        [greatest, least]
            .into_iter()
            .find(|amount| *amount != bookable)
    }
}
