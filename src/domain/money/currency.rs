//! Currencies, and the conversion of their amounts to and from minor units.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

/// Fifteen digits stay exact in JavaScript and in spreadsheets.
const LARGEST_AMOUNT: i64 = 999_999_999_999_999;

/// Codes that providers take and that today's ISO 4217 lacks: the offshore yuan, and those that
/// were withdrawn.
const OTHER_CODES: [&str; 12] = [
    "ANG", "CNH", "EEK", "GHC", "LTL", "LVL", "MRO", "SKK", "STD", "TMM", "VEF", "ZMK",
];
const DECIMALS_OF_OTHER_CODES: u32 = 2;

/// The currencies that are shown by their symbol. Any other symbol would be ambiguous.
const SHOWN_BY_SYMBOL: [&str; 6] = ["USD", "EUR", "GBP", "JPY", "KRW", "INR"];

/// What is wrong with an amount or a currency. The text goes on from the name of its field.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MoneyError {
    #[error("is not an ISO 4217 currency")]
    UnknownCurrency,
    #[error("is not a decimal number")]
    NotDecimal,
    #[error("is negative")]
    Negative,
    #[error("has more than 15 digits")]
    TooLarge,
    #[error("has more decimals than {0} allows")]
    TooPrecise(Currency),
}

/// A known currency. It is stored as its code, and sorts by that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub struct Currency(Listed);

/// The list that a currency is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Listed {
    InIso(iso_currency::Currency),
    /// Its index in [`OTHER_CODES`].
    Other(u8),
}

impl Currency {
    /// Three letters in upper case.
    pub fn code(self) -> &'static str {
        match self.0 {
            Listed::InIso(currency) => currency.code(),
            Listed::Other(index) => OTHER_CODES[usize::from(index)],
        }
    }

    /// The number of decimal places of its minor unit: 2 for USD, 0 for JPY.
    pub fn decimals(self) -> u32 {
        match self.0 {
            Listed::InIso(currency) => currency.exponent().map_or(0, u32::from),
            Listed::Other(_) => DECIMALS_OF_OTHER_CODES,
        }
    }

    /// ISO 4217 also has codes for metals, for tests and for "no currency". They have no minor unit.
    pub fn is_money(self) -> bool {
        match self.0 {
            Listed::InIso(currency) => currency.exponent().is_some(),
            Listed::Other(_) => true,
        }
    }

    /// Converts an amount that a provider counts with `decimals` places into minor units. Nothing
    /// is rounded.
    pub fn minor_units(self, amount: i64, decimals: u32) -> Result<i64, MoneyError> {
        if amount < 0 {
            return Err(MoneyError::Negative);
        }

        // 19,990,000 millionths of a dollar are 19,990,000 * 10^2 / 10^6 = 1999 cents.
        let scaled = i128::from(amount) * 10_i128.pow(self.decimals());
        let divisor = 10_i128.pow(decimals);
        if scaled % divisor != 0 {
            return Err(MoneyError::TooPrecise(self));
        }

        match i64::try_from(scaled / divisor) {
            Ok(minor_units) if minor_units <= LARGEST_AMOUNT => Ok(minor_units),
            _ => Err(MoneyError::TooLarge),
        }
    }

    /// Reads major units exactly, with their sign: `-12.5` of USD is `-1250`.
    pub fn parse_decimal(self, text: &str) -> Result<i64, MoneyError> {
        // `Decimal` would take `1_000` for a thousand.
        if text.contains('_') {
            return Err(MoneyError::NotDecimal);
        }
        let number = Decimal::from_str_exact(text)
            .or_else(|_| Decimal::from_scientific(text))
            .map_err(|_| MoneyError::NotDecimal)?
            .normalize();

        // 12.5 is the digits 125 with one decimal place.
        let digits = i64::try_from(number.mantissa().abs()).map_err(|_| MoneyError::TooLarge)?;
        let size = self.minor_units(digits, number.scale())?;
        Ok(if number.is_sign_negative() {
            -size
        } else {
            size
        })
    }

    /// Minor units as a plain decimal in major units: `-1250` of USD is `-12.50`.
    pub fn decimal(self, minor_units: i64) -> String {
        let places = self.decimals() as usize;
        // Padded so that a digit stands before the point: 5 cents are 005, and so 0.05.
        let digits = format!("{:0width$}", minor_units.unsigned_abs(), width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);

        let sign = if minor_units < 0 { "-" } else { "" };
        let point = if places == 0 { "" } else { "." };
        format!("{sign}{whole}{point}{fraction}")
    }

    /// For people: `$12.50`, `₩15,000`, or `KWD 18.600` where a symbol would be ambiguous.
    pub fn pretty(self, minor_units: i64) -> String {
        let decimal = self.decimal(minor_units);
        let digits = decimal.trim_start_matches('-');
        let point_at = digits.find('.').unwrap_or(digits.len());
        let (whole, point_and_fraction) = digits.split_at(point_at);

        let sign = if minor_units < 0 { "-" } else { "" };
        let unit = self.unit();
        let grouped = group_thousands(whole);
        format!("{sign}{unit}{grouped}{point_and_fraction}")
    }

    /// What stands before the digits: the symbol, or the code and a blank that does not break.
    fn unit(self) -> String {
        if let Listed::InIso(currency) = self.0
            && SHOWN_BY_SYMBOL.contains(&self.code())
        {
            return currency.symbol().symbol;
        }
        format!("{}\u{a0}", self.code())
    }
}

fn group_thousands(digits: &str) -> String {
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// Reads a code in either case.
impl FromStr for Currency {
    type Err = MoneyError;

    fn from_str(text: &str) -> Result<Self, MoneyError> {
        let code = text.to_ascii_uppercase();
        if let Some(currency) = iso_currency::Currency::from_code(&code) {
            return Ok(Self(Listed::InIso(currency)));
        }
        match OTHER_CODES.iter().position(|other| *other == code) {
            Some(index) => Ok(Self(Listed::Other(index as u8))),
            None => Err(MoneyError::UnknownCurrency),
        }
    }
}

impl TryFrom<String> for Currency {
    type Error = MoneyError;

    fn try_from(code: String) -> Result<Self, MoneyError> {
        code.parse()
    }
}

impl From<Currency> for &str {
    fn from(currency: Currency) -> Self {
        currency.code()
    }
}

impl Ord for Currency {
    fn cmp(&self, other: &Self) -> Ordering {
        self.code().cmp(other.code())
    }
}

impl PartialOrd for Currency {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn currency(code: &str) -> Currency {
        code.parse().unwrap()
    }

    #[test]
    fn provider_units_become_exact_minor_units() {
        assert_eq!(currency("isk").minor_units(500, 2), Ok(5));
        assert_eq!(currency("mga").minor_units(5, 0), Ok(500));
        assert_eq!(
            currency("isk").minor_units(550, 2),
            Err(MoneyError::TooPrecise(currency("ISK")))
        );
        assert_eq!(
            currency("usd").minor_units(-1, 2),
            Err(MoneyError::Negative)
        );
        assert_eq!(
            currency("mga").minor_units(i64::MAX, 0),
            Err(MoneyError::TooLarge)
        );
    }

    #[test]
    fn major_units_are_read_exactly() {
        for (code, text, minor) in [
            ("usd", "2258.45", 225_845),
            ("usd", "-0.15", -15),
            ("krw", "5000.0", 5000),
            ("huf", "10", 1000),
            ("krw", "1.5E7", 15_000_000),
        ] {
            assert_eq!(currency(code).parse_decimal(text), Ok(minor), "{text}");
        }
        assert_eq!(
            currency("usd").parse_decimal("0.105"),
            Err(MoneyError::TooPrecise(currency("USD")))
        );
        assert_eq!(
            currency("usd").parse_decimal("1,50"),
            Err(MoneyError::NotDecimal)
        );
    }

    #[test]
    fn decimals_follow_the_currency() {
        assert_eq!(currency("usd").decimal(-5), "-0.05");
        assert_eq!(currency("jpy").decimal(80), "80");
        assert_eq!(
            [
                currency("krw").pretty(15_000),
                currency("usd").pretty(-123_450)
            ],
            ["₩15,000", "-$1,234.50"]
        );
        assert_eq!(currency("kwd").decimal(18_600), "18.600");
    }
}
