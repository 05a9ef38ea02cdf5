//! Finds a file's header, its separator, and the columns that are wanted.

use csv::{ByteRecord, StringRecord};

use super::error::Error;
use super::records::csv_reader;

/// In the order in which they are tried.
pub const SEPARATORS: [u8; 4] = *b",;\t|";
const ROWS_SEARCHED_FOR_HEADER: usize = 50;

/// The names of the columns to read. No cell of another column is handed on.
pub struct Columns {
    /// The header is the first row that has the first of these.
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
}

/// Where the header stands, and how it is split.
pub struct HeaderPosition {
    pub separator: u8,
    pub rows_above: usize,
}

/// A wanted column that the header has. A header can have one twice.
pub struct FoundColumn {
    pub name: &'static str,
    /// Its place in a row, counted from 0.
    pub index: usize,
}

/// Looks in the top of a file for a separator under which some row has `column` as a cell.
pub fn find_header(top: &[u8], column: &str) -> Result<HeaderPosition, Error> {
    for separator in SEPARATORS {
        let mut rows = csv_reader(top, separator)
            .into_byte_records()
            .flatten()
            .take(ROWS_SEARCHED_FOR_HEADER);
        if let Some(rows_above) = rows.position(|row| is_header_with(&row, column)) {
            return Ok(HeaderPosition {
                separator,
                rows_above,
            });
        }
    }
    Err(Error::File(format!(
        "none of its first {ROWS_SEARCHED_FOR_HEADER} rows is a header with the column {column:?}. \
         It must be CSV in UTF-8"
    )))
}

fn is_header_with(row: &ByteRecord, column: &str) -> bool {
    let is_column = |cell| str::from_utf8(cell).is_ok_and(|name| is_same_name(name, column));
    row.len() > 1 && row.iter().any(is_column)
}

impl Columns {
    /// Fails if the header lacks a required column.
    pub(super) fn find_in(&self, header: &StringRecord) -> Result<Vec<FoundColumn>, Error> {
        let mut found = Vec::new();
        for (index, heading) in header.iter().enumerate() {
            let mut wanted = self.required.iter().chain(self.optional);
            if let Some(name) = wanted.find(|name| is_same_name(heading, name)) {
                found.push(FoundColumn { name, index });
            }
        }

        for name in self.required {
            if !found.iter().any(|column| column.name == *name) {
                return Err(Error::File(format!(
                    "it has no column {name:?}. Download it again with that column"
                )));
            }
        }
        Ok(found)
    }
}

/// Whether two names differ only in case, blanks and punctuation.
pub fn is_same_name(one: &str, other: &str) -> bool {
    bare_letters(one).eq(bare_letters(other))
}

fn bare_letters(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
}
