//! What the merchant's bank books. The merchant has one account for each currency.

use chrono::{Datelike, NaiveDate, Weekday};
use rand::RngExt;

use super::calendar::{HOUR_SECONDS, banking_days_after, day_of, midnight};
use super::payout::{Payout, PayoutMethod};
use super::period::Period;
use crate::testkit::provider::random::seeded_rng;

/// What each account holds before its first entry.
pub const FIRST_BALANCE: i64 = 5_000_000;
/// Keeps these draws apart from those of the stories, whose streams are below 2^40.
const BANK_STREAM: u64 = 1 << 52;
const BOOKING_HOUR: i64 = 10;
/// One in this many deposits shows no reference.
const NO_REFERENCE_EVERY: usize = 3;
/// One in this many is booked a banking day after its arrival date.
const DAY_LATE_EVERY: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct BankEntry {
    /// The bank's own number for it.
    pub number: usize,
    pub booked_at: i64,
    pub currency: &'static str,
    /// Positive when money comes in.
    pub amount: i64,
    pub counterparty: &'static str,
    pub purpose: &'static str,
    pub reference: Option<String>,
    /// The number of the payout that it deposits or returns. No statement shows this.
    pub payout: Option<usize>,
    /// Whether it takes a deposit back.
    pub is_return: bool,
}

impl BankEntry {
    pub fn booked_on(&self) -> NaiveDate {
        day_of(self.booked_at)
    }
}

/// The entries of all accounts, in the order of their booking.
pub fn bank_entries(period: &Period, payouts: &[Payout], sender: &'static str) -> Vec<BankEntry> {
    let mut entries = unrelated_entries(period);
    for payout in payouts {
        let deposit = deposit_of(payout, payouts, sender);
        if let Some(failed_at) = payout.failed_at {
            entries.push(BankEntry {
                booked_at: failed_at,
                amount: -payout.amount,
                purpose: "RETURNED PAYOUT",
                is_return: true,
                ..deposit.clone()
            });
        }
        entries.push(deposit);
    }

    entries.sort_by_key(|entry| entry.booked_at);
    for (number, entry) in entries.iter_mut().enumerate() {
        entry.number = number;
    }
    entries
}

fn deposit_of(payout: &Payout, all: &[Payout], sender: &'static str) -> BankEntry {
    let number = payout.key.number;
    let is_equal = |other: &&Payout| other.amount.abs() == payout.amount.abs();
    let has_rival = all.iter().filter(is_equal).count() > 1;
    let is_ordinary = payout.method == PayoutMethod::Automatic && payout.failed_at.is_none();

    // Only the planted equal payouts, which are the manual ones, are left with no way to tell them.
    let lacks_reference = payout.method == PayoutMethod::Manual
        || (is_ordinary && !has_rival && number % NO_REFERENCE_EVERY == 1);
    let booked_at = if is_ordinary && number % DAY_LATE_EVERY == DAY_LATE_EVERY - 1 {
        booking_time(banking_days_after(payout.arrival_date, 1))
    } else {
        payout.paid_at
    };
    BankEntry {
        number: 0,
        booked_at,
        currency: payout.currency,
        amount: payout.amount,
        counterparty: sender,
        purpose: "PAYOUT",
        reference: payout.bank_reference.clone().filter(|_| !lacks_reference),
        payout: Some(number),
        is_return: false,
    }
}

/// What else a shop pays and is paid.
fn unrelated_entries(period: &Period) -> Vec<BankEntry> {
    let rng = &mut seeded_rng(period.seed, BANK_STREAM);
    let last_day = day_of(period.end);
    let days = day_of(period.start).iter_days();

    let mut entries = Vec::new();
    for day in days.take_while(|day| *day <= last_day) {
        let mut add = |currency, amount, counterparty, purpose| {
            entries.push(BankEntry {
                number: 0,
                booked_at: booking_time(day),
                currency,
                amount,
                counterparty,
                purpose,
                reference: None,
                payout: None,
                is_return: false,
            });
        };
        let home = period.home_currency();
        match day.day() {
            3 => add(home, -185_000, "HARBOUR PROPERTIES", "RENT"),
            // Two entries that nothing but the bank's own number tells apart.
            12 => {
                add(home, -4_900, "CITY PARKING", "PERMIT");
                add(home, -4_900, "CITY PARKING", "PERMIT");
            }
            25 => {
                add(home, -312_040, "ALEX MORGAN", "SALARY");
                add(home, -287_515, "SAM OKAFOR", "SALARY");
            }
            _ => {}
        }
        for currency in period.balance_currencies() {
            let amount = rng.random_range(2_000..90_000);
            match day.weekday() {
                Weekday::Tue => add(currency, -amount, "BOX & TAPE LTD", "PACKAGING"),
                Weekday::Thu => add(currency, amount, "CORNER STORE", "WHOLESALE ORDER"),
                _ => {}
            }
        }
    }
    entries
}

fn booking_time(day: NaiveDate) -> i64 {
    midnight(day) + BOOKING_HOUR * HOUR_SECONDS
}
