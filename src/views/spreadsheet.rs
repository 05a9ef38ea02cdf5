//! Cells that a spreadsheet reads rightly: amounts as numbers, and outside text as text.

use super::escaping::{escaped, is_hidden};
use crate::domain::money::Currency;

/// Without it, Excel does not read a file as UTF-8.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Where some spreadsheet begins a new cell.
const SEPARATORS: [char; 5] = [',', ';', '\t', '\r', '\n'];
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];
/// A longer number is shown with an exponent.
const MOST_DIGITS: usize = 11;

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];
const LONGEST_MONTH: usize = "september".len();
/// The letters of a value that is not text, as in `12-3`, `1e5`, `2026-01-31T09:00` and `9 am`.
const LETTERS_OF_VALUES: [&str; 7] = ["", "e", "t", "am", "pm", "true", "false"];

#[derive(Clone, Copy)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub fn comma_if(is_wanted: bool) -> Self {
        if is_wanted { Self::Comma } else { Self::Point }
    }

    /// What separates the cells of a row.
    pub fn delimiter(self) -> u8 {
        match self {
            Self::Point => b',',
            Self::Comma => b';',
        }
    }

    /// In major units, like `12.50`.
    pub fn write(self, currency: Currency, minor_units: i64) -> String {
        let amount = currency.decimal(minor_units);
        match self {
            Self::Point => amount,
            Self::Comma => amount.replace('.', ","),
        }
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula, or turn into another
/// number or a date.
pub fn as_text(outside_text: &str) -> String {
    let mut text = without_control_characters(outside_text);
    if has_formula_after_separator(&text) {
        text = text.replace(SEPARATORS, " ");
    }

    if text.is_empty() || stays_text(&text) || survives_as_number(&text) {
        return text;
    }
    format!("'{text}")
}

/// A spreadsheet keeps tabs and line ends within their cell, so those stay. A lone return would
/// overwrite a terminal's line.
fn without_control_characters(text: &str) -> String {
    let without_returns = text.replace("\r\n", "\n").replace('\r', " ");
    let is_unsafe = |character| is_hidden(character) && !matches!(character, '\t' | '\n');
    escaped(&without_returns, is_unsafe)
}

/// A spreadsheet that splits at another separator than ours would find that formula.
fn has_formula_after_separator(text: &str) -> bool {
    let mut later_pieces = text.split(SEPARATORS).skip(1);
    later_pieces.any(|piece| {
        let unquoted = piece.trim_start_matches([' ', '"']);
        unquoted.starts_with(FORMULA_STARTS)
    })
}

fn stays_text(text: &str) -> bool {
    // `#1042` is an order, but `#N/A` is an error value.
    if let Some(rest) = text.strip_prefix('#') {
        return rest.starts_with(|c: char| c.is_ascii_digit());
    }
    text.starts_with(char::is_alphanumeric) && !spells_a_value(text)
}

/// Whether its letters, if it has any, could be part of a number, a date, a time or a truth value.
fn spells_a_value(text: &str) -> bool {
    let lowercase = text.to_lowercase();
    let letters: String = lowercase.chars().filter(|c| c.is_alphabetic()).collect();

    let is_month =
        letters.len() <= LONGEST_MONTH && MONTHS.iter().any(|month| letters.starts_with(month));
    is_month || LETTERS_OF_VALUES.contains(&letters.as_str())
}

/// Whether it is a number that a spreadsheet shows just as it is written.
fn survives_as_number(text: &str) -> bool {
    let Ok(number) = text.parse::<u64>() else {
        return false;
    };
    text.len() <= MOST_DIGITS && number.to_string() == text
}
