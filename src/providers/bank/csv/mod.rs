//! CSV, with its columns named by a [`CsvLayout`]. The file is read twice: first for what its own
//! dates and amounts show of how they are written, and then for its entries.

mod dates;
mod header;
mod money;
mod row;
mod running_balance;
mod table;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use dates::OrderSurvey;
use header::Header;
use money::{Notation, NotationSurvey};
use row::Row;
use running_balance::RunningBalance;
use table::Table;

use super::collector::{Booking, Collector, MOST_STATEMENTS, Statement, too_many_statements};
use super::error::Error;
use super::layout::CsvLayout;
use super::options::Options;
use super::reference::one_line;
use super::text::Source;
use crate::domain::money::{Currency, Money};
use crate::providers::csv_file::{DateOrder, DecimalMark};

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
    let mut reader = Reader::after_survey(source, &table, layout, options.decimal_mark)?;
    table.for_each_row(source, |row| reader.take(row, collector))?;
    reader.close(collector)
}

/// The rows of one account in one currency.
struct AccountRows {
    statement: Statement,
    running_balance: RunningBalance,
}

struct Reader {
    date_orders: Vec<DateOrder>,
    notation: Notation,
    accounts: BTreeMap<(String, Currency), AccountRows>,
}

impl Reader {
    /// What the user has said goes before what the file shows.
    fn after_survey(
        source: &mut Source,
        table: &Table,
        layout: &CsvLayout,
        account_mark: Option<DecimalMark>,
    ) -> Result<Self, Error> {
        let mut orders = OrderSurvey::new();
        let mut notations = NotationSurvey::default();
        table.for_each_row(source, |row| {
            if !row.is_pending()? {
                orders.observe(row.cell(row.columns.date));
                notations.observe(row, row.currency()?);
            }
            Ok(())
        })?;

        let shown = notations.settled();
        let notation = Notation {
            mark: layout.decimal_mark.or(account_mark).or(shown.mark),
            debit_sign: layout.debit_sign.or(shown.debit_sign),
        };
        let date_orders = match layout.date_order {
            Some(order) => vec![order],
            None => orders.possible_orders(),
        };
        Ok(Self {
            date_orders,
            notation,
            accounts: BTreeMap::new(),
        })
    }

    fn take(&mut self, row: &Row, collector: &mut Collector) -> Result<(), Error> {
        if row.is_pending()? {
            collector.leave_out_pending();
            return Ok(());
        }
        let line = row.line();
        let currency = row.currency()?;
        let day = dates::read(row.cell(row.columns.date), &self.date_orders)
            .map_err(|problem| row.refusal("the date", row.columns.date, problem))?;
        let Some(amount) = self.notation.amount(row, currency)? else {
            let problem = "the row has no amount. If it is no entry, \
                           add its label to bank_accounts.NAME.csv.skip_rows";
            return Err(Error::at(line, problem));
        };
        let balance = self.notation.balance(row, currency)?.map(Money::amount);

        let account = self.account_of(row, currency)?;
        let running_balance = &mut account.running_balance;
        running_balance.observe(line, day, amount.amount(), balance);
        let booking = Booking {
            line,
            day,
            amount,
            reference: row.reference(),
        };
        collector.book(&mut account.statement, booking)
    }

    fn account_of(&mut self, row: &Row, currency: Currency) -> Result<&mut AccountRows, Error> {
        let number = one_line(row.cell(row.columns.account));
        let is_full = self.accounts.len() == MOST_STATEMENTS;
        match self.accounts.entry((number.clone(), currency)) {
            Entry::Occupied(known) => Ok(known.into_mut()),
            Entry::Vacant(_) if is_full => Err(too_many_statements(row.line())),
            Entry::Vacant(new) => Ok(new.insert(AccountRows {
                statement: Statement::new(row.line(), &number, currency)?,
                running_balance: RunningBalance::default(),
            })),
        }
    }

    fn close(self, collector: &mut Collector) -> Result<(), Error> {
        for mut account in self.accounts.into_values() {
            account
                .running_balance
                .settle(&mut account.statement, collector)?;
            collector.close(account.statement)?;
        }
        Ok(())
    }
}
