//! One `Stmt`, or one `Rpt` of CAMT.052.

use std::mem;

use super::balances::Balances;
use super::elements::Element;
use super::entry::Ntry;
use super::pagination::Pagination;
use super::values;
use crate::domain::money::Currency;
use crate::providers::bank::collector::{Collector, Statement};
use crate::providers::bank::error::Error;
use crate::providers::bank::statement::Boundary;

#[derive(Default)]
pub struct Stmt {
    line: u64,
    account: String,
    account_currency: String,
    is_report: bool,
    pagination: Pagination,
    /// As `FrToDt` gives them.
    start: Boundary,
    end: Boundary,
    balances: Balances,
    /// How many entries it says that it has.
    stated_entries: Option<u64>,
    pending_entries: u64,
    entry: Ntry,
    /// From the first booked entry on.
    booked: Option<Statement>,
}

impl Stmt {
    /// `pagination` is that of the message.
    pub fn new(element: &Element, pagination: Pagination) -> Self {
        Self {
            line: element.line,
            is_report: element.path.ends_with("/Rpt"),
            pagination,
            ..Self::default()
        }
    }

    pub fn begin_entry(&mut self, line: u64) {
        self.entry = Ntry::new(line);
    }

    /// Takes an element that has closed. `path` goes on from `Stmt`.
    pub fn take(
        &mut self,
        path: &str,
        element: &Element,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        if path == "/Ntry" {
            return self.end_entry(collector);
        }
        if let Some(path) = path.strip_prefix("/Ntry") {
            return self.entry.take(path, element);
        }
        if let Some(path) = path.strip_prefix("/Bal") {
            return self.balances.take(path, element);
        }

        let text = element.text.trim();
        match path {
            "/Acct/Id/IBAN" | "/Acct/Id/Othr/Id" | "/Acct/Id/BBAN" | "/Acct/Id/PrtryAcct/Id" => {
                if self.booked.is_some() {
                    let problem = "the account is named after its entries";
                    return Err(Error::at(element.line, problem));
                }
                self.account = text.to_owned();
            }
            "/Acct/Ccy" => self.account_currency = text.to_owned(),
            "/FrToDt/FrDtTm" => {
                self.start.day = Some(values::day(element)?);
                self.start.time = values::time(element);
            }
            "/FrToDt/ToDtTm" => {
                self.end.day = Some(values::last_day(element)?);
                self.end.time = values::time(element);
            }
            "/TxsSummry/TtlNtries/NbOfNtries" => self.stated_entries = text.parse().ok(),
            _ => self.pagination.take(element),
        }
        Ok(())
    }

    fn end_entry(&mut self, collector: &mut Collector) -> Result<(), Error> {
        let Some(booking) = mem::take(&mut self.entry).into_booking()? else {
            self.pending_entries += 1;
            collector.leave_out_pending();
            return Ok(());
        };

        let currency = self.balance_currency().unwrap_or(booking.amount.currency());
        let statement = match &mut self.booked {
            Some(statement) => statement,
            none => none.insert(Statement::new(self.line, &self.account, currency)?),
        };
        collector.book(statement, booking)
    }

    fn balance_currency(&self) -> Option<Currency> {
        let balance = self.balances.opening().or(self.balances.closing())?;
        Some(balance.amount.currency())
    }

    pub fn close(mut self, collector: &mut Collector) -> Result<(), Error> {
        let mut statement = match self.booked.take() {
            Some(statement) => statement,
            None => self.without_entries()?,
        };

        let (opening, closing) = (self.balances.opening(), self.balances.closing());
        if let Some(balance) = opening {
            statement.summary.opening = Some(statement.amount_of(balance.line, balance.amount)?);
        }
        if let Some(balance) = closing {
            statement.summary.closing = Some(statement.amount_of(balance.line, balance.amount)?);
        }
        if opening.is_none() || closing.is_none() {
            self.check_count(statement.summary.entries, collector)?;
        }

        self.set_period(&mut statement);
        self.mark_page_breaks(&mut statement);
        collector.close(statement)
    }

    fn set_period(&self, statement: &mut Statement) {
        let opening_day = self.balances.opening().and_then(|balance| balance.day);
        let closing_day = self.balances.closing().and_then(|balance| balance.day);
        // Some banks give one day as a period from its midnight to the same midnight.
        let last_day = self.end.day.or(closing_day).max(self.start.day);

        let summary = &mut statement.summary;
        summary.start.day = self.start.day.or(opening_day);
        summary.start.time = self.start.time;
        summary.end.day = last_day;
        summary.end.time = self.end.time;

        if let Some(day) = last_day {
            statement.cover(day);
        }
        match self.start.day {
            Some(day) => statement.cover(day),
            None => statement.cover_after_opening(),
        }
    }

    fn mark_page_breaks(&self, statement: &mut Statement) {
        let (opening, closing) = (self.balances.opening(), self.balances.closing());
        let summary = &mut statement.summary;
        summary.page = self.pagination.number;
        summary.is_report = self.is_report;
        summary.start.is_page_break = opening.is_some_and(|balance| balance.is_interim);
        summary.end.is_page_break = closing.is_some_and(|balance| balance.is_interim);

        // With both balances it can be a whole statement, on one page of a longer message.
        if opening.is_none() || closing.is_none() {
            summary.start.is_page_break |= self.pagination.has_previous_page();
            summary.end.is_page_break |= self.pagination.has_next_page;
        }
    }

    fn without_entries(&self) -> Result<Statement, Error> {
        let currency = match self.balance_currency() {
            Some(currency) => currency,
            None => values::currency(self.line, &self.account_currency)?,
        };
        Statement::new(self.line, &self.account, currency)
    }

    /// Without both balances, only the count can show that an entry is lost.
    fn check_count(&self, booked: u64, collector: &mut Collector) -> Result<(), Error> {
        let found = booked + self.pending_entries;
        match self.stated_entries {
            Some(stated) if stated != booked && stated != found => {
                let problem = format!("the statement counts {stated} entries, and has {found}");
                collector.unbalanced(self.line, problem)
            }
            _ => Ok(()),
        }
    }
}
