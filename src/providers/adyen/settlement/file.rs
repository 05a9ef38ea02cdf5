//! Checks a Settlement details report row by row, and hands it on in parts.

use std::collections::BTreeMap;
use std::io::Read;

use super::columns::{CREATION_DATE, STORED_COLUMNS, TYPE};
use super::journal_types::RowKind;
use super::lines;
use super::row::{Batch, CellFormat, SettlementRow};
use crate::providers::adyen::report::NumericReferences;
use crate::providers::csv_file::{Error, ReadOptions};
use crate::providers::lines::Occurrences;
use crate::providers::report_parts::{self, ADYEN_SETTLEMENT, Parts, StoredRow};
use crate::providers::settlement::KeepPart;

/// A year of daily batches for 250 merchant accounts is fewer.
const MOST_BATCHES: usize = 100_000;

pub fn read(file: &mut dyn Read, options: &ReadOptions, keep: KeepPart) -> Result<(), Error> {
    let mut csv_file = report_parts::open(file, ADYEN_SETTLEMENT, &STORED_COLUMNS)?;
    let format = CellFormat {
        options,
        has_commas: csv_file.separator() == b',',
    };
    let mut parts = Parts::new(keep, options, format.has_commas);
    let mut occurrences = Occurrences::default();
    let mut references = NumericReferences::default();
    let mut batches = Batches::default();

    while let Some(csv_row) = csv_file.next_row()? {
        let (line, cells) = (csv_row.line, csv_row.cells);
        // Such as a total. If it was more, its batch does not add up.
        let is_remark = cells.get(TYPE).is_empty() && cells.get(CREATION_DATE).is_empty();
        if is_remark {
            continue;
        }

        let on_this_line = |problem| Error::Row { line, problem };
        let row = SettlementRow::read(&cells, format).map_err(on_this_line)?;
        let occurrence = occurrences.count(row.fingerprint());
        batches.note(&row, occurrence).map_err(on_this_line)?;
        if let Some(reference) = &row.psp_reference {
            references.note(reference);
        }

        let line_count = lines::of(&row, occurrence).len();
        let sub_account = Some(row.batch.merchant_account);
        parts.add(sub_account, StoredRow { cells, occurrence }, line_count)?;
    }

    references.check()?;
    batches.check()?;
    parts.finish()
}

/// What the rows so far have shown of each batch.
#[derive(Default)]
struct Batches(BTreeMap<Batch, BatchSoFar>);

#[derive(Default)]
struct BatchSoFar {
    net: i64,
    has_payout: bool,
    /// How many of its rows equal no other.
    single_rows: u64,
}

impl Batches {
    fn note(&mut self, row: &SettlementRow, occurrence: u32) -> Result<(), String> {
        let so_far = self.0.entry(row.batch.clone()).or_default();
        so_far.net = so_far.net.saturating_add(row.net.amount());
        match occurrence {
            1 => so_far.single_rows += 1,
            2 => so_far.single_rows = so_far.single_rows.saturating_sub(1),
            _ => {}
        }

        // A batch that is there twice would have each of its rows counted twice.
        if row.kind == RowKind::Payout && std::mem::replace(&mut so_far.has_payout, true) {
            return Err(format!(
                "batch {} has a second MerchantPayout in {}. A file must hold each batch once, \
                 and a batch that is split between bank accounts cannot be read",
                row.batch.number, row.batch.currency
            ));
        }
        if self.0.len() > MOST_BATCHES {
            return Err(format!("the file has more than {MOST_BATCHES} batches"));
        }
        Ok(())
    }

    /// A batch with no payout is carried to the next, and so ends at 0 too. Only a payout could show
    /// later on that a batch is not whole.
    fn check(&self) -> Result<(), Error> {
        for (batch, rows) in &self.0 {
            if !rows.has_payout && rows.net != 0 {
                return Err(Error::File(format!(
                    "batch {} of {:?} has no MerchantPayout, and its rows leave {} {}. \
                     The file is cut off or filtered. Download the whole batch again",
                    batch.number,
                    batch.merchant_account,
                    batch.currency,
                    batch.currency.decimal(rows.net),
                )));
            }
            // A batch has at least its payout, or the row that carries it on, only once.
            if rows.single_rows == 0 {
                return Err(Error::File(format!(
                    "each row of batch {} of {:?} is there more than once. A file must hold each \
                     batch once",
                    batch.number, batch.merchant_account,
                )));
            }
        }
        Ok(())
    }
}
