//! Amounts in major units, with a decimal point or comma, and with or without groups of thousands.

use super::options::DecimalMark;
use crate::domain::money::{Currency, Money};

/// Marks that only ever group thousands: blanks of several widths, and apostrophes.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const MINUS_SIGNS: [char; 2] = ['-', '−'];

/// Reads an amount with its sign.
///
/// `1.234,50` and `12,5` have one meaning. `12.345` has two, and is refused unless `mark` is given.
/// That holds also where the currency has no three decimals: a spreadsheet pads and converts
/// without knowing the currency.
pub fn read(cell: &str, currency: Currency, mark: Option<DecimalMark>) -> Result<Money, String> {
    if let Some(digits) = strip_minus(cell) {
        let size = read_digits(digits, currency, mark)?;
        return Ok(-size);
    }
    let digits = cell.strip_prefix('+').unwrap_or(cell);
    read_digits(digits, currency, mark)
}

/// What the cell says under this decimal mark, written like `-1234.50`, if it is well formed so.
pub fn meaning(cell: &str, mark: DecimalMark) -> Option<String> {
    match strip_minus(cell) {
        Some(digits) => plain_number(digits, mark).map(|size| format!("-{size}")),
        None => plain_number(cell.strip_prefix('+').unwrap_or(cell), mark),
    }
}

/// Whether the cell is written as a program writes it: no groups, and a point if the currency has
/// decimals.
pub fn is_plain(cell: &str, currency: Currency) -> bool {
    let digits = cell.strip_prefix('-').unwrap_or(cell);
    match digits.split_once('.') {
        Some((whole, fraction)) => is_digits(whole) && is_digits(fraction),
        None => digits == "0" || (is_digits(digits) && currency.decimals() == 0),
    }
}

/// The digits of a negative amount, which is written `(12.50)`, `-12.50` or `12.50-`.
fn strip_minus(cell: &str) -> Option<&str> {
    let in_brackets = cell
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let digits = in_brackets
        .or(cell.strip_prefix(MINUS_SIGNS))
        .or(cell.strip_suffix(MINUS_SIGNS))?;
    Some(digits.trim())
}

fn read_digits(
    digits: &str,
    currency: Currency,
    mark: Option<DecimalMark>,
) -> Result<Money, String> {
    let number = match mark {
        Some(mark) => plain_number(digits, mark)
            .ok_or_else(|| format!("is not an amount with a decimal {mark}"))?,
        None => only_meaning(digits)?,
    };
    Money::from_decimal(&number, currency).map_err(|problem| problem.to_string())
}

/// Tries both decimal marks, and fails if they give different numbers.
fn only_meaning(digits: &str) -> Result<String, String> {
    let with_point = plain_number(digits, DecimalMark::Point);
    let with_comma = plain_number(digits, DecimalMark::Comma);
    match (with_point, with_comma) {
        (Some(with_point), Some(with_comma)) if with_point != with_comma => Err(format!(
            "has two meanings. Add --decimal-mark point for {with_point}, \
             or --decimal-mark comma for {with_comma}"
        )),
        (Some(number), _) | (_, Some(number)) => Ok(number),
        (None, None) => Err("is not an amount. Write it like 1234.50".to_owned()),
    }
}

/// The number without groups and with a point, if it is well formed under this decimal mark.
fn plain_number(digits: &str, mark: DecimalMark) -> Option<String> {
    let (decimal_mark, group_mark) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let Some((whole, fraction)) = digits.split_once(decimal_mark) else {
        return without_groups(digits, group_mark);
    };

    if !is_digits(fraction) {
        return None;
    }
    if whole.is_empty() {
        return Some(format!("0.{fraction}"));
    }
    let whole_digits = without_groups(whole, group_mark)?;
    Some(format!("{whole_digits}.{fraction}"))
}

/// The digits of a whole number, if it has no groups or proper ones with one mark throughout.
fn without_groups(whole: &str, group_mark: char) -> Option<String> {
    if is_digits(whole) {
        return Some(whole.to_owned());
    }

    let is_mark = |c: &char| *c == group_mark || GROUP_MARKS.contains(c);
    let mark = whole.chars().find(is_mark)?;
    let groups: Vec<&str> = whole.split(mark).collect();
    if !are_proper_groups(&groups) {
        return None;
    }
    Some(groups.concat())
}

/// Accepts `1,234,567`, and `12,34,567` as India writes it.
fn are_proper_groups(groups: &[&str]) -> bool {
    let [first, middle @ .., last] = groups else {
        return false;
    };
    if !groups.iter().all(|group| is_digits(group)) || first.starts_with('0') {
        return false;
    }

    let has_groups_of =
        |size| first.len() <= size && middle.iter().all(|group| group.len() == size);
    last.len() == 3 && (has_groups_of(3) || has_groups_of(2))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amount(cell: &str, code: &str, mark: Option<DecimalMark>) -> Result<i64, String> {
        read(cell, code.parse().unwrap(), mark).map(Money::amount)
    }

    #[test]
    fn a_spelling_with_one_meaning_is_read() {
        for cell in [
            "1234.50",
            "1234,5",
            "1.234,50",
            "1,234.50",
            "1 234,50",
            "1'234.50",
            "+1234.500",
        ] {
            assert_eq!(amount(cell, "EUR", None), Ok(123_450), "{cell}");
        }
        for cell in ["-12.50", "(12.50)", "12,50-", "−12.5"] {
            assert_eq!(amount(cell, "EUR", None), Ok(-1250), "{cell}");
        }
        for cell in ["1234567", "1.234.567", "12,34,567", "1234567.00"] {
            assert_eq!(amount(cell, "JPY", None), Ok(1_234_567), "{cell}");
        }
        assert_eq!(amount("0.500", "KWD", None), Ok(500));
    }

    #[test]
    fn a_spelling_with_two_meanings_needs_the_decimal_mark() {
        for (cell, code) in [
            ("500.000", "JPY"),
            ("1,234", "JPY"),
            ("12.345", "EUR"),
            ("-18.600", "KWD"),
        ] {
            assert!(
                amount(cell, code, None)
                    .unwrap_err()
                    .contains("--decimal-mark"),
                "{cell}"
            );
        }
        assert_eq!(amount("500.000", "JPY", Some(DecimalMark::Point)), Ok(500));
        assert_eq!(
            amount("500.000", "JPY", Some(DecimalMark::Comma)),
            Ok(500_000)
        );
    }

    #[test]
    fn a_malformed_amount_is_refused_under_any_decimal_mark() {
        let cells = [
            "",
            "1,2,3.45",
            "1.2.3",
            "12 34",
            "1 234,567.00",
            "--1",
            "(1",
            "1.5E+7",
            "1.",
            "12.3456",
        ];
        for mark in [None, Some(DecimalMark::Point), Some(DecimalMark::Comma)] {
            for cell in cells {
                assert!(amount(cell, "EUR", mark).is_err(), "{cell}");
            }
        }
        assert!(amount("12,50", "EUR", Some(DecimalMark::Point)).is_err());
    }
}
