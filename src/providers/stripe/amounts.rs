//! Stripe's units, which are ISO 4217 minor units but for three currencies.

use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::providers::json::{Field, Object};

pub fn currency(object: &Object) -> Result<Currency, Failure> {
    object.get("currency").currency()
}

pub fn amount(field: Field, currency: Currency) -> Result<i64, Failure> {
    Ok(money(field, field.integer()?, currency)?.amount())
}

/// An amount that is negative for money leaving the balance.
pub fn signed_amount(field: Field, currency: Currency) -> Result<i64, Failure> {
    Ok(signed_money(field, currency)?.amount())
}

pub fn signed_money(field: Field, currency: Currency) -> Result<Money, Failure> {
    let amount = field.integer()?;
    let size = money(field, amount.saturating_abs(), currency)?;
    Ok(if amount < 0 { -size } else { size })
}

fn money(field: Field, amount: i64, currency: Currency) -> Result<Money, Failure> {
    let decimals = match currency.code() {
        "ISK" | "UGX" => 2,
        "MGA" => 0,
        _ => currency.decimals(),
    };
    Money::from_units(amount, decimals, currency).map_err(|problem| field.error(problem))
}
