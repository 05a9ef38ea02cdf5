//! Reads PayPal's balances as of some second.

use chrono::TimeDelta;

use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::money::Money;
use crate::domain::settlement::facts::{Amounts, ObservedBalance};
use crate::providers::json::Object;
use crate::providers::paypal::fields::signed_money;

pub const BALANCE_FIELDS: &[&str] = &["as_of_time", "balances", "balance"];

/// A balance as of one second holds the rows of that second, and so all before the next.
pub const RESOLUTION: TimeDelta = TimeDelta::seconds(1);

pub fn read(answer: &Object) -> Result<ObservedBalance, Failure> {
    // An older form of the answer has one balance, and no list.
    let balances = match answer.get("balance") {
        only_one if only_one.is_present() => vec![only_one.object()?],
        _ => answer.get("balances").objects()?,
    };

    let mut amounts = Amounts::default();
    for balance in &balances {
        let available = read_available(balance)?;
        amounts.add(available.currency(), available.amount());
    }
    Ok(ObservedBalance {
        at: observed_at(answer)?,
        amounts,
    })
}

pub fn observed_at(answer: &Object) -> Result<Timestamp, Failure> {
    let field = answer.get("as_of_time");
    let as_of = field.time().ok_or_else(|| field.error("is not a time"))?;
    Ok(as_of + RESOLUTION)
}

/// A hold has a row, which moves its money to `reserve`. So the rows add up to what is not withheld.
fn read_available(balance: &Object) -> Result<Money, Failure> {
    let is_split = balance.has("available_balance") || balance.has("withheld_balance");
    let name = if is_split {
        "available_balance"
    } else {
        "total_balance"
    };
    signed_money(balance.get(name))
}
