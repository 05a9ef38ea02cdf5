//! Why a file cannot be read.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Something is wrong with the file as a whole.
    #[error("{0}")]
    File(String),
    /// Something is wrong with the row that begins on this line.
    #[error("line {line}: {problem}")]
    Row { line: u64, problem: String },
}
