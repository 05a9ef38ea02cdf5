//! CSV, with its columns named by a [`CsvLayout`]. The file is read more than once: first for what
//! its own rows show of how they are written, and then for its entries.

mod account_part;
mod dates;
mod debit_sign;
mod header;
mod joins;
mod money;
mod row;
mod running_balance;
mod spelling;
mod table;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::mem;

use header::Header;
use joins::Joins;
use row::Row;
use running_balance::RunningBalance;
use spelling::{Account, RowValues, Spelling};
use table::Table;

use super::collector::{Booking, Collector, Statement, check_statement_count};
use super::error::Error;
use super::layout::CsvLayout;
use super::options::Options;
use super::text::Source;

pub fn has_header(top: &str, layout: &CsvLayout) -> bool {
    Header::find(top, layout).is_ok()
}

pub fn read(
    source: &mut Source,
    options: &Options,
    collector: &mut Collector,
) -> Result<(), Error> {
    let Some(layout) = &options.csv else {
        let problem = "to read CSV, name its columns under [bank_accounts.NAME.csv]";
        return Err(Error::Unreadable(problem.to_owned()));
    };
    layout
        .check()
        .map_err(|problem| Error::Unreadable(format!("bank_accounts.NAME.csv: {problem}")))?;

    let table = Table::find(source, layout)?;
    let mut spelling = Spelling::survey(source, &table, layout, options.decimal_mark)?;
    if spelling.notation.debit_sign.is_none() && layout.balance.is_some() {
        spelling.notation.debit_sign = debit_sign::shown_by_balances(source, &table, &spelling)?;
    }
    let joins = Joins::find(source, &table, layout, &spelling)?;

    let mut reader = Reader {
        spelling,
        joins,
        part: 0,
        joined_file: 0,
        accounts: BTreeMap::new(),
    };
    table.for_each_row(source, |row| reader.take(row, collector))?;
    reader.end_file(collector)
}

/// The rows of one account in one currency.
struct AccountRows {
    statement: Statement,
    running_balance: RunningBalance,
}

struct Reader {
    spelling: Spelling,
    joins: Joins,
    /// That of the last entry.
    part: u64,
    joined_file: i32,
    accounts: BTreeMap<Account, AccountRows>,
}

impl Reader {
    fn take(&mut self, row: &Row, collector: &mut Collector) -> Result<(), Error> {
        let Some(values) = self.spelling.read(row)? else {
            collector.leave_out_pending();
            return Ok(());
        };
        if row.part != self.part && self.joins.begins_file(row.part) {
            self.end_file(collector)?;
        }
        self.part = row.part;

        let account = self.account_of(&values)?;
        account.running_balance.observe(&values);
        let booking = Booking {
            line: values.line,
            day: values.day,
            amount: values.amount,
            reference: row.reference(),
        };
        collector.book(&mut account.statement, booking)
    }

    fn account_of(&mut self, row: &RowValues) -> Result<&mut AccountRows, Error> {
        let (number, currency) = &row.account;
        let known_accounts = self.accounts.len();
        match self.accounts.entry(row.account.clone()) {
            Entry::Occupied(known) => Ok(known.into_mut()),
            Entry::Vacant(new) => {
                check_statement_count(known_accounts + 1, row.line)?;
                Ok(new.insert(AccountRows {
                    statement: Statement::new(row.line, number, *currency)?,
                    running_balance: RunningBalance::default(),
                }))
            }
        }
    }

    /// Ends the only file, or one of those that were joined.
    fn end_file(&mut self, collector: &mut Collector) -> Result<(), Error> {
        for mut account in mem::take(&mut self.accounts).into_values() {
            account.statement.summary.joined_file = Some(self.joined_file);
            account
                .running_balance
                .settle(&mut account.statement, collector)?;
            collector.close(account.statement)?;
        }
        self.joined_file += 1;
        Ok(())
    }
}
