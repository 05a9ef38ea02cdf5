//! What follows from a payout's entries: its postings, and whether it has reached the bank in time
//! and in full.

use std::collections::BTreeMap;

use chrono::NaiveTime;
use strum::{Display, IntoStaticStr, VariantArray};

use super::evidence::{Entry, Evidence, Leg};
use super::matching::Decision;
use crate::domain::Timestamp;
use crate::domain::account::EntityKey;
use crate::domain::money::Currency;
use crate::domain::settlement::journal::{
    LedgerAccount, Links, Posting, Source, TransferKind, Wanted,
};
use crate::domain::settlement::payout::Payout;
use crate::domain::settlement::start::Start;

/// This is on the same day from Honolulu (UTC-10) to the Chatham Islands (UTC+13:45). It does not
/// follow `time_zone`, or a change of that would post every deposit again.
const BOOKING_TIME: NaiveTime = NaiveTime::from_hms_opt(10, 0, 0).unwrap();

/// The kinds of mismatch that the check of a deposit opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr, VariantArray)]
#[strum(const_into_str)]
pub enum DepositGapKind {
    /// The statements cover its days, and do not have it.
    #[strum(serialize = "deposit_missing")]
    Missing,
    /// The bank has booked another amount for it.
    #[strum(serialize = "deposit_differs")]
    Differs,
    /// A person has to choose its entry.
    #[strum(serialize = "deposit_ambiguous")]
    Ambiguous,
}

/// Every role can read a mismatch, so it tells only of entries that are matched.
#[derive(Clone, Debug, PartialEq)]
pub struct DepositGap {
    pub kind: DepositGapKind,
    pub currency: Currency,
    /// What the bank should have got.
    pub expected: i64,
    /// The sum of the payout's entries.
    pub booked: i64,
    pub cause: String,
}

/// A payout, and the entries that match it.
pub struct Deposit<'a> {
    pub payout: &'a Payout,
    pub entries: Vec<&'a Entry>,
    /// An entry fits it, but not alone.
    pub is_ambiguous: bool,
}

/// One for each payout of the evidence.
pub fn of_all<'a>(
    evidence: &'a Evidence,
    decision: &Decision,
) -> BTreeMap<&'a EntityKey, Deposit<'a>> {
    let mut deposits = BTreeMap::new();
    for (key, payout) in &evidence.payouts {
        let deposit = Deposit {
            payout,
            entries: Vec::new(),
            is_ambiguous: decision.ambiguous.contains(key),
        };
        deposits.insert(key, deposit);
    }

    for (id, matched) in &decision.matches {
        if let Some(deposit) = deposits.get_mut(&matched.payout) {
            deposit.entries.extend(evidence.entries.get(id));
        }
    }
    deposits
}

/// What a payout that is gone should have posted.
pub fn nothing_for(payout_id: &str) -> Wanted {
    Wanted::nothing(Source::Deposit(payout_id.to_owned()))
}

impl<'a> Deposit<'a> {
    /// The first entry with which the money came.
    pub fn entry(&self) -> Option<&'a Entry> {
        let entries = self.entries.iter().copied();
        let deposits = entries.filter(|entry| Leg::of(entry, self.payout) == Leg::Deposit);
        deposits.min_by_key(|&entry| (entry.likeness(), entry.occurrence))
    }

    /// A payout that left before its account's start was never in `in_transit`. Its deposit posts
    /// nothing, and is not checked.
    pub fn is_in_journal(&self, start: Option<Start>) -> bool {
        start.is_some_and(|start| self.payout.created_at >= start.at)
    }

    pub fn wanted(&self, start: Option<Start>) -> Wanted {
        let payout_id = &self.payout.payout_id;
        if !self.is_in_journal(start) {
            return nothing_for(payout_id);
        }
        Wanted {
            source: Source::Deposit(payout_id.clone()),
            links: Links {
                payout_id: Some(payout_id.clone()),
                ..Links::default()
            },
            postings: self.postings(),
        }
    }

    /// Each entry moves its own amount. So if 99.99 of a payout of 100.00 is deposited, 0.01 stays
    /// in `in_transit`.
    fn postings(&self) -> Vec<Posting> {
        let posting = |entry: &&Entry| Posting {
            effective_at: booked_at(entry),
            kind: TransferKind::Deposit,
            debit: LedgerAccount::Bank,
            credit: LedgerAccount::InTransit,
            currency: entry.currency,
            amount: entry.amount,
        };
        self.entries.iter().map(posting).collect()
    }

    /// The leg for which a person can be shown suggestions.
    pub fn awaited(&self) -> Option<Leg> {
        let payout = self.payout;
        if !payout.goes_to_bank || payout.amount == 0 {
            return None;
        }

        if self.entry().is_none() {
            let may_have_come = self.is_ambiguous || !self.entries.is_empty();
            return (!payout.status.is_undone() || may_have_come).then_some(Leg::Deposit);
        }
        let is_return = |entry: &&Entry| Leg::of(entry, payout) == Leg::Return;
        let is_returned = self.entries.iter().any(is_return);
        (payout.status.is_undone() && !is_returned).then_some(Leg::Return)
    }

    /// `is_covered` says that the statements cover the days on which it should have come.
    pub fn check(&self, is_covered: bool) -> Option<DepositGap> {
        let payout = self.payout;
        let is_undone = payout.status.is_undone();
        let expected = if is_undone { 0 } else { payout.amount };
        let amounts = self.entries.iter().map(|entry| entry.amount);
        let booked = amounts.fold(0, i64::saturating_add);
        if booked == expected || !payout.goes_to_bank {
            return None;
        }

        let (kind, cause) = if is_undone {
            let cause = format!(
                "the payout is {}, and its entries do not cancel",
                payout.status
            );
            (DepositGapKind::Differs, cause)
        } else if !self.entries.is_empty() {
            let cause = "the payout's amount, and what the bank has booked for it";
            (DepositGapKind::Differs, cause.to_owned())
        } else if self.is_ambiguous {
            let cause = "several payouts or entries fit each other. Confirm a suggestion";
            (DepositGapKind::Ambiguous, cause.to_owned())
        } else if is_covered {
            let window = Leg::Deposit.window(payout.arrival_date);
            let cause = format!(
                "no entry from {} to {} has its amount, and none its reference. One that comes \
                 near is among the suggestions",
                window.first, window.last
            );
            (DepositGapKind::Missing, cause)
        } else {
            return None;
        };

        Some(DepositGap {
            kind,
            currency: payout.currency,
            expected,
            booked,
            cause,
        })
    }
}

pub fn booked_at(entry: &Entry) -> Timestamp {
    entry.booked_on.and_time(BOOKING_TIME).and_utc()
}
