//! Gives the wanted cells of each row below the header, and refuses a row that is out of shape.

use std::io::{Cursor, Read};

use csv::StringRecord;

use super::cells::Cells;
use super::error::Error;
use super::header::{Columns, FoundColumn, SEPARATORS, find_header, is_same_name};
use super::line_feeds::LineFeeds;
use super::records::{LARGEST_ROW, Record, Records};

/// A row below the header.
pub struct Row {
    /// The line on which it begins, counted from 1.
    pub line: u64,
    pub cells: Cells,
}

/// A file that is being read, one row at a time.
pub struct CsvFile<'a> {
    records: Records<'a>,
    separator: u8,
    header: StringRecord,
    columns: Vec<FoundColumn>,
}

impl<'a> CsvFile<'a> {
    /// Reads up to the end of the header.
    pub fn open(file: impl Read + 'a, columns: &Columns) -> Result<Self, Error> {
        // With a last line feed, every row ends in one.
        let mut text = LineFeeds::new(file).chain(&b"\n"[..]);
        let mut top = Vec::new();
        text.by_ref().take(LARGEST_ROW).read_to_end(&mut top)?;
        let position = find_header(&top, columns.required[0])?;

        // The top is read a second time, now that the separator is known.
        let whole_text = Box::new(Cursor::new(top).chain(text));
        let mut records = Records::new(whole_text, position.separator);
        for _ in 0..position.rows_above {
            records.next_record()?;
        }
        let header = match records.next_record()? {
            Some(record) => record.cells,
            None => StringRecord::new(),
        };

        Ok(Self {
            records,
            separator: position.separator,
            columns: columns.find_in(&header)?,
            header,
        })
    }

    pub fn separator(&self) -> u8 {
        self.separator
    }

    /// Passes over empty rows, and the header where joined files repeat it.
    pub fn next_row(&mut self) -> Result<Option<Row>, Error> {
        while let Some(Record { line, cells }) = self.records.next_record()? {
            let is_empty = cells.iter().all(|cell| cell.trim().is_empty());
            if is_empty || self.repeats_header(&cells) {
                continue;
            }

            let on_this_line = |problem| Error::Row { line, problem };
            self.check_shape(&cells).map_err(on_this_line)?;
            let wanted = self.wanted_cells(&cells).map_err(on_this_line)?;
            return Ok(Some(Row {
                line,
                cells: wanted,
            }));
        }
        Ok(None)
    }

    fn repeats_header(&self, record: &StringRecord) -> bool {
        if record.len() != self.header.len() {
            return false;
        }
        let mut pairs = record.iter().zip(&self.header);
        pairs.all(|(cell, heading)| is_same_name(cell, heading))
    }

    /// A row that is cut off, or split in the wrong places, would give wrong amounts or hide other
    /// rows.
    fn check_shape(&self, record: &StringRecord) -> Result<(), String> {
        let hides_a_row =
            |cell: &str| cell.contains('\n') && self.fills_a_row(cell, self.separator);
        if record.iter().any(hides_a_row) {
            return Err("the row has a quote that is not closed".to_owned());
        }

        let width = self.header.len();
        if record.len() < width && !self.is_remark(record) {
            let problem = "the row has fewer cells than the header. The file may be cut off";
            return Err(problem.to_owned());
        }
        if record.len() > width {
            let problem = "the row has more cells than the header. \
                           Put a cell that holds the separator in quotes";
            return Err(problem.to_owned());
        }
        Ok(())
    }

    /// A remark is one cell, unless that is a whole row with another separator.
    fn is_remark(&self, record: &StringRecord) -> bool {
        if record.len() != 1 {
            return false;
        }
        let is_a_row = |separator| self.fills_a_row(&record[0], separator);
        !SEPARATORS.into_iter().any(is_a_row)
    }

    /// Whether `text`, split at `separator`, would have a cell for every column.
    fn fills_a_row(&self, text: &str, separator: u8) -> bool {
        text.split(char::from(separator)).count() >= self.header.len()
    }

    fn wanted_cells(&self, record: &StringRecord) -> Result<Cells, String> {
        let mut cells = Cells::default();
        for column in &self.columns {
            let cell = record.get(column.index).unwrap_or_default().trim();
            let earlier = cells.get(column.name);
            if !earlier.is_empty() && !cell.is_empty() && earlier != cell {
                return Err(format!(
                    "two columns are named {:?}, and they differ. Remove one",
                    column.name
                ));
            }
            cells.set(column.name, cell);
        }
        Ok(cells)
    }
}

#[cfg(test)]
mod tests {
    use std::io;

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
