//! Amounts in the formats that do not fix the decimal mark: CSV and OFX.

use strum::VariantArray;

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
    let marks = match &mark {
        Some(mark) => std::slice::from_ref(mark),
        None => DecimalMark::VARIANTS,
    };
    let meanings: Vec<String> = marks
        .iter()
        .filter_map(|mark| amount::meaning(number, *mark))
        .collect();

    match meanings.as_slice() {
        [] => Err(why_unreadable(number, mark)),
        [with_point, with_comma] if with_point != with_comma => Err(format!(
            "has two meanings. Set {key} to \"point\" for {with_point}, \
             or to \"comma\" for {with_comma}"
        )),
        [only, ..] => Money::from_decimal(only, currency).map_err(|problem| problem.to_string()),
    }
}

fn why_unreadable(number: &str, mark: Option<DecimalMark>) -> String {
    let has_exponent =
        number.contains(['e', 'E']) && number.replace(',', ".").parse::<f64>().is_ok();
    if has_exponent {
        return "has an exponent, so a spreadsheet may have dropped digits. \
                Import the file as the bank gave it"
            .to_owned();
    }
    match mark {
        Some(mark) => format!("is not an amount with a decimal {mark}"),
        None => "is not an amount".to_owned(),
    }
}
