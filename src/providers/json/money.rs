//! Reads a field as a currency or an amount.

use super::object::Field;
use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};

impl Field<'_, '_> {
    /// A currency's code, in either case.
    pub fn currency(self) -> Result<Currency, Failure> {
        self.text()?.parse().map_err(|problem| self.error(problem))
    }

    /// A whole number of minor units, which may be written as text.
    pub fn money(self, currency: Currency) -> Result<Money, Failure> {
        self.money_with_decimals(currency, currency.decimals())
    }

    /// The amount of [`Self::money`], for sums within one currency.
    pub fn minor_units(self, currency: Currency) -> Result<i64, Failure> {
        Ok(self.money(currency)?.amount())
    }

    /// Like [`Self::minor_units`], for an amount that may be negative.
    pub fn signed_minor_units(self, currency: Currency) -> Result<i64, Failure> {
        let Ok(units) = self.scalar()?.parse::<i64>() else {
            return Err(self.error("is not a whole number"));
        };
        let magnitude = Money::from_units(units.saturating_abs(), currency.decimals(), currency);
        let magnitude = magnitude.map_err(|problem| self.error(problem))?;
        Ok(magnitude.amount() * units.signum())
    }

    /// A whole number, where the provider counts the currency with other `decimals` than ISO 4217.
    pub fn money_with_decimals(self, currency: Currency, decimals: u32) -> Result<Money, Failure> {
        let written = self.scalar()?;
        let Ok(units) = written.parse() else {
            return Err(self.error("is not a whole number"));
        };
        Money::from_units(units, decimals, currency).map_err(|problem| self.error(problem))
    }

    /// A decimal in major units, which may be negative.
    pub fn signed_decimal_money(self, currency: Currency) -> Result<Money, Failure> {
        Money::from_decimal(&self.scalar()?, currency).map_err(|problem| self.error(problem))
    }

    /// A decimal in major units, which must not be negative.
    pub fn decimal_money(self, currency: Currency) -> Result<Money, Failure> {
        let money = self.signed_decimal_money(currency)?;
        if money.amount() < 0 {
            return Err(self.error("is negative"));
        }
        Ok(money)
    }
}
