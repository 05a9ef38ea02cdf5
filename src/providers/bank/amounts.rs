//! Amounts in the formats that do not fix the decimal mark: CSV and OFX.

use strum::VariantArray;

use super::text::is_digits;
use crate::domain::money::{Currency, Money};
use crate::providers::csv_file::{DecimalMark, amount};

/// What a file's amounts show of its decimal mark. `12,50` shows a comma, and `1,234` nothing.
#[derive(Default)]
pub struct MarkSurvey {
    shows_point: bool,
    shows_comma: bool,
}

impl MarkSurvey {
    pub fn observe(&mut self, number: &str) {
        let fits_point = amount::meaning(number, DecimalMark::Point).is_some();
        let fits_comma = amount::meaning(number, DecimalMark::Comma).is_some();
        self.shows_point |= fits_point && !fits_comma;
        self.shows_comma |= fits_comma && !fits_point;
    }

    /// A file that shows both marks settles nothing.
    pub fn settled(&self) -> Option<DecimalMark> {
        match (self.shows_point, self.shows_comma) {
            (true, false) => Some(DecimalMark::Point),
            (false, true) => Some(DecimalMark::Comma),
            _ => None,
        }
    }
}

/// Reads an amount with its sign. `key` is the one that sets `mark`. An error goes on from the
/// amount.
pub fn read(
    number: &str,
    currency: Currency,
    mark: Option<DecimalMark>,
    key: &str,
) -> Result<Money, String> {
    if let Some(decimals) = decimals_under_exponent(number) {
        return read_with_exponent(number, decimals, currency);
    }

    let marks = match &mark {
        Some(mark) => std::slice::from_ref(mark),
        None => DecimalMark::VARIANTS,
    };
    let meanings: Vec<String> = marks
        .iter()
        .filter_map(|mark| amount::meaning(number, *mark))
        .collect();

    match meanings.as_slice() {
        [] => Err(why_unreadable(mark)),
        [with_point, with_comma] if with_point != with_comma => Err(format!(
            "has two meanings. Set {key} to \"point\" for {with_point}, \
             or to \"comma\" for {with_comma}"
        )),
        [only, ..] => Money::from_decimal(only, currency).map_err(|problem| problem.to_string()),
    }
}

/// How many decimals a number with an exponent spells out: 2 for `9.41207E+03`, and -2 for `1.2E+03`.
fn decimals_under_exponent(number: &str) -> Option<i64> {
    let (mantissa, exponent) = number.split_once(['e', 'E'])?;
    let exponent: i8 = exponent.parse().ok()?;
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once(['.', ',']).unwrap_or((unsigned, ""));

    let is_number = whole.len() == 1 && is_digits(&format!("{whole}{fraction}"));
    is_number.then(|| fraction.len() as i64 - i64::from(exponent))
}

/// A spreadsheet rounds what it writes so. It is read only if it has every digit of the minor unit.
fn read_with_exponent(number: &str, decimals: i64, currency: Currency) -> Result<Money, String> {
    if decimals < i64::from(currency.decimals()) {
        let problem = "has an exponent, so a spreadsheet may have dropped digits. \
                       Import the file as the bank gave it";
        return Err(problem.to_owned());
    }
    Money::from_decimal(&number.replace(',', "."), currency).map_err(|problem| problem.to_string())
}

fn why_unreadable(mark: Option<DecimalMark>) -> String {
    match mark {
        Some(mark) => format!("is not an amount with a decimal {mark}"),
        None => "is not an amount".to_owned(),
    }
}
