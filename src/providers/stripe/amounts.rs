//! Reads Stripe's amounts, which are in ISO 4217 minor units but for three currencies.

use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::providers::json::{Field, Object};

pub fn read_currency(object: &Object) -> Result<Currency, Failure> {
    object.get("currency").currency()
}

/// An amount that cannot be negative, in ISO 4217 minor units.
pub fn read_amount(field: Field, currency: Currency) -> Result<i64, Failure> {
    let money = to_money(field, field.integer()?, currency)?;
    Ok(money.amount())
}

/// [`read_amount`] for a field that may be absent.
pub fn read_optional_amount(field: Field, currency: Currency) -> Result<Option<i64>, Failure> {
    field.optional(|present| read_amount(present, currency))
}

/// An amount that is negative for money that leaves the balance.
pub fn read_signed_money(field: Field, currency: Currency) -> Result<Money, Failure> {
    let units = field.integer()?;
    let magnitude = to_money(field, units.saturating_abs(), currency)?;
    Ok(if units < 0 { -magnitude } else { magnitude })
}

/// Stripe writes 5 ISK as 500, which is 5 minor units. `field` is only named in an error.
fn to_money(field: Field, units: i64, currency: Currency) -> Result<Money, Failure> {
    let decimals = match currency.code() {
        "ISK" | "UGX" => 2,
        "MGA" => 0,
        _ => currency.decimals(),
    };
    Money::from_units(units, decimals, currency).map_err(|problem| field.error(problem))
}
