//! A report that has been checked to its end, and can be read one payment at a time.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use tempfile::SpooledTempFile;

use super::grouping::{GroupKey, RowGrouper};
use crate::providers::api::{PartialAnswers, RawJson};
use crate::providers::csv_file::{self, ReadOptions};
use crate::providers::endpoint::Endpoint;
use crate::providers::report::{ReportReader, ReportSummary, StoredRows};

/// A file, with what the user has said of its spelling.
#[derive(Clone)]
pub struct ReportFile {
    pub path: PathBuf,
    pub options: ReadOptions,
}

pub struct CheckedReport {
    pub summary: ReportSummary,
    options: ReadOptions,
    /// The file that [`RowGrouper::finish`] has made, with a line for each payment.
    payments: BufReader<SpooledTempFile>,
    /// The byte of that file at which the next payment begins.
    position: u64,
}

/// One payment with all its rows.
pub struct ReportedPayment {
    pub sub_account: String,
    pub part: PartialAnswers,
    /// Where [`CheckedReport::payment_at`] finds it again.
    pub position: u64,
}

impl ReportFile {
    /// Reads the whole file. The error names the file, and the line where there is one.
    pub fn check(&self, endpoint: &Endpoint) -> Result<CheckedReport, String> {
        let Some(read) = endpoint.provider.report_reader() else {
            let provider = endpoint.provider.name();
            let cause = format!("{provider} is not reconciled from a report. Use --since");
            return Err(self.refusal(cause));
        };
        self.check_with(read).map_err(|error| self.refusal(error))
    }

    /// The message that says why this file cannot be used.
    pub fn refusal(&self, cause: impl Display) -> String {
        format!("cannot use {}: {cause}", self.path.display())
    }

    fn check_with(&self, read: ReportReader) -> Result<CheckedReport, csv_file::Error> {
        let mut file = File::open(&self.path)?;
        let mut grouper = RowGrouper::new();
        let summary = read(&mut file, &self.options, &mut |row| grouper.add(&row))?;
        if summary.rows_kept + summary.rows_ignored == 0 {
            let cause = "no row of it is about a payment";
            return Err(csv_file::Error::File(cause.to_owned()));
        }

        Ok(CheckedReport {
            summary,
            options: self.options.clone(),
            payments: BufReader::new(grouper.finish()?),
            position: 0,
        })
    }
}

impl CheckedReport {
    /// Gives the payments in order of sub-account, and then `None`.
    pub fn next_payment(&mut self) -> io::Result<Option<ReportedPayment>> {
        let position = self.position;
        let mut line = String::new();
        let bytes_read = self.payments.read_line(&mut line)?;
        if bytes_read == 0 {
            return Ok(None);
        }
        self.position += bytes_read as u64;

        let (key, rows): (GroupKey, Vec<RawJson>) = serde_json::from_str(&line)?;
        let (sub_account, payment) = key;
        let stored = StoredRows {
            payment,
            options: self.options.clone(),
            is_untouched: self.summary.is_untouched,
            rows,
        };
        Ok(Some(ReportedPayment {
            sub_account,
            part: stored.into_partial_answers(),
            position,
        }))
    }

    /// Reads again a payment that [`Self::next_payment`] has given.
    pub fn payment_at(&mut self, position: u64) -> io::Result<ReportedPayment> {
        self.position = self.payments.seek(SeekFrom::Start(position))?;
        let payment = self.next_payment()?;
        payment.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}
