//! Files in each format, and what they must give.

mod archive;
mod bai2;
mod camt;
mod conformance;
mod csv;
mod csv_joins;
mod csv_layout;
mod every_format;
mod mt940;
mod ofx;
mod pages;
mod period;
pub mod samples;

use std::io::Cursor;
use std::ops::ControlFlow;

use super::{Entry, Error, Options, Summary};

/// All that a file gave.
#[derive(Debug)]
pub struct Outcome {
    pub entries: Vec<Entry>,
    pub summary: Summary,
}

impl Outcome {
    pub fn amounts(&self) -> Vec<i64> {
        let entries = self.entries.iter();
        entries.map(|entry| entry.amount.amount()).collect()
    }

    fn days(&self) -> Vec<String> {
        let entries = self.entries.iter();
        entries.map(|entry| entry.booked_on.to_string()).collect()
    }

    fn references(&self) -> Vec<&str> {
        let entries = self.entries.iter();
        entries.map(|entry| entry.reference.as_str()).collect()
    }

    /// The opening and the closing balance of the first statement.
    fn balances(&self) -> (Option<i64>, Option<i64>) {
        let statement = &self.summary.statements[0];
        (statement.opening, statement.closing)
    }
}

pub fn try_read(file: impl AsRef<[u8]>, options: &Options) -> Result<Outcome, Error> {
    let mut entries = Vec::new();
    let summary = super::read(Cursor::new(file), options, |entry| {
        entries.push(entry);
        ControlFlow::Continue(())
    })?;
    Ok(Outcome { entries, summary })
}

#[track_caller]
fn read(file: impl AsRef<[u8]>) -> Outcome {
    try_read(file, &Options::default()).unwrap()
}

#[track_caller]
fn read_unbalanced(file: impl AsRef<[u8]>) -> Outcome {
    let options = Options {
        accept_unbalanced: true,
        ..Options::default()
    };
    try_read(file, &options).unwrap()
}

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, cause: &str) {
    assert_refused_with(file, &Options::default(), cause);
}

#[track_caller]
fn assert_refused_with(file: impl AsRef<[u8]>, options: &Options, cause: &str) {
    let refusal = try_read(file, options).unwrap_err().to_string();
    assert!(refusal.contains(cause), "{refusal}");
}

/// The file with its first `old` replaced. It fails if there is none.
#[track_caller]
fn changed(file: &str, old: &str, new: &str) -> String {
    assert!(file.contains(old), "{old}");
    file.replacen(old, new, 1)
}
