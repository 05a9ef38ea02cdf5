//! Checks a payout reconciliation report row by row, and hands it on in parts.

use std::io::Read;

use super::report_row::{CURRENCY, MOVEMENT, ReportRow, STORED_COLUMNS, TYPE};
use crate::providers::csv_file::{Error, ReadOptions};
use crate::providers::lines::Occurrences;
use crate::providers::report_parts::{self, PADDLE_RECONCILIATION, Parts, StoredRow};
use crate::providers::settlement::KeepPart;

pub fn read(file: &mut dyn Read, options: &ReadOptions, keep: KeepPart) -> Result<(), Error> {
    let mut csv_file = report_parts::open(file, PADDLE_RECONCILIATION, &STORED_COLUMNS)?;
    let mut parts = Parts::new(keep, options, csv_file.separator() == b',');
    let mut occurrences = Occurrences::default();
    // Paddle's API counts in minor units, and its report's unit is not documented.
    let mut may_be_minor_units = None;

    while let Some(csv_row) = csv_file.next_row()? {
        let (line, cells) = (csv_row.line, csv_row.cells);
        // Such as a total. If it was more, its payout does not add up.
        let is_remark = cells.get(TYPE).is_empty() && cells.get(CURRENCY).is_empty();
        if is_remark {
            continue;
        }

        let on_this_line = |problem| Error::Row { line, problem };
        let row = ReportRow::read(&cells, options).map_err(on_this_line)?;
        if row.awaits_its_payout() {
            return Err(on_this_line(
                "it names no adjustment and no payout. Filter the report by a remittance reference"
                    .to_owned(),
            ));
        }
        *may_be_minor_units.get_or_insert(true) &= !row.shows_major_units(&cells);

        let occurrence = row.fingerprint().map_or(1, |it| occurrences.count(it));
        parts.add(None, StoredRow { cells, occurrence }, 1)?;
    }

    if may_be_minor_units == Some(true) && options.decimal_mark.is_none() {
        return Err(Error::File(format!(
            "no amount has decimals, so {MOVEMENT} may be in cents, which cannot be read. \
             If it is in whole units, add --decimal-mark point"
        )));
    }
    parts.finish()
}
