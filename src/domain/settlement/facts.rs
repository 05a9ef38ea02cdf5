//! What one event says of settlement.

use std::collections::BTreeMap;

use chrono::SubsecRound;
use serde::{Deserialize, Serialize};

use super::line::Line;
use super::payout::Payout;
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::money::Currency;

/// How the name begins under which a page of an API, or a part of a report, is filed.
pub const PAGE_PREFIX: &str = "settlement:";

/// The facts of a payout's webhook, of one page of an API, or of one part of a report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SettlementFacts {
    /// The name under which their event is filed.
    pub name: String,
    /// When the provider said so.
    pub told_at: Timestamp,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<Line>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub payouts: Vec<Payout>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub balance: Option<ObservedBalance>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<Unreadable>,
}

/// All that the provider held for an account, pending or available.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObservedBalance {
    /// It holds each line before this time, and no other.
    pub at: Timestamp,
    pub amounts: Amounts,
}

/// Minor units by currency. A currency that is absent has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Amounts(BTreeMap<Currency, i64>);

impl Amounts {
    pub fn add(&mut self, currency: Currency, amount: i64) {
        let sum = self.0.entry(currency).or_default();
        *sum = sum.saturating_add(amount);
    }

    pub fn of(&self, currency: Currency) -> i64 {
        self.0.get(&currency).copied().unwrap_or(0)
    }

    pub fn currencies(&self) -> impl Iterator<Item = Currency> {
        self.0.keys().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn less(&self, other: &Self) -> Self {
        let mut rest = self.clone();
        for currency in other.currencies() {
            rest.add(currency, -other.of(currency));
        }
        rest
    }
}

impl FromIterator<(Currency, i64)> for Amounts {
    fn from_iter<I: IntoIterator<Item = (Currency, i64)>>(parts: I) -> Self {
        let mut amounts = Self::default();
        for (currency, amount) in parts {
            amounts.add(currency, amount);
        }
        amounts
    }
}

/// A line or payout that cannot be read. It opens a mismatch, and does not hold up its page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unreadable {
    /// The ID that it would have as a line or payout.
    pub id: String,
    pub cause: String,
}

impl SettlementFacts {
    /// No facts yet, for a page or a part of a report. It gets its name with [`Self::named`].
    pub fn of_page(told_at: Timestamp) -> Self {
        Self {
            name: String::new(),
            // Postgres keeps no more.
            told_at: told_at.trunc_subsecs(6),
            lines: Vec::new(),
            payouts: Vec::new(),
            balance: None,
            unreadable: Vec::new(),
        }
    }

    /// The facts of a payout's webhook, which is filed under that payout.
    pub fn of_payout(payout: Payout, told_at: Timestamp) -> Self {
        Self {
            name: payout.payout_id.clone(),
            payouts: vec![payout],
            ..Self::of_page(told_at)
        }
    }

    /// Adds a line, or else that the line with this ID cannot be read.
    pub fn add_line(&mut self, id: &str, line: Result<Line, Failure>) {
        match line {
            Ok(line) => self.lines.push(line),
            Err(failure) => self.add_unreadable(id, &failure),
        }
    }

    /// Adds a payout, or else that the payout with this ID cannot be read.
    pub fn add_payout(&mut self, id: &str, payout: Result<Payout, Failure>) {
        match payout {
            Ok(payout) => self.payouts.push(payout),
            Err(failure) => self.add_unreadable(id, &failure),
        }
    }

    pub fn add_unreadable(&mut self, id: &str, failure: &Failure) {
        self.unreadable.push(Unreadable {
            id: id.to_owned(),
            // A cause can quote the provider, and Postgres takes no NUL.
            cause: failure.to_string().replace('\0', "\\0"),
        });
    }

    /// Names a page after the first thing on it.
    pub fn named(mut self) -> Self {
        let first_id = self.ids().next().map(str::to_owned);
        let balance_time = self
            .balance
            .as_ref()
            .map(|of| of.at.timestamp().to_string());
        let first_thing = first_id.or(balance_time).unwrap_or_default();
        self.name = format!("{PAGE_PREFIX}{first_thing}");
        self
    }

    /// The ID of each line and payout, whether or not it can be read.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let of_lines = self.lines.iter().map(|line| line.line_id.as_str());
        let of_payouts = self.payouts.iter().map(|payout| payout.payout_id.as_str());
        let of_unreadable = self.unreadable.iter().map(|thing| thing.id.as_str());
        of_lines.chain(of_payouts).chain(of_unreadable)
    }
}
