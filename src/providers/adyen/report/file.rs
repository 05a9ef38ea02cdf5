//! Checks a file row by row, and picks the rows to store.

use std::collections::HashSet;
use std::io::Read;

use super::entry::{Entry, LOST_DIGITS, Spelling, name, reference};
use super::{
    AUTHORISED, CAPTURED, CURRENCY, DATE, MERCHANT, MODIFICATION, ORDER, PAYMENT, RECORD_TYPE, ZONE,
};
use crate::providers::csv_file::{Cells, Columns, CsvFile, Error, ReadOptions, Row, amount, date};
use crate::providers::report::{KeepRow, Overview, PaymentRow};

/// Other columns can hold shoppers' data, and are never stored.
const COLUMNS: Columns = Columns {
    required: &[
        PAYMENT,
        MERCHANT,
        MODIFICATION,
        RECORD_TYPE,
        CURRENCY,
        AUTHORISED,
        CAPTURED,
        DATE,
        ZONE,
    ],
    optional: &[ORDER],
};
/// Adyen offers CSV and TSV.
const OWN_SEPARATORS: [u8; 2] = *b",\t";
/// So many references do not all end in 0 by chance.
const TOO_MANY_ROUND: usize = 5;

pub fn read(file: &mut dyn Read, options: &ReadOptions, keep: KeepRow) -> Result<Overview, Error> {
    let mut csv_file = CsvFile::open(file, &COLUMNS)?;
    let is_untouched = OWN_SEPARATORS.contains(&csv_file.separator());
    let mut check = FileCheck {
        options,
        overview: Overview {
            is_untouched,
            ..Overview::default()
        },
        refusal_if_touched: None,
        numeric_references: NumericReferences::default(),
    };
    while let Some(row) = csv_file.next_row()? {
        let line = row.line;
        if let Some(row) = check
            .row(row)
            .map_err(|problem| Error::Row { line, problem })?
        {
            keep(row)?;
        }
    }
    check.finish()
}

struct FileCheck<'a> {
    options: &'a ReadOptions,
    overview: Overview,
    /// For the first row that has one meaning only in Adyen's own file. The last row can still disprove that.
    refusal_if_touched: Option<Error>,
    numeric_references: NumericReferences,
}

impl FileCheck<'_> {
    /// Gives the row back if it is to be stored.
    fn row(&mut self, Row { line, cells }: Row) -> Result<Option<PaymentRow>, String> {
        let is_remark = [RECORD_TYPE, DATE]
            .iter()
            .all(|column| cells.get(column).is_empty());
        if is_remark {
            self.overview.remarks += 1;
            self.overview.first_remark_line.get_or_insert(line);
            return Ok(None);
        }

        self.overview.is_untouched &= is_spelled_as_by_adyen(&cells);
        if self.entry(line, &cells)?.is_none() {
            self.overview.rows_ignored += 1;
            return Ok(None);
        }

        let payment = cells.read(PAYMENT, reference)?;
        let sub_account = cells.read(MERCHANT, name)?;
        self.numeric_references.note(&payment);
        self.overview.rows_kept += 1;
        Ok(Some(PaymentRow {
            sub_account,
            payment,
            cells,
        }))
    }

    fn entry(&mut self, line: u64, cells: &Cells) -> Result<Option<Entry>, String> {
        let read = |is_untouched| {
            Entry::read(
                cells,
                Spelling {
                    options: self.options,
                    is_untouched,
                },
            )
        };
        match read(false) {
            Err(problem) if self.overview.is_untouched => {
                let entry = read(true)?;
                self.refusal_if_touched
                    .get_or_insert(Error::Row { line, problem });
                Ok(entry)
            }
            result => result,
        }
    }

    fn finish(self) -> Result<Overview, Error> {
        if let Some(refusal) = self
            .refusal_if_touched
            .filter(|_| !self.overview.is_untouched)
        {
            return Err(refusal);
        }
        if self.numeric_references.were_rounded() {
            return Err(Error::File(format!("each {PAYMENT} {LOST_DIGITS}")));
        }
        Ok(self.overview)
    }
}

fn is_spelled_as_by_adyen(cells: &Cells) -> bool {
    let is_plain_amount = |column: &&str| match cells.get(column) {
        "" => true,
        cell => cells
            .get(CURRENCY)
            .parse()
            .is_ok_and(|currency| amount::is_plain(cell, currency)),
    };
    date::is_plain(cells.get(DATE)) && [AUTHORISED, CAPTURED].iter().all(is_plain_amount)
}

/// A spreadsheet keeps 15 digits of a number, and so turns the last of a reference's 16 into 0.
#[derive(Default)]
struct NumericReferences {
    round: HashSet<String>,
    has_other: bool,
}

impl NumericReferences {
    fn note(&mut self, reference: &str) {
        if reference.len() != 16 || reference.parse::<u64>().is_err() {
            return;
        }
        if !reference.ends_with('0') {
            self.has_other = true;
        } else if self.round.len() < TOO_MANY_ROUND {
            self.round.insert(reference.to_owned());
        }
    }

    fn were_rounded(&self) -> bool {
        !self.has_other && self.round.len() == TOO_MANY_ROUND
    }
}
