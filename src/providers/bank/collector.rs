//! Takes the entries of any format, adds them up, and holds each statement against its balances.

use std::fmt::Display;
use std::ops::ControlFlow;

use chrono::NaiveDate;

use super::error::Error;
use super::pages::MissingPages;
use super::reference::{Reference, one_line};
use super::statement::{Boundary, Entry, Format, StatementSummary, Summary};
use crate::domain::money::{Currency, Money};
use crate::domain::words::count;

pub const MOST_STATEMENTS: usize = 20_000;
const MOST_IMBALANCES_KEPT: usize = 20;
/// In characters. An IBAN has at most 34.
const LONGEST_ACCOUNT: usize = 100;

/// A statement that is being read.
pub struct Statement {
    /// The line on which it begins.
    pub line: u64,
    pub summary: StatementSummary,
}

impl Statement {
    /// An empty `account` is none.
    pub fn new(line: u64, account: &str, currency: Currency) -> Result<Self, Error> {
        let account = one_line(account);
        if account.chars().count() > LONGEST_ACCOUNT {
            let problem = format!("is over {LONGEST_ACCOUNT} characters");
            return Err(Error::in_value(line, "the account", &account, problem));
        }

        let summary = StatementSummary {
            account: Some(account).filter(|number| !number.is_empty()),
            currency,
            first_day: None,
            last_day: None,
            opening: None,
            closing: None,
            sum: 0,
            entries: 0,
            start: Boundary::default(),
            end: Boundary::default(),
            page: None,
            is_report: false,
            joined_file: None,
        };
        Ok(Self { line, summary })
    }

    pub fn currency(&self) -> Currency {
        self.summary.currency
    }

    /// Widens the period to hold this day.
    pub fn cover(&mut self, day: NaiveDate) {
        let summary = &mut self.summary;
        summary.first_day = Some(summary.first_day.map_or(day, |first| first.min(day)));
        summary.last_day = summary.last_day.max(Some(day));
    }

    /// Widens the period back to the day after the opening balance's, which many banks take from the
    /// statement before. Call it last: a statement that ends on that very day has no day after.
    pub fn cover_after_opening(&mut self) {
        let day_after = self.summary.start.day.and_then(|day| day.succ_opt());
        if let Some(day) = day_after.filter(|day| Some(*day) <= self.summary.last_day) {
            self.cover(day);
        }
    }

    /// In minor units. Fails for another currency than the statement's.
    pub fn amount_of(&self, line: u64, money: Money) -> Result<i64, Error> {
        if money.currency() == self.currency() {
            return Ok(money.amount());
        }
        let (found, expected) = (money.currency(), self.currency());
        let problem = format!("the amount is in {found}, and its statement is in {expected}");
        Err(Error::at(line, problem))
    }

    /// The figures, if the entries do not lead from the opening to the closing balance.
    fn imbalance(&self) -> Option<String> {
        let summary = &self.summary;
        let (opening, closing) = (summary.opening?, summary.closing?);
        let reached = opening.saturating_add(summary.sum);
        if reached == closing {
            return None;
        }

        let currency = summary.currency;
        Some(format!(
            "the statement does not add up: the opening balance {} and {} of {} give {}, \
             but the closing balance is {}, a difference of {} {currency}",
            currency.decimal(opening),
            count(summary.entries, "entry"),
            currency.decimal(summary.sum),
            currency.decimal(reached),
            currency.decimal(closing),
            currency.decimal(closing.saturating_sub(reached)),
        ))
    }
}

/// An entry as a format's reader finds it.
pub struct Booking {
    pub line: u64,
    pub day: NaiveDate,
    pub amount: Money,
    pub reference: Reference,
}

pub struct Collector<'a> {
    accepts_unbalanced: bool,
    each: &'a mut dyn FnMut(Entry) -> ControlFlow<()>,
    statements: Vec<StatementSummary>,
    /// The line on which each of them begins.
    lines: Vec<u64>,
    pending: u64,
    imbalances: Vec<String>,
    garbled_references: u64,
}

impl<'a> Collector<'a> {
    pub fn new(
        accepts_unbalanced: bool,
        each: &'a mut dyn FnMut(Entry) -> ControlFlow<()>,
    ) -> Self {
        Self {
            accepts_unbalanced,
            each,
            statements: Vec::new(),
            lines: Vec::new(),
            pending: 0,
            imbalances: Vec::new(),
            garbled_references: 0,
        }
    }

    pub fn book(&mut self, statement: &mut Statement, booking: Booking) -> Result<(), Error> {
        let amount = statement.amount_of(booking.line, booking.amount)?;
        let Some(sum) = statement.summary.sum.checked_add(amount) else {
            let problem = "the sum of the entries is too large";
            return Err(Error::at(booking.line, problem));
        };
        statement.summary.sum = sum;
        statement.summary.entries += 1;
        statement.cover(booking.day);

        let reference = booking.reference.into_text();
        if reference.contains(char::REPLACEMENT_CHARACTER) {
            self.garbled_references += 1;
        }
        let entry = Entry {
            account: statement.summary.account.clone(),
            booked_on: booking.day,
            amount: booking.amount,
            reference,
            line: booking.line,
        };
        match (self.each)(entry) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Error::Stopped),
        }
    }

    pub fn leave_out_pending(&mut self) {
        self.pending += 1;
    }

    /// Refuses the file, unless the user has accepted that it does not add up.
    pub fn unbalanced(&mut self, line: u64, problem: impl Display) -> Result<(), Error> {
        let imbalance = format!("line {line}: {problem}");
        if !self.accepts_unbalanced {
            return Err(Error::Unbalanced(imbalance));
        }
        if self.imbalances.len() < MOST_IMBALANCES_KEPT {
            self.imbalances.push(imbalance);
        }
        Ok(())
    }

    /// `missing` is what should have come by this line.
    pub fn cut_off(&mut self, line: u64, missing: &str) -> Result<(), Error> {
        self.unbalanced(line, format!("the file is cut off: {missing} is missing"))
    }

    pub fn close(&mut self, statement: Statement) -> Result<(), Error> {
        check_statement_count(self.statements.len() + 1, statement.line)?;
        if let Some(figures) = statement.imbalance() {
            self.unbalanced(statement.line, figures)?;
        }
        self.lines.push(statement.line);
        self.statements.push(statement.summary);
        Ok(())
    }

    /// Pages can come in any order, so this waits for the end of the file.
    fn check_pages(&mut self, format: Format) -> Result<(), Error> {
        let missing = MissingPages::of(&self.statements);
        for (place, figures) in missing.gaps {
            self.unbalanced(self.lines[place], figures)?;
        }

        // A page of CAMT is a whole document. MT940 has no other sign that it is cut off.
        if format == Format::Mt940 {
            for place in missing.unfinished {
                self.cut_off(self.lines[place], "the page after this one")?;
            }
        }
        Ok(())
    }

    pub fn into_summary(mut self, format: Format) -> Result<Summary, Error> {
        // CSV has proved what it is by its header, and has no statement without an entry.
        if self.statements.is_empty() && format != Format::Csv {
            let problem = format!("it holds no statement in the format {format}");
            return Err(Error::Unreadable(problem));
        }
        self.check_pages(format)?;
        Ok(Summary {
            format,
            statements: self.statements,
            pending: self.pending,
            imbalances: self.imbalances,
            garbled_references: self.garbled_references,
        })
    }
}

/// Refuses a file that has this many statements, if that is over the limit.
pub fn check_statement_count(statements: usize, line: u64) -> Result<(), Error> {
    if statements <= MOST_STATEMENTS {
        return Ok(());
    }
    let problem =
        format!("the file has over {MOST_STATEMENTS} statements. Download a shorter period");
    Err(Error::at(line, problem))
}
