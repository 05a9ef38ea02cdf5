//! Tables for people and JSON for programs. Outside text never reaches the terminal as control
//! codes.

mod layout;
mod values;

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Result, anyhow, bail};
use serde::Serialize;

use crate::views::Row;
pub use crate::views::escaping::{printable, printable_json, printable_lines};
pub use layout::{fields, sections, table};
pub use values::{money, or_empty, time};

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints the value as JSON, or else as `describe` words it.
    pub fn show<T: Serialize + ?Sized>(
        self,
        value: &T,
        describe: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        if self.json {
            let json = serde_json::to_string_pretty(value)?;
            say(&printable_json(&json))
        } else {
            say(&describe(value))
        }
    }

    /// Prints the rows as JSON, or else as a table.
    pub fn list<R: Row + Serialize>(self, rows: &[R]) -> Result<()> {
        self.show(rows, table)
    }
}

/// Prints a line. Unlike `println!`, it does not panic once the reader has gone.
pub fn say(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}")?;
    Ok(())
}

/// Whether the reader of our output has gone, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

pub fn not_found(noun: &str, id: impl Display) -> anyhow::Error {
    anyhow!("there is no {noun} {id}")
}

/// The one row that an ID names. A provider's ID can stand in several accounts.
pub fn only_match<R: Row>(mut found: Vec<R>, noun: &str, id: &str) -> Result<R> {
    if found.len() > 1 {
        bail!(
            "{id} names several. Choose one with --account or --mode, or by its number, as in row:42:\n{}",
            table(&found)
        );
    }
    found.pop().ok_or_else(|| not_found(noun, id))
}
