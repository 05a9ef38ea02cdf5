//! Why a bank's file is refused. The text goes on from the file's name and a colon.

use std::fmt::Display;
use std::io;

use crate::providers::csv_file;

/// A refusal quotes no more characters of the file than this.
const LONGEST_QUOTE: usize = 60;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It names the line, the cause, and the key that settles it if there is one. A key is written
    /// like `bank_accounts.NAME.csv.date_order`, with the word `NAME`.
    #[error("{0}")]
    Unreadable(String),
    /// The file does not add up, or is cut off. `accept_unbalanced` lets it pass.
    #[error("{0}. Download the file again, or import it as it is with --accept-unbalanced")]
    Unbalanced(String),
    #[error("the reading was stopped")]
    Stopped,
}

impl Error {
    pub(super) fn at(line: u64, problem: impl Display) -> Self {
        Self::Unreadable(format!("line {line}: {problem}"))
    }

    /// `problem` goes on from the value, as in `the amount "1x" is not a decimal number`.
    pub(super) fn in_value(line: u64, name: &str, value: &str, problem: impl Display) -> Self {
        Self::at(line, format!("{name} {} {problem}", quoted(value)))
    }

    pub(super) fn too_large(what: &str, most_bytes: u64) -> Self {
        let mebibytes = most_bytes >> 20;
        Self::Unreadable(format!(
            "{what} is over {mebibytes} MiB. Download a shorter period"
        ))
    }
}

impl From<csv_file::Error> for Error {
    fn from(error: csv_file::Error) -> Self {
        match error {
            csv_file::Error::Io(error) => Self::Io(error),
            other => Self::Unreadable(other.to_string()),
        }
    }
}

/// Text from the file, shortened and with its control characters escaped.
pub fn quoted(text: &str) -> String {
    let start: String = text.chars().take(LONGEST_QUOTE).collect();
    format!("{start:?}")
}
