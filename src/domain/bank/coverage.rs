//! The days for which the statements show all that a bank account has booked.

use std::collections::BTreeMap;

use chrono::NaiveDate;

use super::days::{DaySpan, is_banking_day};
use crate::domain::account::Mode;
use crate::domain::money::Currency;

/// A bank makes no statement for a day with no entries. So where one statement opens with the
/// balance at which the last closed, up to this many days between them count as covered.
pub const LONGEST_QUIET_GAP: u64 = 31;

#[derive(Clone, Debug)]
pub struct Statement {
    pub bank_account: String,
    pub mode: Mode,
    pub currency: Currency,
    pub days: DaySpan,
    pub opening: Option<i64>,
    pub closing: Option<i64>,
}

/// The unbroken spans of each bank account, by mode and currency.
#[derive(Default)]
pub struct Coverage(BTreeMap<(Mode, Currency), Vec<DaySpan>>);

impl Coverage {
    pub fn of(statements: &[Statement]) -> Self {
        let mut by_account = BTreeMap::<_, Vec<&Statement>>::new();
        for statement in statements {
            let account = (statement.mode, statement.currency, &statement.bank_account);
            by_account.entry(account).or_default().push(statement);
        }

        let mut coverage = Self::default();
        for ((mode, currency, _), statements) in by_account {
            let spans = coverage.0.entry((mode, currency)).or_default();
            spans.extend(unbroken_spans(statements));
        }
        coverage
    }

    /// Whether one bank account's statements cover all banking days from the arrival date to the
    /// end of its window.
    pub fn covers_deposit(&self, mode: Mode, currency: Currency, arrival_date: NaiveDate) -> bool {
        let last_day = DaySpan::of_deposit(arrival_date).last;
        let first_day = arrival_date.iter_days().find(|day| is_banking_day(*day));
        let first_day = first_day.unwrap_or(arrival_date);

        let mut spans = self.0.get(&(mode, currency)).into_iter().flatten();
        spans.any(|span| span.contains(first_day) && span.contains(last_day))
    }
}

/// A span, and the balances that statements give for its last day.
struct Run {
    days: DaySpan,
    closings: Vec<i64>,
}

fn unbroken_spans(mut statements: Vec<&Statement>) -> Vec<DaySpan> {
    statements.sort_by_key(|statement| statement.days);

    let mut runs: Vec<Run> = Vec::new();
    for of_one_day in statements.chunk_by(|one, other| one.days.first == other.days.first) {
        let goes_on = |run: &Run| of_one_day.iter().any(|next| run.leads_to(next));
        let mut run = runs.pop_if(|run| goes_on(run)).unwrap_or_else(|| Run {
            days: of_one_day[0].days,
            closings: Vec::new(),
        });
        for statement in of_one_day {
            run.add(statement);
        }
        runs.push(run);
    }
    runs.into_iter().map(|run| run.days).collect()
}

impl Run {
    fn leads_to(&self, next: &Statement) -> bool {
        let later_days = self.days.last.iter_days().skip(1);
        let mut gap = later_days.take_while(|day| *day < next.days.first);
        if !gap.any(is_banking_day) {
            return true;
        }

        let is_short = next.days.first <= self.days.widened(0, LONGEST_QUIET_GAP).last;
        let opening = next.opening;
        is_short && opening.is_some_and(|opening| self.closings.contains(&opening))
    }

    fn add(&mut self, statement: &Statement) {
        if statement.days.last > self.days.last {
            self.days.last = statement.days.last;
            self.closings.clear();
        }
        if statement.days.last == self.days.last {
            self.closings.extend(statement.closing);
        }
    }
}
