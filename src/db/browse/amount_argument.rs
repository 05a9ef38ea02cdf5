//! An amount as somebody copies it from a bank statement, to search by.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::money::Currency;

const EXPECTED: &str = "write an amount without its currency, such as 9412.07 or 9,412.07";
const DIGITS_IN_A_GROUP: usize = 3;

/// Major units, such as `9412.07`, `9,412.07` or `9.412,07`. Its sign is ignored.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline)]
pub struct AmountArgument {
    /// Digits, with the points and commas between them.
    text: String,
}

impl AmountArgument {
    /// What it is in this currency, if that has so many decimal places.
    ///
    /// Three digits after the last mark are thousands, unless the currency has three places. So
    /// `9,412` is 9,412.00 dollars, and 9.412 dinars.
    pub fn minor_units(&self, currency: Currency) -> Option<i64> {
        let without_marks = |text: &str| text.replace(['.', ','], "");
        let has_three_places = currency.decimals() as usize == DIGITS_IN_A_GROUP;

        let decimal = match self.text.rsplit_once(['.', ',']) {
            Some((whole, last)) if last.len() != DIGITS_IN_A_GROUP || has_three_places => {
                format!("{}.{last}", without_marks(whole))
            }
            _ => without_marks(&self.text),
        };
        currency.parse_decimal(&decimal).ok()
    }
}

impl FromStr for AmountArgument {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let is_only_layout = |letter: char| letter.is_whitespace() || "'’".contains(letter);
        let compact = typed.replace(is_only_layout, "");
        let text = compact.trim_start_matches(['+', '-', '−', '$', '€', '£', '¥', '₩', '₹']);

        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        if !text.split(['.', ',']).all(is_digits) {
            return Err(EXPECTED);
        }
        let text = text.to_owned();
        Ok(Self { text })
    }
}

impl TryFrom<String> for AmountArgument {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<AmountArgument> for String {
    fn from(argument: AmountArgument) -> Self {
        argument.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(typed: &str, code: &str) -> Option<i64> {
        let amount: AmountArgument = typed.parse().unwrap();
        amount.minor_units(code.parse().unwrap())
    }

    #[test]
    fn an_amount_is_the_same_however_a_bank_writes_it() {
        for typed in [
            "9412.07",
            "$9,412.07",
            "9.412,07",
            " 9 412,07 ",
            "-9'412.07",
        ] {
            assert_eq!(read(typed, "USD"), Some(941_207), "{typed}");
        }
        assert_eq!(read("9,412", "USD"), Some(941_200));
        assert_eq!(read("9,412", "KRW"), Some(9412));
        assert_eq!(read("9.412", "KWD"), Some(9412));
        assert_eq!(read("94.12", "KRW"), None);
    }

    #[test]
    fn what_is_no_amount_is_refused() {
        for typed in ["", "po_1", "9..4", "1e3", "9412.07 USD"] {
            assert!(typed.parse::<AmountArgument>().is_err(), "{typed}");
        }
    }
}
