//! Tells whether a repeated header begins a printed page, or a file that was joined on.
//!
//! It matters only where equal rows stand on both sides of it: two pages add up, and two files share
//! them. The rows between two headers are a *part*.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use super::account_part::AccountPart;
use super::running_balance::RunningBalance;
use super::spelling::{Account, RowValues, Spelling};
use super::table::Table;
use crate::providers::bank::collector::check_statement_count;
use crate::providers::bank::error::Error;
use crate::providers::bank::layout::{CsvLayout, RepeatedHeader};
use crate::providers::bank::text::Source;

/// The rows are compared in memory.
const MOST_ROWS_COMPARED: usize = 100_000;

pub enum Joins {
    AtEveryPart,
    AtParts(BTreeSet<u64>),
}

impl Joins {
    pub fn find(
        source: &mut Source,
        table: &Table,
        layout: &CsvLayout,
        spelling: &Spelling,
    ) -> Result<Self, Error> {
        if layout.repeated_header == Some(RepeatedHeader::File) {
            return Ok(Self::AtEveryPart);
        }
        let has_only_pages = layout.repeated_header == Some(RepeatedHeader::Page);
        if has_only_pages || !spelling.has_several_parts {
            return Ok(Self::AtParts(BTreeSet::new()));
        }

        let mut survey = JoinSurvey::default();
        table.for_each_row(source, |row| match spelling.read(row)? {
            Some(values) => survey.observe(row.part, &values),
            None => Ok(()),
        })?;
        survey.end_part()?;
        Ok(Self::AtParts(survey.joins))
    }

    pub fn begins_file(&self, part: u64) -> bool {
        match self {
            Self::AtEveryPart => true,
            Self::AtParts(parts) => parts.contains(&part),
        }
    }
}

#[derive(Default)]
struct JoinSurvey {
    joins: BTreeSet<u64>,
    rows: usize,
    /// The pages since the last join, without the part that is being read.
    file: BTreeMap<Account, AccountPart>,
    part: BTreeMap<Account, AccountPart>,
    part_number: u64,
    part_line: u64,
    /// The balances as if the part were a further page, and as if it began a file.
    balances_as_page: BTreeMap<Account, RunningBalance>,
    balances_as_file: BTreeMap<Account, RunningBalance>,
}

impl JoinSurvey {
    fn observe(&mut self, part_number: u64, row: &RowValues) -> Result<(), Error> {
        if part_number != self.part_number {
            self.end_part()?;
            self.part_number = part_number;
            self.part_line = row.line;
        }

        self.rows += 1;
        if self.rows > MOST_ROWS_COMPARED {
            let cause = format!("the header is repeated among over {MOST_ROWS_COMPARED} rows");
            return Err(unsettled(row.line, &cause));
        }

        let part = self.part.entry(row.account.clone());
        part.or_insert_with(|| AccountPart::new(row.day)).add(row);
        for balances in [&mut self.balances_as_page, &mut self.balances_as_file] {
            let balance = balances.entry(row.account.clone()).or_default();
            balance.observe(row);
        }
        check_statement_count(self.balances_as_page.len(), row.line)
    }

    fn end_part(&mut self) -> Result<(), Error> {
        let own_balances = mem::take(&mut self.balances_as_file);
        if self.part_begins_file()? {
            self.joins.insert(self.part_number);
            self.balances_as_page = own_balances;
            self.file.clear();
        }

        for (account, part) in mem::take(&mut self.part) {
            match self.file.get_mut(&account) {
                Some(earlier) => earlier.append(part),
                None => _ = self.file.insert(account, part),
            }
        }
        Ok(())
    }

    fn part_begins_file(&self) -> Result<bool, Error> {
        let mut has_equal_rows = false;
        let mut can_be_page = true;
        let mut can_be_file = true;
        for (account, part) in &self.part {
            let Some(earlier) = self.file.get(account) else {
                continue;
            };
            has_equal_rows |= earlier.shares_a_row_with(part);
            can_be_page &= earlier.runs_on_into(part) && self.balances_as_page[account].holds();
            can_be_file &= earlier.agrees_on_common_days_with(part);
        }

        if !has_equal_rows {
            return Ok(false);
        }
        if can_be_page == can_be_file {
            let cause = "the header above it has two meanings, with equal rows on both sides";
            return Err(unsettled(self.part_line, cause));
        }
        Ok(can_be_file)
    }
}

fn unsettled(line: u64, cause: &str) -> Error {
    let advice = "Set bank_accounts.NAME.csv.repeated_header to \"page\" if every row counts, \
                  or to \"file\" if files were joined that may overlap";
    Error::at(line, format!("{cause}. {advice}"))
}
