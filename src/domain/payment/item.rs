//! One capture, refund or dispute, merged from all that was said of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_default;
use super::reported_amounts::{Extremes, ReportedAmounts, StageAmounts, join_known};
use crate::domain::ledger::Movement;

/// A payment's items, by their [`Item::key`].
pub type Items = BTreeMap<String, Item>;

/// Which kinds of source have told of an item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// An event or a look-up, whose ID for it can be relied on.
    #[default]
    Event,
    /// A report, whose ID for it may not be that of its event.
    Report,
    Both,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// The greatest of its [`ReportedAmounts`].
    pub amount: i64,
    /// The provider's own ordering of this item's states. The highest stage stands.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stage: i64,
    /// The money did not move, or went back. Within one stage this is final.
    #[serde(default, skip_serializing_if = "is_default")]
    pub void: bool,
    /// A dispute's balance movements by ID, with withdrawals positive. Where given, they decide.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entries: Option<BTreeMap<String, i64>>,
    /// The entries are in another currency than `amount`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub converted: bool,
    /// It gives back the money of another dispute, which it does not name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gives_back: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// Set by the merge, where the fields above do not tell who gave which amount.
    #[serde(rename = "claims", default, skip_serializing_if = "Option::is_none")]
    pub reported_amounts: Option<ReportedAmounts>,
    /// When the second attempt began, in Unix seconds. A failure that does not name its attempt,
    /// and comes after this, is the second attempt's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retried_at: Option<i64>,
    /// When the latest failure that names no attempt took place, in Unix seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<i64>,
}

/// The stage of a capture or refund that is made again. The first attempt and its failure have 0.
pub const SECOND_ATTEMPT: i64 = 1;

impl Item {
    pub fn new(amount: i64, stage: i64, void: bool) -> Self {
        Self {
            amount,
            stage,
            void,
            ..Self::default()
        }
    }

    pub fn giving_back(amount: i64) -> Self {
        Self {
            amount,
            gives_back: true,
            ..Self::default()
        }
    }

    pub fn key(movement: Movement, id: &str) -> String {
        format!("{movement}:{id}")
    }

    /// Commutative, associative and idempotent, with the default item as its identity.
    pub fn merge(&mut self, other: &Self) {
        // These two read the item as it was before the merge.
        let reported = join_known(
            self.all_reported_amounts(),
            other.all_reported_amounts(),
            ReportedAmounts::join,
        );
        self.origin = self.origin_with(other);

        self.advance_to(other.stage, other.void);
        self.merge_attempt_dates(other);
        self.merge_entries(other);
        self.converted |= other.converted;
        self.gives_back |= other.gives_back;

        // Last, since what is implied depends on the fields above.
        self.amount = reported.map_or(0, |reported| reported.extremes().greatest);
        let is_implied = reported == self.implied_amounts();
        self.reported_amounts = if is_implied { None } else { reported };
    }

    fn origin_with(&self, other: &Self) -> Origin {
        if is_default(self) {
            other.origin
        } else if is_default(other) || self.origin == other.origin {
            self.origin
        } else {
            Origin::Both
        }
    }

    /// The higher stage stands. Within one stage, void stands.
    fn advance_to(&mut self, stage: i64, void: bool) {
        if stage > self.stage {
            self.stage = stage;
            self.void = void;
        } else if stage == self.stage {
            self.void |= void;
        }
    }

    fn merge_attempt_dates(&mut self, other: &Self) {
        self.retried_at = join_known(self.retried_at, other.retried_at, i64::min);
        self.failed_at = join_known(self.failed_at, other.failed_at, i64::max);

        if let (Some(retried_at), Some(failed_at)) = (self.retried_at, self.failed_at)
            && failed_at > retried_at
        {
            self.advance_to(SECOND_ATTEMPT, true);
        }
    }

    fn merge_entries(&mut self, other: &Self) {
        let Some(seen_entries) = &other.entries else {
            return;
        };
        let entries = self.entries.get_or_insert_default();
        for (id, &seen) in seen_entries {
            let known = entries.entry(id.clone()).or_insert(seen);
            *known = seen.max(*known);
        }
    }

    fn all_reported_amounts(&self) -> Option<ReportedAmounts> {
        self.reported_amounts.or_else(|| self.implied_amounts())
    }

    /// What was reported if every source gave the item's own amount, at its own stage. That is the
    /// usual case, and is not stored.
    fn implied_amounts(&self) -> Option<ReportedAmounts> {
        if self.amount == 0 {
            return None;
        }
        let said = Some(StageAmounts {
            stage: self.stage,
            amounts: Extremes::of(self.amount),
        });
        let (by_events, by_reports) = match self.origin {
            Origin::Event => (said, None),
            Origin::Report => (None, said),
            Origin::Both => (said, said),
        };
        Some(ReportedAmounts {
            by_events,
            by_reports,
        })
    }

    /// The item without the record of who said what, and when.
    pub fn without_sources(&self) -> Self {
        Self {
            origin: Origin::Event,
            reported_amounts: None,
            retried_at: None,
            failed_at: None,
            ..self.clone()
        }
    }

    /// The money that has moved and not gone back.
    pub fn live(&self) -> i128 {
        if let Some(entries) = &self.entries {
            return self.live_by_entries(entries);
        }
        if self.void || self.gives_back {
            return 0;
        }
        self.amount.into()
    }

    /// A dispute has withdrawn 2500, and 1000 have come back: 1500 are live. Entries in another
    /// currency can only tell whether any money is still away.
    fn live_by_entries(&self, entries: &BTreeMap<String, i64>) -> i128 {
        let net_withdrawn: i128 = entries.values().copied().map(i128::from).sum();
        if net_withdrawn <= 0 {
            return 0;
        }
        if self.converted {
            return self.amount.into();
        }
        net_withdrawn
    }

    /// The money that did not move after all, or went back.
    pub fn failed(&self) -> i128 {
        if self.gives_back || !self.void {
            return 0;
        }
        self.amount.into()
    }

    /// The money of other items that this one gives back.
    pub fn given_back(&self) -> i128 {
        if !self.gives_back || self.void {
            return 0;
        }
        match self.reported_amounts {
            Some(reported) => reported.bookable().into(),
            None => self.amount.into(),
        }
    }
}
