//! One account's rows on one side of a repeated header, to be held against those on the other.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use chrono::NaiveDate;

use super::spelling::RowValues;

/// The day, the amount and the balance. The text can change between two downloads.
type RowKey = (NaiveDate, i64, Option<i64>);

pub struct AccountPart {
    counts: BTreeMap<RowKey, u32>,
    top_day: NaiveDate,
    bottom_day: NaiveDate,
    earliest_day: NaiveDate,
    latest_day: NaiveDate,
}

impl AccountPart {
    pub fn new(top_day: NaiveDate) -> Self {
        Self {
            counts: BTreeMap::new(),
            top_day,
            bottom_day: top_day,
            earliest_day: top_day,
            latest_day: top_day,
        }
    }

    pub fn add(&mut self, row: &RowValues) {
        self.count((row.day, row.amount.amount(), row.balance), 1);
        self.bottom_day = row.day;
    }

    pub fn append(&mut self, next: Self) {
        self.bottom_day = next.bottom_day;
        for (key, count) in next.counts {
            self.count(key, count);
        }
    }

    fn count(&mut self, key: RowKey, count: u32) {
        let (day, ..) = key;
        self.earliest_day = self.earliest_day.min(day);
        self.latest_day = self.latest_day.max(day);
        *self.counts.entry(key).or_default() += count;
    }

    pub fn shares_a_row_with(&self, next: &Self) -> bool {
        next.counts.keys().any(|key| self.counts.contains_key(key))
    }

    /// Whether the dates keep their direction, as they do from one page to the next.
    pub fn runs_on_into(&self, next: &Self) -> bool {
        let days = [self.top_day, self.bottom_day, next.top_day, next.bottom_day];
        days.is_sorted() || days.iter().rev().is_sorted()
    }

    /// Of two downloads, the later has all that the earlier has of the days that both cover.
    pub fn agrees_on_common_days_with(&self, next: &Self) -> bool {
        let first = self.earliest_day.max(next.earliest_day);
        let last = self.latest_day.min(next.latest_day);
        self.includes(next, first..=last) || next.includes(self, first..=last)
    }

    fn includes(&self, other: &Self, days: RangeInclusive<NaiveDate>) -> bool {
        let from_first_day = other.counts.range((*days.start(), i64::MIN, None)..);
        let mut within = from_first_day.take_while(|((day, ..), _)| days.contains(day));
        within.all(|(key, count)| self.counts.get(key) >= Some(count))
    }
}
