//! Where an account's journal begins, and what stands for the time before.

use serde::{Deserialize, Serialize};

use super::facts::Amounts;
use super::journal::{LedgerAccount, Posting, TransferKind, postings_of_line};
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
    /// Whether the line is posted in full. Where no opening balance can be read, the lines that a
    /// later payout pays out are all that shows what the provider held.
    pub fn covers(self, line: &Line) -> bool {
        // A payout's webhook gives provisional lines, such as its fee. That does not show that the
        // provider still held them at the start, so only their date counts.
        if line.kind == LineKind::Payout || line.is_provisional {
            return line.effective_at >= self.at;
        }
        self.covers_movement(line.effective_at)
    }

    /// The same for the line of a capture, refund or dispute.
    pub fn covers_movement(self, effective_at: Timestamp) -> bool {
        effective_at >= self.at || !self.has_opening_balance
    }

    /// What the line posts, if anything.
    pub fn postings_of(self, line: &Line) -> Vec<Posting> {
        if self.covers(line) {
            return postings_of_line(line);
        }

        // An old payout can be a line of a later one, beside the sales that it has paid out.
        let is_in_a_later_payout = line.kind == LineKind::Payout && line.payout_id.is_some();
        if self.has_opening_balance || !is_in_a_later_payout {
            return Vec::new();
        }
        vec![Posting {
            effective_at: self.at,
            kind: TransferKind::Opening,
            debit: LedgerAccount::ProviderFunds,
            credit: LedgerAccount::Opening,
            currency: line.currency,
            amount: line.net,
        }]
    }

    /// Whether the payout had left before the start. `own_gross` is what the lines with which it
    /// left and came back have posted.
    pub fn payout_had_left(self, payout: &Payout, own_gross: i64) -> bool {
        // A report can tell of a return, and not of when that payout had left.
        let has_only_come_back = payout.status.is_undone() && own_gross == payout.amount;
        payout.created_at < self.at || (has_only_come_back && !self.has_opening_balance)
    }

    /// A payout that left before the start was never in `in_transit`. If it comes back, its line
    /// takes `returned` from there, so the opening has to put that in.
    pub fn posting_for_old_payout(self, payout: &Payout, returned: i64) -> Option<Posting> {
        self.payout_had_left(payout, returned).then_some(Posting {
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
