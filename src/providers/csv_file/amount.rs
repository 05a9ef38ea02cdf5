//! Amounts in major units, with a decimal point or comma and with or without groups of thousands.

use super::DecimalMark;
use crate::domain::money::{Currency, Money};

/// These only ever group thousands: blanks of three widths, and apostrophes.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const MINUS_SIGNS: [char; 2] = ['-', '−'];

/// Minor units, with their sign.
///
/// `1.234,50` and `12,5` have one meaning. `12.345` has two, and is refused unless `mark` is given. That holds
/// also where the currency has no three decimals: a spreadsheet pads and converts without knowing the currency.
pub fn read(cell: &str, currency: Currency, mark: Option<DecimalMark>) -> Result<Money, String> {
    let (is_negative, digits) = split_sign(cell);
    let number = match mark {
        Some(mark) => plain_number(digits, mark)
            .ok_or_else(|| format!("is not an amount with a decimal {mark}"))?,
        None => only_meaning(digits)?,
    };
    let amount = Money::from_decimal(&number, currency).map_err(|problem| problem.to_string())?;
    Ok(if is_negative { -amount } else { amount })
}

/// Whether it is written as a program writes it: no groups, and a point if the currency has decimals.
pub fn is_plain(cell: &str, currency: Currency) -> bool {
    let digits = cell.strip_prefix('-').unwrap_or(cell);
    match digits.split_once('.') {
        Some((whole, fraction)) => is_digits(whole) && is_digits(fraction),
        None => digits == "0" || (is_digits(digits) && currency.decimals() == 0),
    }
}

fn split_sign(cell: &str) -> (bool, &str) {
    let in_brackets = cell
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let negative = in_brackets
        .or(cell.strip_prefix(MINUS_SIGNS))
        .or(cell.strip_suffix(MINUS_SIGNS));
    match negative {
        Some(digits) => (true, digits.trim()),
        None => (false, cell.strip_prefix('+').unwrap_or(cell)),
    }
}

fn only_meaning(digits: &str) -> Result<String, String> {
    let with_point = plain_number(digits, DecimalMark::Point);
    let with_comma = plain_number(digits, DecimalMark::Comma);
    match (with_point, with_comma) {
        (Some(with_point), Some(with_comma)) if with_point != with_comma => Err(format!(
            "has two meanings. Add --decimal-mark point for {with_point}, or --decimal-mark comma for {with_comma}"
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
    match digits.split_once(decimal_mark) {
        None => ungrouped(digits, group_mark),
        Some((_, fraction)) if !is_digits(fraction) => None,
        Some(("", fraction)) => Some(format!("0.{fraction}")),
        Some((whole, fraction)) => Some(format!("{}.{fraction}", ungrouped(whole, group_mark)?)),
    }
}

fn ungrouped(whole: &str, group_mark: char) -> Option<String> {
    let Some(mark) = whole
        .chars()
        .find(|c| *c == group_mark || GROUP_MARKS.contains(c))
    else {
        return is_digits(whole).then(|| whole.to_owned());
    };
    let groups: Vec<&str> = whole.split(mark).collect();
    let [first, middle @ .., last] = groups.as_slice() else {
        return None;
    };
    let has_groups_of =
        |size| first.len() <= size && middle.iter().all(|group| group.len() == size);
    // India writes 12,34,567.
    let is_grouped = last.len() == 3 && (has_groups_of(3) || has_groups_of(2));
    let is_number = groups.iter().all(|group| is_digits(group)) && !first.starts_with('0');
    (is_grouped && is_number).then(|| groups.concat())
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
