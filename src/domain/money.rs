//! Amounts are whole ISO 4217 minor units, never floats.

use std::fmt;
use std::ops::Neg;
use std::str::FromStr;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

/// Fifteen digits stay exact in JavaScript and in spreadsheets.
const LARGEST_AMOUNT: i64 = 999_999_999_999_999;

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

/// Whole minor units of one currency. Every constructor checks that they have at most 15 digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Money {
    amount: i64,
    currency: Currency,
}

impl Money {
    pub fn zero(currency: Currency) -> Self {
        Self {
            amount: 0,
            currency,
        }
    }

    /// From whole `units` that a provider counts with `decimals` places. They cannot be negative.
    /// Stripe counts krónur with 2 places and ISO 4217 with none, so its 500 are an amount of 5.
    pub fn from_units(units: i64, decimals: u32, currency: Currency) -> Result<Self, MoneyError> {
        let amount = currency.minor_units(units, decimals)?;
        Ok(Self { amount, currency })
    }

    /// From a decimal in major units, with its sign: `-12.5` of USD is an amount of `-1250`.
    pub fn from_decimal(text: &str, currency: Currency) -> Result<Self, MoneyError> {
        let amount = currency.parse_decimal(text)?;
        Ok(Self { amount, currency })
    }

    /// In minor units.
    pub fn amount(self) -> i64 {
        self.amount
    }

    pub fn currency(self) -> Currency {
        self.currency
    }

    pub fn abs(self) -> Self {
        Self {
            amount: self.amount.abs(),
            ..self
        }
    }
}

impl Neg for Money {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            amount: -self.amount,
            ..self
        }
    }
}

/// For people, as [`Currency::pretty`] writes it.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.currency.pretty(self.amount))
    }
}

/// Codes that providers take and that today's ISO 4217 lacks: the offshore yuan, and those withdrawn. Each
/// has two decimals.
const OTHER_CODES: [&str; 12] = [
    "ANG", "CNH", "EEK", "GHC", "LTL", "LVL", "MRO", "SKK", "STD", "TMM", "VEF", "ZMK",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub struct Currency(Listed);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Listed {
    InIso(iso_currency::Currency),
    /// Its place in [`OTHER_CODES`].
    Other(u8),
}

impl Currency {
    pub fn code(self) -> &'static str {
        match self.0 {
            Listed::InIso(currency) => currency.code(),
            Listed::Other(place) => OTHER_CODES[usize::from(place)],
        }
    }

    pub fn decimals(self) -> u32 {
        match self.0 {
            Listed::InIso(currency) => currency.exponent().map_or(0, u32::from),
            Listed::Other(_) => 2,
        }
    }

    /// Converts an amount that a provider counts with `decimals` places into minor units.
    pub fn minor_units(self, amount: i64, decimals: u32) -> Result<i64, MoneyError> {
        if amount < 0 {
            return Err(MoneyError::Negative);
        }
        let scaled = i128::from(amount) * 10_i128.pow(self.decimals());
        let divisor = 10_i128.pow(decimals);
        if scaled % divisor != 0 {
            return Err(MoneyError::TooPrecise(self));
        }
        i64::try_from(scaled / divisor)
            .ok()
            .filter(|n| *n <= LARGEST_AMOUNT)
            .ok_or(MoneyError::TooLarge)
    }

    /// Reads major units exactly, with their sign: `-12.5` of USD is `-1250`.
    pub fn parse_decimal(self, text: &str) -> Result<i64, MoneyError> {
        let exact = Decimal::from_str_exact(text).or_else(|_| Decimal::from_scientific(text));
        let number = exact
            .ok()
            .filter(|_| !text.contains('_'))
            .ok_or(MoneyError::NotDecimal)?
            .normalize();
        let digits = i64::try_from(number.mantissa().abs()).map_err(|_| MoneyError::TooLarge)?;
        Ok(self.minor_units(digits, number.scale())?
            * if number.is_sign_negative() { -1 } else { 1 })
    }

    /// Minor units as a plain decimal in major units: `-1250` of USD is `-12.50`.
    pub fn decimal(self, minor_units: i64) -> String {
        let places = self.decimals() as usize;
        let sign = if minor_units < 0 { "-" } else { "" };
        let digits = format!("{:0width$}", minor_units.unsigned_abs(), width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        if places == 0 {
            format!("{sign}{whole}")
        } else {
            format!("{sign}{whole}.{fraction}")
        }
    }
}

impl Currency {
    /// For people: `$12.50`, `₩15,000`, or `KWD 18.600` where a sign would be ambiguous.
    pub fn pretty(self, minor_units: i64) -> String {
        let decimal = self.decimal(minor_units);
        let (sign, digits) = decimal.split_at(usize::from(minor_units < 0));
        let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
        let groups: Vec<_> = whole
            .as_bytes()
            .rchunks(3)
            .rev()
            .map(String::from_utf8_lossy)
            .collect();
        let unit = match (self.0, self.code()) {
            (Listed::InIso(currency), "USD" | "EUR" | "GBP" | "JPY" | "KRW" | "INR") => {
                currency.symbol().symbol
            }
            (_, code) => format!("{code}\u{a0}"),
        };
        format!("{sign}{unit}{}{fraction}", groups.join(","))
    }
}

impl FromStr for Currency {
    type Err = MoneyError;

    fn from_str(code: &str) -> Result<Self, MoneyError> {
        let code = code.to_ascii_uppercase();
        if let Some(currency) = iso_currency::Currency::from_code(&code) {
            return Ok(Self(Listed::InIso(currency)));
        }
        let other = (0..).zip(OTHER_CODES).find(|(_, other)| *other == code);
        other
            .map(|(place, _)| Self(Listed::Other(place)))
            .ok_or(MoneyError::UnknownCurrency)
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
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.code().cmp(other.code())
    }
}

impl PartialOrd for Currency {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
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
