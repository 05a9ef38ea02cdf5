//! Checks a report file row by row, and picks the rows to store.

use std::collections::HashSet;
use std::io::Read;

use super::columns::{
    AUTHORISED, BOOKING_DATE, CAPTURED, CURRENCY, MERCHANT_ACCOUNT, PSP_REFERENCE, RECORD_TYPE,
    STORED_COLUMNS,
};
use super::row::{CellFormat, LOST_DIGITS, ReportRow, read_name, read_psp_reference};
use crate::providers::csv_file::{Cells, CsvFile, Error, ReadOptions, amount, date};
use crate::providers::report::{KeepRow, PaymentRow, ReportSummary};

/// Adyen offers CSV and TSV.
const ADYENS_SEPARATORS: [u8; 2] = *b",\t";
const PSP_REFERENCE_LENGTH: usize = 16;
/// So many references do not all end in 0 by chance.
const TOO_MANY_ENDING_IN_ZERO: usize = 5;

/// Checks the whole file, and hands each row that is to be stored to `keep`.
pub fn read(
    file: &mut dyn Read,
    options: &ReadOptions,
    keep: KeepRow,
) -> Result<ReportSummary, Error> {
    let mut csv_file = CsvFile::open(file, &STORED_COLUMNS)?;
    let mut check = FileCheck::new(options, csv_file.separator());

    while let Some(row) = csv_file.next_row()? {
        let line = row.line;
        match check.check_row(line, row.cells) {
            Ok(Some(payment_row)) => keep(payment_row)?,
            Ok(None) => {}
            Err(problem) => return Err(Error::Row { line, problem }),
        }
    }
    check.finish()
}

/// What the rows so far have shown of a file.
struct FileCheck<'a> {
    options: &'a ReadOptions,
    overview: ReportSummary,
    /// The error of the first row that can be read only if the file is untouched. It is held back,
    /// since any row up to the last can show that a spreadsheet has been at work.
    refusal_if_touched: Option<Error>,
    numeric_references: NumericReferences,
}

impl<'a> FileCheck<'a> {
    fn new(options: &'a ReadOptions, separator: u8) -> Self {
        Self {
            options,
            overview: ReportSummary {
                is_untouched: ADYENS_SEPARATORS.contains(&separator),
                ..ReportSummary::default()
            },
            refusal_if_touched: None,
            numeric_references: NumericReferences::default(),
        }
    }

    /// Gives the row back if it is to be stored.
    fn check_row(&mut self, line: u64, cells: Cells) -> Result<Option<PaymentRow>, String> {
        let is_remark = cells.get(RECORD_TYPE).is_empty() && cells.get(BOOKING_DATE).is_empty();
        if is_remark {
            self.overview.remarks += 1;
            self.overview.first_remark_line.get_or_insert(line);
            return Ok(None);
        }

        if !is_spelled_as_by_adyen(&cells) {
            self.overview.is_untouched = false;
        }
        if self.read_row(line, &cells)?.is_none() {
            self.overview.rows_ignored += 1;
            return Ok(None);
        }

        let payment = cells.read(PSP_REFERENCE, read_psp_reference)?;
        let sub_account = cells.read(MERCHANT_ACCOUNT, read_name)?;
        self.numeric_references.note(&payment);
        self.overview.rows_kept += 1;
        Ok(Some(PaymentRow {
            sub_account,
            payment,
            cells,
        }))
    }

    /// Reads a row without trusting that the file is untouched, and trusts it only if that fails.
    fn read_row(&mut self, line: u64, cells: &Cells) -> Result<Option<ReportRow>, String> {
        let any_format = CellFormat {
            options: self.options,
            is_untouched: false,
        };
        let problem = match ReportRow::read(cells, any_format) {
            Ok(row) => return Ok(row),
            Err(problem) => problem,
        };
        if !self.overview.is_untouched {
            return Err(problem);
        }

        let adyens_format = CellFormat {
            is_untouched: true,
            ..any_format
        };
        let row = ReportRow::read(cells, adyens_format)?;
        if self.refusal_if_touched.is_none() {
            self.refusal_if_touched = Some(Error::Row { line, problem });
        }
        Ok(row)
    }

    fn finish(self) -> Result<ReportSummary, Error> {
        if !self.overview.is_untouched
            && let Some(refusal) = self.refusal_if_touched
        {
            return Err(refusal);
        }
        self.numeric_references.check()?;
        Ok(self.overview)
    }
}

fn is_spelled_as_by_adyen(cells: &Cells) -> bool {
    date::is_plain(cells.get(BOOKING_DATE))
        && is_plain_amount(cells.get(AUTHORISED), cells.get(CURRENCY))
        && is_plain_amount(cells.get(CAPTURED), cells.get(CURRENCY))
}

fn is_plain_amount(cell: &str, currency_code: &str) -> bool {
    if cell.is_empty() {
        return true;
    }
    let currency = currency_code.parse();
    currency.is_ok_and(|currency| amount::is_plain(cell, currency))
}

/// Watches the references that are all digits. A spreadsheet keeps 15 digits of a number, and so
/// turns the last of a reference's 16 into 0.
#[derive(Default)]
pub struct NumericReferences {
    ending_in_zero: HashSet<String>,
    has_other_ending: bool,
}

impl NumericReferences {
    pub fn note(&mut self, reference: &str) {
        if reference.len() != PSP_REFERENCE_LENGTH || reference.parse::<u64>().is_err() {
            return;
        }
        if !reference.ends_with('0') {
            self.has_other_ending = true;
        } else if self.ending_in_zero.len() < TOO_MANY_ENDING_IN_ZERO {
            self.ending_in_zero.insert(reference.to_owned());
        }
    }

    /// Fails if they were rounded.
    pub fn check(&self) -> Result<(), Error> {
        if !self.has_other_ending && self.ending_in_zero.len() == TOO_MANY_ENDING_IN_ZERO {
            return Err(Error::File(format!("each {PSP_REFERENCE} {LOST_DIGITS}")));
        }
        Ok(())
    }
}
