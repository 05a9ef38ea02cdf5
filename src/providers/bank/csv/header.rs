//! Finds the header below any preamble, and the layout's columns in it.

use std::io::Read;

use csv::StringRecord;

use crate::providers::bank::error::Error;
use crate::providers::bank::layout::{CsvLayout, is_same_word};
use crate::providers::csv_file::{Records, SEPARATORS, is_same_name};

const ROWS_SEARCHED: usize = 50;

pub struct Header {
    pub delimiter: u8,
    /// How many rows come before the first entry, with the header's own.
    pub rows_to_skip: usize,
    pub headings: StringRecord,
}

impl Header {
    /// Looks in the top of a file for a delimiter under which one row has all the layout's columns.
    pub fn find(top: &str, layout: &CsvLayout) -> Result<Self, Error> {
        let delimiters = match layout.delimiter {
            Some(delimiter) => vec![delimiter as u8],
            None => SEPARATORS.to_vec(),
        };

        let mut fewest_missing: Vec<&String> = layout.headings().collect();
        for delimiter in delimiters {
            for (index, headings) in first_rows(top, delimiter).into_iter().enumerate() {
                let header = Self {
                    delimiter,
                    rows_to_skip: index + 1,
                    headings,
                };
                let is_missing = |name: &&String| header.places(name).is_empty();
                let missing: Vec<&String> = layout.headings().filter(is_missing).collect();
                if missing.is_empty() {
                    return Ok(header);
                }
                if missing.len() < fewest_missing.len() {
                    fewest_missing = missing;
                }
            }
        }

        Err(Error::Unreadable(format!(
            "none of its first {ROWS_SEARCHED} rows is a header with all the columns. The nearest \
             lacks {fewest_missing:?}. Check the headings, `delimiter` and `encoding` under \
             [bank_accounts.NAME.csv]"
        )))
    }

    /// For a file with no header, whose headings are in the layout.
    pub fn given(top: &str, layout: &CsvLayout) -> Self {
        let fills_a_row = |delimiter: &u8| {
            let rows = first_rows(top, *delimiter);
            rows.iter().any(|row| row.len() == layout.header.len())
        };
        let given = layout.delimiter.map(|delimiter| delimiter as u8);
        let delimiter = given.or_else(|| SEPARATORS.into_iter().find(fills_a_row));
        Self {
            delimiter: delimiter.unwrap_or(b','),
            rows_to_skip: 0,
            headings: StringRecord::from(layout.header.clone()),
        }
    }

    /// Where the columns of this name are. Punctuation counts only where it tells two apart, as in
    /// `Amount (€)` and `Amount ($)`.
    pub fn places(&self, name: &str) -> Vec<usize> {
        let exact = self.places_where(|heading| is_same_word(heading, name));
        if !exact.is_empty() || !name.contains(char::is_alphanumeric) {
            return exact;
        }
        self.places_where(|heading| is_same_name(heading, name))
    }

    fn places_where(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<usize> {
        let places = 0..self.headings.len();
        places
            .filter(|place| is_wanted(&self.headings[*place]))
            .collect()
    }

    /// Without the empty headings at its end.
    pub fn width(&self) -> usize {
        let named = self.places_where(|heading| !heading.trim().is_empty());
        named.last().map_or(0, |last| last + 1)
    }

    /// Files that were joined repeat their header, and so do printed pages.
    pub fn is_repeated_by(&self, row: &StringRecord) -> bool {
        let mut pairs = row.iter().zip(&self.headings);
        row.len() == self.headings.len() && pairs.all(|(cell, heading)| is_same_name(cell, heading))
    }
}

fn first_rows(top: &str, delimiter: u8) -> Vec<StringRecord> {
    let ended = top.as_bytes().chain(&b"\n"[..]);
    let mut records = Records::new(Box::new(ended), delimiter);
    let rows = std::iter::from_fn(|| records.next_record().ok().flatten());
    rows.take(ROWS_SEARCHED).map(|row| row.cells).collect()
}
