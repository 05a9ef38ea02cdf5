//! One capture, refund or dispute, merged from all that was said of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::reported_amounts::{Extremes, ReportedAmounts, StageAmounts};
use crate::domain::ledger::Movement;

/// What has told of an item.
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
    /// The provider's balance movements by ID, with withdrawals positive. Where given, they decide.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entries: Option<BTreeMap<String, i64>>,
    /// The entries are in another currency than `amount`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub converted: bool,
    /// It gives back the money of another item, which it does not name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gives_back: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Origin,
    /// Set by the merge, where the fields above do not tell who gave which amount.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<ReportedAmounts>,
    /// In Unix seconds. A failure that does not say which attempt it is of, and comes after this, is the second's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retried_at: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<i64>,
}

/// The stage of a capture or refund that is made again. The first attempt and its failure have 0.
pub const SECOND_ATTEMPT: i64 = 1;

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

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
        let claims = self
            .all_claims()
            .into_iter()
            .chain(other.all_claims())
            .reduce(ReportedAmounts::join);
        if is_default(self) {
            self.origin = other.origin;
        } else if self.origin != other.origin && !is_default(other) {
            self.origin = Origin::Both;
        }
        self.amount = claims.map_or(0, |claims| claims.all().greatest);
        (self.stage, self.void) = (self.stage, self.void).max((other.stage, other.void));
        self.merge_attempt_dates(other);
        self.converted |= other.converted;
        self.gives_back |= other.gives_back;
        if let Some(theirs) = &other.entries {
            let ours = self.entries.get_or_insert_default();
            for (id, amount) in theirs {
                ours.entry(id.clone())
                    .and_modify(|known| *known = (*known).max(*amount))
                    .or_insert(*amount);
            }
        }
        self.claims = claims.filter(|claims| Some(*claims) != self.plain_claims());
    }

    fn merge_attempt_dates(&mut self, other: &Self) {
        self.retried_at = self.retried_at.into_iter().chain(other.retried_at).min();
        self.failed_at = self.failed_at.max(other.failed_at);
        let has_failed_again = self.retried_at.is_some() && self.failed_at > self.retried_at;
        if has_failed_again {
            (self.stage, self.void) = (self.stage, self.void).max((SECOND_ATTEMPT, true));
        }
    }

    fn all_claims(&self) -> Option<ReportedAmounts> {
        self.claims.or_else(|| self.plain_claims())
    }

    /// Those of an item whose sources all gave its amount, at its stage.
    fn plain_claims(&self) -> Option<ReportedAmounts> {
        let said = StageAmounts {
            stage: self.stage,
            amounts: Extremes::of(self.amount),
        };
        (self.amount != 0).then(|| ReportedAmounts {
            by_events: (self.origin != Origin::Report).then_some(said),
            by_reports: (self.origin != Origin::Event).then_some(said),
        })
    }

    /// Without the record of who said what, and when.
    pub fn without_sources(&self) -> Self {
        Self {
            origin: Origin::Event,
            claims: None,
            retried_at: None,
            failed_at: None,
            ..self.clone()
        }
    }

    /// The money that has moved and not gone back.
    pub fn live(&self) -> i128 {
        let amount = i128::from(self.amount);
        let Some(entries) = &self.entries else {
            return if self.void || self.gives_back {
                0
            } else {
                amount
            };
        };
        let net: i128 = entries.values().copied().map(i128::from).sum();
        match net {
            ..=0 => 0,
            _ if self.converted => amount,
            _ => net,
        }
    }

    pub fn failed(&self) -> i128 {
        if self.void && !self.gives_back {
            self.amount.into()
        } else {
            0
        }
    }

    pub fn given_back(&self) -> i128 {
        let amount = self.claims.map_or(self.amount, ReportedAmounts::standing);
        if self.gives_back && !self.void {
            amount.into()
        } else {
            0
        }
    }
}
