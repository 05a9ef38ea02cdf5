//! The cells of one row, by what the layout says that they are.

use std::fmt::Display;

use crate::domain::money::Currency;
use crate::providers::bank::error::Error;
use crate::providers::bank::layout::{CsvLayout, is_among};
use crate::providers::bank::reference::Reference;
use crate::providers::csv_file::Record;

use super::header::Header;

/// Where each of the layout's columns is in a row.
pub struct Columns {
    pub date: Option<usize>,
    pub amount: Option<usize>,
    pub debit: Option<usize>,
    pub credit: Option<usize>,
    pub marker: Option<usize>,
    pub currency: Option<usize>,
    pub balance: Option<usize>,
    pub account: Option<usize>,
    pub status: Option<usize>,
    references: Vec<usize>,
}

impl Columns {
    pub fn new(header: &Header, layout: &CsvLayout) -> Result<Self, Error> {
        let place = |name: Option<&String>| match name {
            Some(name) => only_place(header, name),
            None => Ok(None),
        };
        let references = layout.reference.iter().flat_map(|name| header.places(name));
        Ok(Self {
            date: place(Some(&layout.date))?,
            amount: place(layout.amount.as_ref())?,
            debit: place(layout.debit.as_ref())?,
            credit: place(layout.credit.as_ref())?,
            marker: place(layout.marker.as_ref())?,
            currency: place(layout.currency_column.as_ref())?,
            balance: place(layout.balance.as_ref())?,
            account: place(layout.account.as_ref())?,
            status: place(layout.status.as_ref())?,
            references: references.collect(),
        })
    }
}

fn only_place(header: &Header, name: &str) -> Result<Option<usize>, Error> {
    match header.places(name)[..] {
        [] => Ok(None),
        [place] => Ok(Some(place)),
        _ => Err(Error::Unreadable(format!(
            "two columns are named {name:?}. Remove or rename one"
        ))),
    }
}

pub struct Row<'a> {
    pub record: Record,
    /// How often the header is repeated above it.
    pub part: u64,
    pub columns: &'a Columns,
    pub layout: &'a CsvLayout,
}

impl Row<'_> {
    pub fn line(&self) -> u64 {
        self.record.line
    }

    /// Empty if there is no such column. `="0012"`, which keeps a spreadsheet from changing a cell,
    /// is `0012`.
    pub fn cell(&self, column: Option<usize>) -> &str {
        let cell = column.and_then(|place| self.record.cells.get(place));
        let cell = cell.unwrap_or_default().trim();
        let protected = cell
            .strip_prefix("=\"")
            .and_then(|rest| rest.strip_suffix('"'));
        protected.unwrap_or(cell)
    }

    /// `problem` goes on from the cell.
    pub fn refusal(&self, name: &str, column: Option<usize>, problem: impl Display) -> Error {
        Error::in_value(self.line(), name, self.cell(column), problem)
    }

    pub fn has_amount(&self) -> bool {
        let columns = [self.columns.amount, self.columns.debit, self.columns.credit];
        columns
            .into_iter()
            .any(|column| !self.cell(column).is_empty())
    }

    pub fn is_pending(&self) -> Result<bool, Error> {
        let status = self.cell(self.columns.status);
        if self.columns.status.is_none() || is_among(status, &self.layout.booked_words) {
            return Ok(false);
        }
        if is_among(status, &self.layout.pending_words) {
            return Ok(true);
        }
        let problem = "is in neither bank_accounts.NAME.csv.booked_words nor pending_words";
        Err(self.refusal("the status", self.columns.status, problem))
    }

    pub fn currency(&self) -> Result<Currency, Error> {
        if let Some(currency) = self.layout.currency {
            return Ok(currency);
        }
        let column = self.columns.currency;
        let parsed = self.cell(column).parse();
        parsed.map_err(|problem| self.refusal("the currency", column, problem))
    }

    pub fn reference(&self) -> Reference {
        let mut reference = Reference::default();
        for place in &self.columns.references {
            reference.add(self.cell(Some(*place)));
        }
        reference
    }
}
