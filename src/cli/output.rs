//! Tables for people and JSON for programs. Outside text never reaches the terminal as control codes.

use std::io::{self, Write};

use anyhow::{Result, anyhow, bail};
use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};
use serde::Serialize;

use crate::domain::Timestamp;
use crate::domain::money::Currency;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

/// A kind of row that can be listed.
pub trait Tabular: Serialize {
    /// A heading that starts with `>` is that of a right-aligned column.
    const HEADINGS: &[&str];
    const NONE: &str;

    fn cells(&self) -> Vec<String>;
}

impl Output {
    /// Prints the value as JSON, or else what `text` makes of it.
    pub fn show<T: Serialize + ?Sized>(
        self,
        value: &T,
        text: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        say(&if self.json {
            printable_json(&serde_json::to_string_pretty(value)?)
        } else {
            text(value)
        })
    }

    pub fn list<T: Tabular>(self, rows: &[T]) -> Result<()> {
        self.show(rows, table)
    }

    /// Lists one page, and says how to get the next.
    pub fn page<T: Tabular>(self, rows: &[T], limit: i64, id: impl Fn(&T) -> i64) -> Result<()> {
        self.list(rows)?;
        if let Some(last) = rows
            .last()
            .filter(|_| rows.len() as i64 == limit && !self.json)
        {
            eprintln!(
                "\nThere may be more. For the next page, add --before {}",
                id(last)
            );
        }
        Ok(())
    }
}

pub fn say(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

pub fn table<T: Tabular>(rows: &[T]) -> String {
    if rows.is_empty() {
        return T::NONE.to_owned();
    }
    let mut table = grid(rows.iter().map(Tabular::cells));
    table.set_header(
        T::HEADINGS
            .iter()
            .map(|heading| heading.trim_start_matches('>')),
    );
    for (column, heading) in table.column_iter_mut().zip(T::HEADINGS) {
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Names and values, one pair a line. Empty values are left out.
pub fn fields(pairs: &[(&str, String)]) -> String {
    let filled = pairs.iter().filter(|(_, value)| !value.is_empty());
    grid(filled.map(|(name, value)| vec![(*name).to_owned(), value.clone()])).trim_fmt()
}

fn grid(rows: impl Iterator<Item = Vec<String>>) -> Table {
    let mut table = Table::new();
    table
        .load_style(NOTHING)
        .add_rows(rows.map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
    table
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 2)));
    table
}

/// Whether it is a control character, or reorders text.
pub fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn printable(text: &str) -> String {
    escaped(text, is_hidden)
}

/// Writes the characters that `is_unsafe` picks as escapes, such as `\u{1b}`.
pub fn escaped(text: &str, is_unsafe: impl Fn(char) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// The same value, with escapes for the hidden characters that JSON allows in a string.
pub fn printable_json(json: &str) -> String {
    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        if c > '~' && is_hidden(c) {
            out += &format!("\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out
}

pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

pub fn time(at: Timestamp) -> String {
    at.format("%Y-%m-%d %H:%M:%SZ").to_string()
}

pub fn maybe(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

/// In major units with the currency's code, like `12.50 USD`.
pub fn money(amount: i64, currency: Option<&str>) -> String {
    match currency.and_then(|code| code.parse::<Currency>().ok()) {
        Some(currency) => format!("{} {currency}", currency.decimal(amount)),
        None => amount.to_string(),
    }
}

pub fn account(provider: &str, account: &str, mode: &str) -> String {
    format!("{provider}:{account}:{mode}")
}

pub fn not_found(noun: &str, id: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("there is no {noun} {id}")
}

/// The one row that an ID names. A provider's ID can stand in several accounts.
pub fn the_one<T: Tabular>(mut found: Vec<T>, noun: &str, id: &str) -> Result<T> {
    if found.len() > 1 {
        bail!(
            "{id} names several. Choose one with --account or --mode, or by its number:\n{}",
            table(&found)
        );
    }
    found.pop().ok_or_else(|| not_found(noun, id))
}
