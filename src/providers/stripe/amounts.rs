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

/// An invoice's total. A proration can leave a fraction that the currency does not have, and Stripe
/// charges the nearest whole unit: a total of 1234567 is 12,346 UGX.
pub fn read_rounded_total(field: Field, currency: Currency) -> Result<i64, Failure> {
    let units = field.integer()?;
    let extra_decimals = stripes_decimals(currency).saturating_sub(currency.decimals());
    let step = 10_i64.pow(extra_decimals);
    let rounded = units.saturating_abs().saturating_add(step / 2) / step * step;
    Ok(to_money(field, rounded, currency)?.amount() * units.signum())
}

/// `field` is only named in an error.
fn to_money(field: Field, units: i64, currency: Currency) -> Result<Money, Failure> {
    let decimals = stripes_decimals(currency);
    Money::from_units(units, decimals, currency).map_err(|problem| field.error(problem))
}

/// Stripe writes 5 ISK as 500, which is 5 minor units.
fn stripes_decimals(currency: Currency) -> u32 {
    match currency.code() {
        "ISK" | "UGX" => 2,
        "MGA" => 0,
        _ => currency.decimals(),
    }
}
