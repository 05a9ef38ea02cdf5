//! All that matching goes by.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use strum::{Display, EnumString, IntoStaticStr};

use super::days::DaySpan;
use super::references::Place;
use crate::domain::account::{Account, EntityKey, Mode};
use crate::domain::money::Currency;
use crate::domain::settlement::payout::Payout;

/// An amount is near another if it is within this share of it: one in 20, or 5%.
pub const NEAR_DIVISOR: i64 = 20;

/// The row number of a bank entry.
pub type EntryId = i64;

/// One booked movement of a bank account.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub id: EntryId,
    pub bank_account: String,
    pub mode: Mode,
    pub booked_on: NaiveDate,
    pub currency: Currency,
    /// Positive when money comes in.
    pub amount: i64,
    /// Counts the entries that are equal in all else, from 1.
    pub occurrence: i32,
}

/// What the entries of one day, amount and bank account share. It orders them by their day.
pub type Likeness<'a> = (NaiveDate, &'a str, Currency, i64);

impl Entry {
    pub fn likeness(&self) -> Likeness<'_> {
        (
            self.booked_on,
            &self.bank_account,
            self.currency,
            self.amount,
        )
    }

    /// Real deposits are never those of test payouts, nor the reverse.
    pub fn can_belong_to(&self, key: &EntityKey, payout: &Payout) -> bool {
        payout.goes_to_bank && self.mode == key.account.mode && self.currency == payout.currency
    }
}

/// Which way an entry moves a payout's money.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leg {
    /// It has the payout's sign, so a negative payout's deposit is a debit.
    Deposit,
    /// The bank takes the deposit back.
    Return,
}

impl Leg {
    pub fn of(entry: &Entry, payout: &Payout) -> Self {
        if (entry.amount < 0) == (payout.amount < 0) {
            Self::Deposit
        } else {
            Self::Return
        }
    }

    /// What the statement should show.
    pub fn amount(self, payout: &Payout) -> i64 {
        match self {
            Self::Deposit => payout.amount,
            Self::Return => -payout.amount,
        }
    }

    /// When the statement should show it.
    pub fn window(self, arrival_date: NaiveDate) -> DaySpan {
        match self {
            Self::Deposit => DaySpan::of_deposit(arrival_date),
            Self::Return => DaySpan::of_return(arrival_date),
        }
    }
}

/// The text that one file gives an entry holds a payout's ID, or one of its references.
#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    pub entry: EntryId,
    pub import: i64,
    pub payout: EntityKey,
    pub place: Place,
}

/// What a match rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Basis {
    Reference,
    /// Nothing else has this amount on these days, on either side.
    Amount,
    Person,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    pub payout: EntityKey,
    pub basis: Basis,
}

pub type Matches = BTreeMap<EntryId, Match>;

/// With each entry it must hold all that are equal to it.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub payouts: BTreeMap<EntityKey, Payout>,
    pub entries: BTreeMap<EntryId, Entry>,
    pub mentions: Vec<Mention>,
    /// A person has said that the entry is this payout's.
    pub confirmed: BTreeMap<EntryId, EntityKey>,
    /// A person has said that the entry is not this payout's.
    pub rejected: BTreeMap<EntryId, BTreeSet<EntityKey>>,
    /// The matches as they were. Only those of closed months bear on the result.
    pub earlier: Matches,
    /// The last day of the last closed month.
    pub closed_until: Option<NaiveDate>,
    /// A platform's sellers have banks of their own. These are the ones of which no reference and
    /// no person has shown that they pay into ours.
    pub unproven_sellers: BTreeSet<Account>,
}

impl Evidence {
    pub fn is_rejected(&self, entry: EntryId, payout: &EntityKey) -> bool {
        let rejected = self.rejected.get(&entry);
        rejected.is_some_and(|payouts| payouts.contains(payout))
    }
}

pub fn is_near(amount: i64, expected: i64) -> bool {
    let margin = (expected / NEAR_DIVISOR).unsigned_abs().max(1);
    amount.abs_diff(expected) <= margin
}
