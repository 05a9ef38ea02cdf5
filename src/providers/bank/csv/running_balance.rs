//! Checks a column of balances, without knowing yet whether the newest row is first or last.
//!
//! With the oldest first, each balance less the amounts up to its own is the opening balance. With
//! the newest first, each balance plus the amounts above it is the closing balance. The rows
//! `+5, 105` and `-2, 103` give the opening balance 100 twice, so the oldest is first.

use chrono::NaiveDate;

use super::spelling::RowValues;
use crate::providers::bank::collector::{Collector, Statement};
use crate::providers::bank::error::Error;

/// The first row whose balance does not follow from those above it.
#[derive(Clone, Copy)]
struct Break {
    line: u64,
    stated: i64,
    expected: i64,
}

/// The check of one order of rows.
#[derive(Default)]
struct Check {
    /// The balance at the top of the file, as the first row with a balance gives it.
    top: Option<i64>,
    first_break: Option<Break>,
}

impl Check {
    /// `change` leads from the top of the file to this row's balance.
    fn observe(&mut self, line: u64, stated: i64, change: i64) {
        let top = *self.top.get_or_insert(stated.saturating_sub(change));
        let expected = top.saturating_add(change);
        if stated != expected {
            self.first_break.get_or_insert(Break {
                line,
                stated,
                expected,
            });
        }
    }

    fn holds_until(&self) -> u64 {
        self.first_break.map_or(u64::MAX, |broken| broken.line)
    }
}

#[derive(Default)]
pub struct RunningBalance {
    sum: i64,
    oldest_first: Check,
    newest_first: Check,
    top_day: Option<NaiveDate>,
    bottom_day: Option<NaiveDate>,
}

impl RunningBalance {
    /// Some banks give a balance only on the last row of a day.
    pub fn observe(&mut self, row: &RowValues) {
        let sum_above = self.sum;
        self.sum = self.sum.saturating_add(row.amount.amount());
        self.top_day.get_or_insert(row.day);
        self.bottom_day = Some(row.day);

        if let Some(balance) = row.balance {
            self.oldest_first.observe(row.line, balance, self.sum);
            self.newest_first
                .observe(row.line, balance, sum_above.saturating_neg());
        }
    }

    /// The dates tell the order. Within one day, the order that holds for longer is the one.
    fn is_newest_first(&self) -> bool {
        if self.top_day == self.bottom_day {
            return self.newest_first.holds_until() > self.oldest_first.holds_until();
        }
        self.top_day > self.bottom_day
    }

    fn check(&self) -> &Check {
        if self.is_newest_first() {
            &self.newest_first
        } else {
            &self.oldest_first
        }
    }

    pub fn holds(&self) -> bool {
        self.check().first_break.is_none()
    }

    /// Gives the statement its balances, if they hold.
    pub fn settle(
        &self,
        statement: &mut Statement,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        let check = self.check();
        if let Some(broken) = check.first_break {
            let currency = statement.currency();
            let problem = format!(
                "the statement does not add up: the rows above lead to the balance {}, \
                 but the row has {}, a difference of {} {currency}",
                currency.decimal(broken.expected),
                currency.decimal(broken.stated),
                currency.decimal(broken.stated.saturating_sub(broken.expected)),
            );
            return collector.unbalanced(broken.line, problem);
        }

        let summary = &mut statement.summary;
        if self.is_newest_first() {
            summary.opening = check.top.map(|closing| closing.saturating_sub(self.sum));
            summary.closing = check.top;
        } else {
            summary.opening = check.top;
            summary.closing = check.top.map(|opening| opening.saturating_add(self.sum));
        }
        Ok(())
    }
}
