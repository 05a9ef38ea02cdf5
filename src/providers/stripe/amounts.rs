//! Stripe's units, which are ISO 4217 minor units but for three currencies.

use crate::domain::failure::Failure;
use crate::domain::money::Currency;
use crate::providers::json::{Field, Object};

pub fn currency(object: &Object) -> Result<Currency, Failure> {
    object.get("currency").currency()
}

pub fn amount(field: Field, currency: Currency) -> Result<i64, Failure> {
    minor_units(field, field.integer()?, currency)
}

/// An amount that is negative for money leaving the balance.
pub fn signed_amount(field: Field, currency: Currency) -> Result<i64, Failure> {
    let amount = field.integer()?;
    Ok(amount.signum() * minor_units(field, amount.saturating_abs(), currency)?)
}

fn minor_units(field: Field, amount: i64, currency: Currency) -> Result<i64, Failure> {
    let decimals = match currency.code() {
        "ISK" | "UGX" => 2,
        "MGA" => 0,
        _ => currency.decimals(),
    };
    currency
        .minor_units(amount, decimals)
        .map_err(|problem| field.error(problem))
}
