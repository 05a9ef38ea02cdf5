//! How a file writes its dates and amounts, and what a row says under that.

use chrono::NaiveDate;

use super::dates::{self, OrderSurvey};
use super::money::{Notation, NotationSurvey};
use super::row::Row;
use super::table::Table;
use crate::domain::money::{Currency, Money};
use crate::providers::bank::error::Error;
use crate::providers::bank::layout::CsvLayout;
use crate::providers::bank::reference::one_line;
use crate::providers::bank::text::Source;
use crate::providers::csv_file::{DateOrder, DecimalMark};

/// Its number, which can be empty, and its currency.
pub type Account = (String, Currency);

/// What a booked row says.
pub struct RowValues {
    pub line: u64,
    pub account: Account,
    pub day: NaiveDate,
    pub amount: Money,
    pub balance: Option<i64>,
}

pub struct Spelling {
    pub date_orders: Vec<DateOrder>,
    pub notation: Notation,
    /// Its header is repeated above some row.
    pub has_several_parts: bool,
}

impl Spelling {
    /// What the user has said goes before what the file shows.
    pub fn survey(
        source: &mut Source,
        table: &Table,
        layout: &CsvLayout,
        account_mark: Option<DecimalMark>,
    ) -> Result<Self, Error> {
        let mut orders = OrderSurvey::new();
        let mut notations = NotationSurvey::default();
        let mut has_several_parts = false;
        table.for_each_row(source, |row| {
            has_several_parts |= row.part > 0;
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
            has_several_parts,
        })
    }

    /// `None` if the row is pending.
    pub fn read(&self, row: &Row) -> Result<Option<RowValues>, Error> {
        if row.is_pending()? {
            return Ok(None);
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

        Ok(Some(RowValues {
            line,
            account: (one_line(row.cell(row.columns.account)), currency),
            day,
            amount,
            balance: self.notation.balance(row, currency)?.map(Money::amount),
        }))
    }
}
