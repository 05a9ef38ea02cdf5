//! Amounts are whole ISO 4217 minor units, never floats.

mod currency;

use std::fmt;
use std::ops::Neg;

pub use currency::{Currency, MoneyError};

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn money_is_the_same_however_it_was_written() {
        let dollar: Currency = "usd".parse().unwrap();
        let from_units = Money::from_units(12_500_000, 6, dollar).unwrap();
        let from_decimal = Money::from_decimal("-12.5", dollar).unwrap();

        assert_eq!(from_decimal.abs(), from_units);
        assert_eq!(from_decimal, -from_units);
        assert_eq!(from_decimal.amount(), -1250);
        assert_eq!(from_decimal.to_string(), "-$12.50");
    }
}
