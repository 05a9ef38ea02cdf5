//! Reads a CSV file row by row, as a provider wrote it or as a spreadsheet saved it: with any usual separator
//! and line end, a byte-order mark, a title above the header, and empty rows.
//!
//! Nothing is guessed. A cell with two meanings is refused, and the refusal names the option that settles it.

pub mod amount;
mod cells;
pub mod date;
mod line_feeds;
mod options;
mod zone;

use std::io::{self, Cursor, Read, Take};

use csv::{ByteRecord, Reader, ReaderBuilder, StringRecord};

pub use cells::Cells;
use line_feeds::LineFeeds;
pub use options::{DateOrder, DecimalMark, ReadOptions, ZoneOffset};

const SEPARATORS: [u8; 4] = *b",;\t|";
const ROWS_ABOVE_HEADER: usize = 50;
/// In bytes. It also bounds the search for the header.
const LARGEST_ROW: u64 = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    File(String),
    #[error("line {line}: {problem}")]
    Row { line: u64, problem: String },
}

/// The names of the columns to read. No other cell leaves this module.
pub struct Columns {
    /// The header is the first row that has the first of these.
    pub required: &'static [&'static str],
    pub optional: &'static [&'static str],
}

pub struct Row {
    /// The line on which it begins, counted from 1.
    pub line: u64,
    pub cells: Cells,
}

pub struct CsvFile<'a> {
    reader: Reader<Take<Box<dyn Read + 'a>>>,
    separator: u8,
    header: StringRecord,
    /// Each wanted column with its place in a row. A header can have a column twice.
    places: Vec<(&'static str, usize)>,
}

impl<'a> CsvFile<'a> {
    pub fn open(file: impl Read + 'a, columns: &Columns) -> Result<Self, Error> {
        // With a last line feed, every row ends in one.
        let mut text = LineFeeds::new(file).chain(&b"\n"[..]);
        let mut top = Vec::new();
        text.by_ref().take(LARGEST_ROW).read_to_end(&mut top)?;
        let (separator, rows_above) = find_header(&top, columns.required[0])?;

        let whole: Box<dyn Read> = Box::new(Cursor::new(top).chain(text));
        let reader = csv_reader(whole.take(0), separator);
        let mut csv_file = Self {
            reader,
            separator,
            header: StringRecord::new(),
            places: Vec::new(),
        };
        for _ in 0..=rows_above {
            csv_file.header = csv_file
                .next_record()?
                .map(|(_, record)| record)
                .unwrap_or_default();
        }
        csv_file.places = places_of(columns, &csv_file.header)?;
        Ok(csv_file)
    }

    pub fn separator(&self) -> u8 {
        self.separator
    }

    /// Passes over empty rows, and the header where joined files repeat it.
    pub fn next_row(&mut self) -> Result<Option<Row>, Error> {
        while let Some((line, record)) = self.next_record()? {
            let is_empty = record.iter().all(|cell| cell.trim().is_empty());
            if is_empty || self.is_header(&record) {
                continue;
            }
            let refusal = |problem| Error::Row { line, problem };
            self.check_shape(&record).map_err(refusal)?;
            let cells = self.wanted_cells(&record).map_err(refusal)?;
            return Ok(Some(Row { line, cells }));
        }
        Ok(None)
    }

    fn next_record(&mut self) -> Result<Option<(u64, StringRecord)>, Error> {
        let start = self.reader.position().clone();
        // One open quote would otherwise draw the rest of the file into memory.
        self.reader.get_mut().set_limit(LARGEST_ROW + 1);
        let mut record = ByteRecord::new();
        let has_record = self
            .reader
            .read_byte_record(&mut record)
            .map_err(io::Error::from)?;

        let end = self.reader.position();
        if end.byte() - start.byte() > LARGEST_ROW {
            let problem = format!(
                "the row is over {} KiB. Look for a quote that is not closed",
                LARGEST_ROW >> 10
            );
            return Err(Error::Row {
                line: start.line(),
                problem,
            });
        }
        if !has_record {
            return Ok(None);
        }

        // Counted back from its end, since `start` lies before any blank lines that lead up to it.
        let breaks_inside = record
            .as_slice()
            .iter()
            .filter(|byte| **byte == b'\n')
            .count() as u64;
        let line = start.line().max(end.line() - 1 - breaks_inside);
        let record = StringRecord::from_byte_record(record).map_err(|_| Error::Row {
            line,
            problem: "it is not UTF-8 text. Save the file as CSV in UTF-8".to_owned(),
        })?;
        Ok(Some((line, record)))
    }

    fn is_header(&self, record: &StringRecord) -> bool {
        let is_name = |(cell, name)| is_same_name(cell, name);
        record.len() == self.header.len() && record.iter().zip(&self.header).all(is_name)
    }

    /// A row that is cut off, or split in the wrong places, would give wrong amounts or hide other rows.
    fn check_shape(&self, record: &StringRecord) -> Result<(), String> {
        let width = self.header.len();
        let could_be_a_row =
            |cell: &str, separator: u8| cell.matches(char::from(separator)).count() >= width - 1;
        if record
            .iter()
            .any(|cell| cell.contains('\n') && could_be_a_row(cell, self.separator))
        {
            return Err("the row has a quote that is not closed".to_owned());
        }

        let is_remark = record.len() == 1
            && !SEPARATORS
                .iter()
                .any(|other| could_be_a_row(&record[0], *other));
        if record.len() < width && !is_remark {
            return Err(
                "the row has fewer cells than the header. The file may be cut off".to_owned(),
            );
        }
        if record.len() > width {
            let advice = "Put a cell that holds the separator in quotes";
            return Err(format!("the row has more cells than the header. {advice}"));
        }
        Ok(())
    }

    fn wanted_cells(&self, record: &StringRecord) -> Result<Cells, String> {
        let mut cells = Cells::default();
        for &(column, place) in &self.places {
            let cell = record.get(place).unwrap_or_default().trim();
            let earlier = cells.get(column);
            if !earlier.is_empty() && !cell.is_empty() && earlier != cell {
                return Err(format!(
                    "two columns are named {column:?}, and they differ. Remove one"
                ));
            }
            cells.set(column, cell);
        }
        Ok(cells)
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

fn csv_reader<R: Read>(text: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

/// The separator under which `column` is a cell of its own, and the number of rows above that cell's.
fn find_header(top: &[u8], column: &str) -> Result<(u8, usize), Error> {
    let is_column = |cell: &[u8]| str::from_utf8(cell).is_ok_and(|cell| is_same_name(cell, column));
    for separator in SEPARATORS {
        let mut rows = csv_reader(top, separator)
            .into_byte_records()
            .flatten()
            .take(ROWS_ABOVE_HEADER);
        if let Some(rows_above) = rows.position(|row| row.len() > 1 && row.iter().any(is_column)) {
            return Ok((separator, rows_above));
        }
    }
    Err(Error::File(format!(
        "none of its first {ROWS_ABOVE_HEADER} rows is a header with the column {column:?}. It must be CSV in UTF-8"
    )))
}

fn places_of(
    columns: &Columns,
    header: &StringRecord,
) -> Result<Vec<(&'static str, usize)>, Error> {
    let mut places = Vec::new();
    for (place, heading) in header.iter().enumerate() {
        let mut wanted = columns.required.iter().chain(columns.optional);
        places.extend(
            wanted
                .find(|column| is_same_name(heading, column))
                .map(|column| (*column, place)),
        );
    }
    for column in columns.required {
        let is_found = places.iter().any(|(found, _)| found == column);
        if !is_found {
            let problem =
                format!("it has no column {column:?}. Download it again with that column");
            return Err(Error::File(problem));
        }
    }
    Ok(places)
}

#[cfg(test)]
mod tests {
    use super::*;

    const COLUMNS: Columns = Columns {
        required: &["Name", "Amount"],
        optional: &["Note"],
    };

    /// The line and the amount of each row.
    fn read(file: impl Read) -> Result<Vec<(u64, String)>, Error> {
        let mut csv_file = CsvFile::open(file, &COLUMNS)?;
        let mut rows = Vec::new();
        while let Some(row) = csv_file.next_row()? {
            rows.push((row.line, row.cells.get("Amount").to_owned()));
        }
        Ok(rows)
    }

    fn refusal(file: impl Read) -> String {
        read(file).unwrap_err().to_string()
    }

    #[test]
    fn rows_keep_their_lines_under_any_separator_and_line_end() {
        let file = "\u{feff}A title\n\n name ,AMOUNT\n\n\"two\nlines\",1\n,\nName,Amount\nlast, 2";
        for separator in [",", ";", "\t", "|"] {
            for line_end in ["\n", "\r\n", "\r"] {
                let saved = file
                    .replace(',', separator)
                    .replace("two\nlines", "x")
                    .replace('\n', line_end);
                let rows = read(saved.as_bytes()).unwrap();
                assert_eq!(
                    rows,
                    [(5, "1".to_owned()), (8, "2".to_owned())],
                    "{saved:?}"
                );
            }
        }
        assert_eq!(
            read(file.as_bytes()).unwrap(),
            [(5, "1".to_owned()), (9, "2".to_owned())]
        );
    }

    #[test]
    fn a_row_that_is_split_wrongly_is_refused_with_its_line() {
        for (rows, problem) in [
            (&b"a,1"[..], "line 2: the row has fewer cells"),
            (b"a;1;x", "line 2: the row has fewer cells"),
            (b"a,1,234.50,x", "line 2: the row has more cells"),
            (
                b"\"a,1,x\nb,2,x\n",
                "line 2: the row has a quote that is not closed",
            ),
            (b"a,1,x\n\xe9,2,x", "line 3: it is not UTF-8"),
        ] {
            let refusal = refusal(b"Name,Amount,Other\n".chain(rows));
            assert!(refusal.starts_with(problem), "{refusal}");
        }
    }

    #[test]
    fn a_column_may_come_twice_only_with_the_same_cells() {
        let refusal = refusal(&b"Name,Amount,Amount\na,1,1\nb,1,2\n"[..]);
        assert!(refusal.starts_with("line 3: two columns"), "{refusal}");
    }

    #[test]
    fn an_endless_row_is_refused_without_being_read_to_its_end() {
        let in_a_row = refusal(b"Name,Amount\na,\"".chain(io::repeat(b'x')));
        assert!(
            in_a_row.starts_with("line 2: the row is over 256 KiB"),
            "{in_a_row}"
        );
        assert!(refusal(io::repeat(b',')).contains("header"));
    }
}
