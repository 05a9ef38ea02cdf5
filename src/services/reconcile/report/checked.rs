//! A report that has been checked to its end, with each payment's rows brought together.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write};
use std::path::PathBuf;

use tempfile::SpooledTempFile;

use super::sort::{LineSorter, SortedLines};
use crate::providers::api::{Part, Raw};
use crate::providers::endpoint::Endpoint;
use crate::providers::report::{Overview, PaymentRow, ReadReport, StoredRows};
use crate::providers::sheet::{self, ReadOptions};

/// More bytes of rows than this go to temporary files.
const IN_MEMORY: usize = 8 << 20;
/// A payment's rows are one event, which is held in memory whole. This many bytes are some 4,000 rows.
const LARGEST_PAYMENT: usize = 1 << 20;

/// A file, with what the user has said of its spelling.
#[derive(Clone)]
pub struct ReportFile {
    pub path: PathBuf,
    pub options: ReadOptions,
}

pub struct CheckedReport {
    pub overview: Overview,
    options: ReadOptions,
    /// A line of JSON for each payment, in order of sub-account: its [`Key`], and its rows.
    payments: BufReader<SpooledTempFile>,
    position: u64,
}

/// A sub-account, and a payment in it.
type Key = (String, String);

pub struct ReportedPayment {
    pub sub_account: String,
    pub part: Part,
    /// For [`CheckedReport::payment_at`].
    pub position: u64,
}

impl ReportFile {
    /// The error names the file, and the line where there is one.
    pub fn check(&self, endpoint: &Endpoint) -> Result<CheckedReport, String> {
        let Some(read) = endpoint.provider.report_reader() else {
            let provider = endpoint.provider.name();
            return Err(self.refusal(format!(
                "{provider} is not reconciled from a report. Use --since"
            )));
        };
        self.check_with(read).map_err(|error| self.refusal(error))
    }

    pub fn refusal(&self, cause: impl std::fmt::Display) -> String {
        format!("cannot use {}: {cause}", self.path.display())
    }

    fn check_with(&self, read: ReadReport) -> Result<CheckedReport, sheet::Error> {
        let mut sorter = LineSorter::new(IN_MEMORY);
        let mut keep = |row| sorter.push(sortable_line(&row)).map_err(of_temporary_file);
        let overview = read(&mut File::open(&self.path)?, &self.options, &mut keep)?;
        if overview.rows_kept + overview.rows_ignored == 0 {
            return Err(sheet::Error::File(
                "no row of it is about a payment".to_owned(),
            ));
        }

        let payments = group_by_payment(sorter.finish().map_err(of_temporary_file)?)?;
        Ok(CheckedReport {
            overview,
            options: self.options.clone(),
            payments: BufReader::new(payments),
            position: 0,
        })
    }
}

impl CheckedReport {
    pub fn next_payment(&mut self) -> io::Result<Option<ReportedPayment>> {
        let position = self.position;
        let mut line = String::new();
        self.position += self.payments.read_line(&mut line)? as u64;
        if line.is_empty() {
            return Ok(None);
        }

        let ((sub_account, payment), rows): (Key, Vec<Raw>) = serde_json::from_str(&line)?;
        let options = self.options.clone();
        let stored = StoredRows {
            payment,
            options,
            is_untouched: self.overview.is_untouched,
            rows,
        };
        Ok(Some(ReportedPayment {
            sub_account,
            part: stored.into_part(),
            position,
        }))
    }

    pub fn payment_at(&mut self, position: u64) -> io::Result<ReportedPayment> {
        self.position = self.payments.seek(SeekFrom::Start(position))?;
        self.next_payment()?
            .ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}

/// The key and the cells, with a tab between them. JSON holds no tab of its own.
fn sortable_line(
    PaymentRow {
        sub_account,
        payment,
        cells,
    }: &PaymentRow,
) -> String {
    let key = serde_json::to_string(&(sub_account, payment)).expect("text serialises");
    let cells = serde_json::to_string(cells).expect("text serialises");
    [key, cells].join("\t")
}

fn group_by_payment(mut lines: SortedLines) -> Result<SpooledTempFile, sheet::Error> {
    let mut file = BufWriter::new(SpooledTempFile::new(IN_MEMORY));
    let mut group = Group::default();
    while let Some(line) = lines.next_line().map_err(of_temporary_file)? {
        let (key, cells) = line
            .split_once('\t')
            .expect("each line was made with a tab");
        if key != group.key {
            group.write(&mut file)?;
            group = Group {
                key: key.to_owned(),
                ..Group::default()
            };
        }
        group.add(cells)?;
    }
    group.write(&mut file)?;

    let mut file = file
        .into_inner()
        .map_err(|error| of_temporary_file(error.into_error()))?;
    file.rewind()?;
    Ok(file)
}

/// One payment's key and rows, as JSON.
#[derive(Default)]
struct Group {
    key: String,
    rows: Vec<String>,
    bytes: usize,
}

impl Group {
    fn add(&mut self, cells: &str) -> Result<(), sheet::Error> {
        // Overlapping downloads that were joined repeat rows.
        if self.rows.last().is_some_and(|last| last == cells) {
            return Ok(());
        }
        self.bytes += cells.len();
        if self.bytes > LARGEST_PAYMENT {
            let (_, payment): Key = serde_json::from_str(&self.key).map_err(io::Error::from)?;
            let size = LARGEST_PAYMENT >> 20;
            let problem = format!(
                "the rows of payment {payment} are over {size} MiB. Download shorter spans"
            );
            return Err(sheet::Error::File(problem));
        }
        self.rows.push(cells.to_owned());
        Ok(())
    }

    fn write(&self, file: &mut impl Write) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        writeln!(file, "[{},[{}]]", self.key, self.rows.join(",")).map_err(of_temporary_file)
    }
}

fn of_temporary_file(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    let advice = "Set TMPDIR to a folder that can be written, with room for twice the file";
    io::Error::other(format!(
        "its rows cannot be sorted in {}: {error}. {advice}",
        folder.display()
    ))
}
