//! Brings each payment's rows together, in a report that need not fit into memory.
//!
//! Each row becomes a line that begins with its payment's key. Once those lines are sorted, a
//! payment's rows are neighbours, and are joined into one line of a temporary file.

use std::io::{self, BufWriter, Seek, Write};

use tempfile::SpooledTempFile;

use super::sort::LineSorter;
use crate::providers::csv_file;
use crate::providers::report::PaymentRow;

const MIB: usize = 1 << 20;
/// More bytes of rows than this go to temporary files.
const MOST_BYTES_IN_MEMORY: usize = 8 * MIB;
/// A payment's rows are one event, which is held in memory whole. This is some 4,000 rows.
const MOST_BYTES_A_PAYMENT: usize = MIB;

/// A sub-account, and the ID of a payment in it.
pub type GroupKey = (String, String);

/// Takes a report's rows in any order.
pub struct RowGrouper {
    sorter: LineSorter,
}

impl RowGrouper {
    pub fn new() -> Self {
        Self {
            sorter: LineSorter::new(MOST_BYTES_IN_MEMORY),
        }
    }

    pub fn add(&mut self, row: &PaymentRow) -> io::Result<()> {
        let key =
            serde_json::to_string(&(&row.sub_account, &row.payment)).expect("text serialises");
        let cells = serde_json::to_string(&row.cells).expect("text serialises");
        // JSON holds no tab of its own.
        let line = [key, cells].join("\t");
        self.sorter.push(line).map_err(temporary_file_error)
    }

    /// A file with a line of JSON for each payment, in order of sub-account: `[key, [rows]]`.
    pub fn finish(self) -> Result<SpooledTempFile, csv_file::Error> {
        let mut lines = self.sorter.finish().map_err(temporary_file_error)?;
        let mut writer = BufWriter::new(SpooledTempFile::new(MOST_BYTES_IN_MEMORY));

        let mut payment = PaymentRows::default();
        while let Some(line) = lines.next_line().map_err(temporary_file_error)? {
            let (key, cells) = line
                .split_once('\t')
                .expect("each line was made with a tab");
            if key != payment.key {
                payment.write_to(&mut writer)?;
                payment = PaymentRows::with_key(key);
            }
            payment.add(cells)?;
        }
        payment.write_to(&mut writer)?;

        let mut file = writer
            .into_inner()
            .map_err(|error| temporary_file_error(error.into_error()))?;
        file.rewind()?;
        Ok(file)
    }
}

/// One payment's key and rows, as JSON.
#[derive(Default)]
struct PaymentRows {
    key: String,
    rows: Vec<String>,
    bytes: usize,
}

impl PaymentRows {
    fn with_key(key: &str) -> Self {
        Self {
            key: key.to_owned(),
            ..Self::default()
        }
    }

    fn add(&mut self, cells: &str) -> Result<(), csv_file::Error> {
        // Overlapping downloads that were joined repeat rows, which the sort has made neighbours.
        if self.rows.last().is_some_and(|last| last == cells) {
            return Ok(());
        }

        self.bytes += cells.len();
        if self.bytes > MOST_BYTES_A_PAYMENT {
            let (_, payment): GroupKey =
                serde_json::from_str(&self.key).map_err(io::Error::from)?;
            let limit = MOST_BYTES_A_PAYMENT / MIB;
            return Err(csv_file::Error::File(format!(
                "the rows of payment {payment} are over {limit} MiB. Download shorter spans"
            )));
        }

        self.rows.push(cells.to_owned());
        Ok(())
    }

    fn write_to(&self, file: &mut impl Write) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        writeln!(file, "[{},[{}]]", self.key, self.rows.join(",")).map_err(temporary_file_error)
    }
}

fn temporary_file_error(error: io::Error) -> io::Error {
    io::Error::other(format!(
        "its rows cannot be sorted in {}: {error}. Set TMPDIR to a folder that can be written, \
         with room for twice the file",
        std::env::temp_dir().display()
    ))
}
