//! What stands in for the API of a provider without one: a report with rows about its payments.

use std::io::{self, Read};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use super::api::{PartialAnswers, RawJson};
use super::csv_file::{self, Cells, ReadOptions};
use super::json::Object;
use crate::domain::failure::Failure;

/// Checks the whole file, and hands on each row that is to be stored. After an error, none of those
/// rows may be used.
pub type ReportReader =
    fn(&mut dyn Read, &ReadOptions, KeepRow) -> Result<ReportSummary, csv_file::Error>;

/// Takes a row that is to be stored.
pub type KeepRow<'a> = &'a mut dyn FnMut(PaymentRow) -> io::Result<()>;

/// A row, and the payment that it is about.
pub struct PaymentRow {
    pub sub_account: String,
    pub payment: String,
    pub cells: Cells,
}

/// What is known only at the end of a file.
#[derive(Default)]
pub struct ReportSummary {
    /// Every row is spelled as the provider spells it, so no spreadsheet has been at work.
    pub is_untouched: bool,
    pub rows_kept: u64,
    /// Rows whose type is listed as repeating another row, or as moving no money.
    pub rows_ignored: u64,
    /// Rows such as a total, which are about no payment.
    pub remarks: u64,
    pub first_remark_line: Option<u64>,
}

/// One payment's rows as they stand in the inbox: the cells, and all else that their reading
/// depends on. A `Row` is JSON on the way in, and [`Cells`] on the way out.
#[derive(Serialize)]
pub struct StoredRows<Row> {
    pub payment: String,
    pub options: ReadOptions,
    /// See [`ReportSummary::is_untouched`].
    pub is_untouched: bool,
    pub rows: Vec<Row>,
}

impl StoredRows<RawJson> {
    /// The rows as the answers of a look-up. A report may not cover the payment's whole life.
    pub fn into_partial_answers(self) -> PartialAnswers {
        let answers = to_raw_value(&self).expect("plain fields serialise");
        PartialAnswers {
            payment: self.payment,
            answers,
        }
    }
}

impl StoredRows<Cells> {
    /// Reads back what [`StoredRows::into_partial_answers`] wrote.
    pub fn read(answers: &Object) -> Result<Self, Failure> {
        Ok(Self {
            payment: answers.get("payment").id()?,
            options: parse(answers.get("options").raw()?)?,
            is_untouched: answers.get("is_untouched").flag()?,
            rows: parse(answers.get("rows").raw()?)?,
        })
    }
}

fn parse<T: DeserializeOwned>(json: &RawValue) -> Result<T, Failure> {
    serde_json::from_str(json.get())
        .map_err(|_| Failure::format("the stored rows of a report are damaged"))
}
