//! The days on which a payout is looked for.

use chrono::{Datelike, Days, NaiveDate, Weekday};

/// A deposit may be booked this many banking days after its arrival date.
const BANKING_DAYS_LATE: usize = 5;
/// The most calendar days that those can be.
const MOST_DAYS_LATE: u64 = 7;
/// A bank returns a failed payout within this many days of its arrival date.
const DAYS_TO_RETURN: u64 = 30;
/// A reference counts from this many days before the arrival date, and for this many after it.
const REFERENCE_DAYS_EARLY: u64 = 31;
const REFERENCE_DAYS_LATE: u64 = 92;

/// Both days belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DaySpan {
    pub first: NaiveDate,
    pub last: NaiveDate,
}

impl DaySpan {
    pub fn of_day(day: NaiveDate) -> Self {
        Self {
            first: day,
            last: day,
        }
    }

    /// From one day before the arrival date to five banking days after it.
    pub fn of_deposit(arrival_date: NaiveDate) -> Self {
        let later_days = arrival_date.iter_days().skip(1);
        let mut banking_days = later_days.filter(|day| is_banking_day(*day));
        let last = banking_days.nth(BANKING_DAYS_LATE - 1);
        Self {
            last: last.unwrap_or(NaiveDate::MAX),
            ..Self::of_day(arrival_date).widened(1, 0)
        }
    }

    pub fn of_return(arrival_date: NaiveDate) -> Self {
        Self::of_day(arrival_date).widened(1, DAYS_TO_RETURN)
    }

    /// The days on which an entry can name a payout that arrives in this span.
    pub fn reach_of_references(self) -> Self {
        self.widened(REFERENCE_DAYS_EARLY, REFERENCE_DAYS_LATE)
    }

    /// The arrival dates of all payouts on which an entry of this span can bear.
    pub fn arrivals_in_reach(self) -> Self {
        self.widened(REFERENCE_DAYS_LATE, REFERENCE_DAYS_EARLY)
    }

    /// The arrival dates of the payouts that may be deposited on this day.
    pub fn arrivals_deposited_on(day: NaiveDate) -> Self {
        Self::of_day(day).widened(MOST_DAYS_LATE, 1)
    }

    /// The arrival dates of the payouts that may be returned on this day.
    pub fn arrivals_returned_on(day: NaiveDate) -> Self {
        Self::of_day(day).widened(DAYS_TO_RETURN, 1)
    }

    pub fn widened(self, days_before: u64, days_after: u64) -> Self {
        let first = self.first.checked_sub_days(Days::new(days_before));
        let last = self.last.checked_add_days(Days::new(days_after));
        Self {
            first: first.unwrap_or(NaiveDate::MIN),
            last: last.unwrap_or(NaiveDate::MAX),
        }
    }

    pub fn contains(self, day: NaiveDate) -> bool {
        self.first <= day && day <= self.last
    }
}

/// The same days, with the spans that overlap joined, in order.
pub fn joined(mut spans: Vec<DaySpan>) -> Vec<DaySpan> {
    spans.sort();
    let mut joined: Vec<DaySpan> = Vec::new();
    for span in spans {
        match joined.last_mut() {
            Some(earlier) if span.first <= earlier.last => {
                earlier.last = earlier.last.max(span.last);
            }
            _ => joined.push(span),
        }
    }
    joined
}

/// Public holidays differ from bank to bank, and count as banking days.
pub fn is_banking_day(day: NaiveDate) -> bool {
    !matches!(day.weekday(), Weekday::Sat | Weekday::Sun)
}
