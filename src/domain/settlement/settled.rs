//! How much of a payment's money has settled, by its ledger and its lines.

use std::collections::BTreeMap;

use super::journal::{LedgerAccount, Posting, TransferKind};
use super::start::Start;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::{InboxId, Timestamp};

/// One payment's sums of one movement, in its own currency. Each is positive when money was
/// captured, refunded or disputed, and a reversal lessens it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sums {
    /// All that the ledger has.
    pub booked: i64,
    pub booked_before_start: i64,
    /// What the ledger has taken back again, as for a failed refund or a dispute that was won.
    pub undone: i64,
    /// The lines that are posted.
    pub posted: i64,
    /// The lines that lie before the start, and are not posted.
    pub unposted: i64,
}

impl Sums {
    /// What had settled before the start: the part of the ledger that is as old, and that no posted
    /// line accounts for.
    ///
    /// A sale of 100 before the start with no line gives 100. If a later payout turns out to have
    /// its line, it gives 0. A dispute of 100 that is won after the start has 0 booked and -100
    /// posted, and gives 100.
    pub fn opening(self) -> i64 {
        let is_old = self.booked_before_start.max(self.unposted);
        let was_undone_since = -self.posted;
        let has_no_line = self.booked - self.posted;
        is_old.max(was_undone_since).min(has_no_line).max(0)
    }

    /// What the provider has settled, in all.
    pub fn settled(self) -> i64 {
        self.posted + self.opening()
    }
}

/// What the ledger and the lines say of one payment.
#[derive(Clone, Debug, Default)]
pub struct PaymentSettlement {
    pub sums: BTreeMap<(Movement, Currency), Sums>,
    /// When the newest transfer or line took effect.
    pub last_moved_at: Option<Timestamp>,
    pub has_posted_line: bool,
    /// The ledger knows the payment, and is still waiting for its money.
    pub is_pending: bool,
    /// The event behind the newest transfer.
    pub last_inbox_id: Option<InboxId>,
}

impl PaymentSettlement {
    /// Adds a transfer of the ledger. `amount` is what it adds to `provider_balance`.
    pub fn add_transfer(&mut self, moved: Moved, start: Start) {
        let amount = moved.amount * direction(moved.movement);
        let sums = self.sums_of(moved);
        sums.booked += amount;
        sums.undone -= amount.min(0);
        if moved.at < start.at {
            sums.booked_before_start += amount;
        }
    }

    /// Adds a line. `amount` is its gross, in the payment's own currency.
    pub fn add_line(&mut self, moved: Moved, is_posted: bool) {
        let amount = moved.amount * direction(moved.movement);
        self.has_posted_line |= is_posted;
        let sums = self.sums_of(moved);
        if is_posted {
            sums.posted += amount;
        } else {
            sums.unposted += amount;
        }
    }

    fn sums_of(&mut self, moved: Moved) -> &mut Sums {
        self.last_moved_at = self.last_moved_at.max(Some(moved.at));
        self.sums
            .entry((moved.movement, moved.currency))
            .or_default()
    }

    /// Whether its lines show money of which no event has told.
    pub fn has_settled_more_than_booked(&self) -> bool {
        self.sums.values().any(|sums| sums.settled() > sums.booked)
    }

    /// The postings that take what had settled before the start out of `provider_balance`.
    pub fn opening_postings(&self, start: Start) -> Vec<Posting> {
        let mut postings = Vec::new();
        for (&(movement, currency), sums) in &self.sums {
            postings.push(Posting {
                effective_at: start.at,
                kind: TransferKind::Opening,
                debit: LedgerAccount::Opening,
                credit: LedgerAccount::ProviderBalance,
                currency,
                amount: sums.opening() * direction(movement),
            });
        }
        postings
    }
}

/// Some of a payment's money. The amount is positive when it comes in.
#[derive(Clone, Copy, Debug)]
pub struct Moved {
    pub movement: Movement,
    pub currency: Currency,
    pub amount: i64,
    pub at: Timestamp,
}

/// 1 for the movement that brings money in, and -1 for those that take it out.
fn direction(movement: Movement) -> i64 {
    match movement {
        Movement::Capture => 1,
        Movement::Refund | Movement::Dispute => -1,
    }
}
