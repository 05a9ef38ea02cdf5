//! Splits text into records of bounded size, each with the line on which it begins.

use std::io::{self, Read, Take};

use csv::{ByteRecord, Reader, ReaderBuilder, StringRecord};

use super::error::Error;

const LARGEST_ROW_KIB: u64 = 256;
/// In bytes. It also bounds the search for the header.
pub const LARGEST_ROW: u64 = LARGEST_ROW_KIB * 1024;

/// All the cells of one row, whatever the row is for.
pub struct Record {
    /// The line on which it begins, counted from 1.
    pub line: u64,
    pub cells: StringRecord,
}

/// The records of text in which every row ends in a line feed.
pub struct Records<'a> {
    reader: Reader<Take<Box<dyn Read + 'a>>>,
}

impl<'a> Records<'a> {
    pub fn new(text: Box<dyn Read + 'a>, separator: u8) -> Self {
        // The limit is set anew for each record.
        Self {
            reader: csv_reader(text.take(0), separator),
        }
    }

    /// `None` at the end of the file.
    pub fn next_record(&mut self) -> Result<Option<Record>, Error> {
        let start = self.reader.position().clone();
        // One open quote would otherwise draw the rest of the file into memory.
        self.reader.get_mut().set_limit(LARGEST_ROW + 1);
        let mut bytes = ByteRecord::new();
        let has_record = self
            .reader
            .read_byte_record(&mut bytes)
            .map_err(io::Error::from)?;
        let end = self.reader.position();

        if end.byte() - start.byte() > LARGEST_ROW {
            return Err(Error::Row {
                line: start.line(),
                problem: format!(
                    "the row is over {LARGEST_ROW_KIB} KiB. Look for a quote that is not closed"
                ),
            });
        }
        if !has_record {
            return Ok(None);
        }

        // Counted back from its end, since `start` lies before any blank lines that lead up to it.
        let last_line = end.line() - 1;
        let line = start.line().max(last_line - line_feeds_in(&bytes));
        let cells = StringRecord::from_byte_record(bytes).map_err(|_| Error::Row {
            line,
            problem: "it is not UTF-8 text. Save the file as CSV in UTF-8".to_owned(),
        })?;
        Ok(Some(Record { line, cells }))
    }
}

/// A quoted cell can hold line feeds.
fn line_feeds_in(record: &ByteRecord) -> u64 {
    let bytes = record.as_slice();
    bytes.iter().filter(|byte| **byte == b'\n').count() as u64
}

/// A reader that takes every row as it comes, of any length and with no header.
pub fn csv_reader<R: Read>(text: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}
