//! Gives the rows below the header. It passes over remarks, and refuses a row that is out of shape.

use std::io::{self, Read};

use csv::StringRecord;

use super::dates;
use super::header::Header;
use super::row::{Columns, Row};
use crate::providers::bank::error::Error;
use crate::providers::bank::layout::{CsvLayout, is_among};
use crate::providers::bank::text::{Encoding, Source};
use crate::providers::csv_file::{Records, SEPARATORS, is_same_name};

const BYTES_SEARCHED_FOR_HEADER: u64 = 64 * 1024;
/// A row with one of these in a cell is no entry, if it lacks a date or an amount.
const LABELS: [&str; 9] = [
    "Balance brought forward",
    "Balance carried forward",
    "Total",
    "Totals",
    "Grand total",
    "Subtotal",
    "Sum",
    "Opening balance",
    "Closing balance",
];

pub struct Table<'a> {
    layout: &'a CsvLayout,
    header: Header,
    header_width: usize,
    columns: Columns,
}

impl<'a> Table<'a> {
    pub fn find(source: &mut Source, layout: &'a CsvLayout) -> Result<Self, Error> {
        // Decoded again, since the limit can fall inside a character.
        let top = source.decoded()?.take(BYTES_SEARCHED_FOR_HEADER);
        let top = io::read_to_string(Encoding::UTF_8.decode(top))?;
        let header = if layout.header.is_empty() {
            Header::find(&top, layout)?
        } else {
            Header::given(&top, layout)
        };
        Ok(Self {
            layout,
            header_width: header.width(),
            columns: Columns::new(&header, layout)?,
            header,
        })
    }

    pub fn for_each_row(
        &self,
        source: &mut Source,
        mut each: impl FnMut(&Row) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // With a last line feed, every row ends in one.
        let text = source.decoded()?.chain(&b"\n"[..]);
        let mut records = Records::new(Box::new(text), self.header.delimiter);
        for _ in 0..self.header.rows_to_skip {
            records.next_record()?;
        }

        let mut usual_width = None;
        let mut part = 0;
        while let Some(record) = records.next_record()? {
            let row = Row {
                record,
                part,
                columns: &self.columns,
                layout: self.layout,
            };
            let cells = &row.record.cells;
            let on_this_line = |problem| Error::at(row.line(), problem);

            self.check_hides_no_row(&row).map_err(on_this_line)?;
            if self.header.is_repeated_by(cells) {
                let has_entry_above = usual_width.is_some();
                if has_entry_above {
                    part += 1;
                }
                continue;
            }
            if is_remark(&row) {
                continue;
            }
            let usual_width = *usual_width.get_or_insert(cells.len());
            self.check_width(cells, usual_width).map_err(on_this_line)?;
            each(&row)?;
        }

        // With no header, only a row can show that this is a statement at all.
        if usual_width.is_none() && !self.layout.header.is_empty() {
            let problem = "no row fits bank_accounts.NAME.csv.header";
            return Err(Error::Unreadable(problem.to_owned()));
        }
        Ok(())
    }

    fn check_hides_no_row(&self, row: &Row) -> Result<(), &'static str> {
        let cells = &row.record.cells;
        // The first line of a cell is its own, whatever it holds.
        let mut further_lines = cells.iter().flat_map(|cell| cell.split('\n').skip(1));
        if further_lines.any(|line| self.is_a_row(line, self.header.delimiter)) {
            return Err("the row has a quote that is not closed");
        }

        if dates::looks_like_date(row.cell(row.columns.date)) {
            return Ok(());
        }

        // It would pass for a remark. Its decimal commas can have split it.
        let whole = cells.iter().collect::<Vec<_>>().join(".");
        if SEPARATORS
            .into_iter()
            .any(|other| self.is_a_row(&whole, other))
        {
            return Err("the row has another delimiter than the header");
        }
        Ok(())
    }

    /// Whether the text, split at `delimiter`, has a date and a cell for every column.
    fn is_a_row(&self, text: &str, delimiter: u8) -> bool {
        let cells: Vec<&str> = text.split(char::from(delimiter)).collect();
        let is_date = |cell: &&str| dates::is_date(cell.trim_matches([' ', '"']));
        cells.len() >= self.header_width && cells.iter().any(is_date)
    }

    /// A row that is split in the wrong places would give a wrong amount. Some banks end every row
    /// with a delimiter, so a row is also held against the first.
    fn check_width(&self, cells: &StringRecord, usual_width: usize) -> Result<(), &'static str> {
        if cells.len() < self.header_width {
            return Err("the row has fewer cells than the header. The file may be cut off");
        }
        let mut beyond_header = cells.iter().skip(self.header.headings.len());
        if beyond_header.any(|cell| !cell.trim().is_empty()) || cells.len() != usual_width {
            return Err("the row has more or fewer cells than the others. \
                        Put a cell that holds the delimiter in quotes");
        }
        Ok(())
    }
}

/// An empty row, a note, a total, or what the layout says to skip.
fn is_remark(row: &Row) -> bool {
    let cells = &row.record.cells;
    if cells
        .iter()
        .any(|cell| is_among(cell, &row.layout.skip_rows))
    {
        return true;
    }

    let is_label = |cell: &str| LABELS.iter().any(|label| is_same_name(cell, label));
    let has_label = || cells.iter().any(is_label);
    if dates::looks_like_date(row.cell(row.columns.date)) {
        // With a date and an amount it is an entry, whatever its payer wrote.
        return !row.has_amount() && has_label();
    }

    // A row whose cells have shifted has its date and its amount in other columns.
    let numbers = cells.iter().filter(|cell| dates::looks_like_date(cell));
    let is_shifted = numbers.count() > 1 && cells.iter().any(dates::is_date);
    has_label() || (!row.has_amount() && !is_shifted)
}
