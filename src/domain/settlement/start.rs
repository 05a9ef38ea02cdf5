//! Where an account's journal begins, and what stands for the time before.

use serde::{Deserialize, Serialize};

use super::facts::Amounts;
use super::journal::{LedgerAccount, Posting, TransferKind};
use super::line::{Line, LineKind};
use super::payout::Payout;
use crate::domain::{InboxId, Timestamp};

/// The time of an account's earliest sync. Before it has one, nothing is posted or checked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Start {
    pub at: Timestamp,
    /// The provider tells its balance, so the opening balance stands for all earlier lines.
    pub has_opening_balance: bool,
}

impl Start {
    /// Whether the line is posted. Where no opening balance can be read, the lines that a later
    /// payout pays out are all that shows what the provider held.
    pub fn covers(self, line: &Line) -> bool {
        self.covers_time(line.kind, line.effective_at)
    }

    pub fn covers_time(self, kind: LineKind, effective_at: Timestamp) -> bool {
        let stands_for_opening = !self.has_opening_balance && kind != LineKind::Payout;
        effective_at >= self.at || stands_for_opening
    }

    /// A payout that left before the start was never in `in_transit`. If it comes back, its line
    /// takes `returned` from there, so the opening has to put that in.
    pub fn posting_for_old_payout(self, payout: &Payout, returned: i64) -> Option<Posting> {
        (payout.created_at < self.at).then_some(Posting {
            effective_at: self.at,
            kind: TransferKind::Opening,
            debit: LedgerAccount::InTransit,
            credit: LedgerAccount::Opening,
            currency: payout.currency,
            amount: returned,
        })
    }
}

/// What the provider held at a start. It is stored as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    pub start_at: Timestamp,
    /// The event with the balance from which it was worked out.
    pub inbox_id: InboxId,
    pub amounts: Amounts,
}

impl Opening {
    pub fn postings(&self) -> Vec<Posting> {
        let posting_of = |currency| Posting {
            effective_at: self.start_at,
            kind: TransferKind::Opening,
            debit: LedgerAccount::ProviderFunds,
            credit: LedgerAccount::Opening,
            currency,
            amount: self.amounts.of(currency),
        };
        self.amounts.currencies().map(posting_of).collect()
    }
}
