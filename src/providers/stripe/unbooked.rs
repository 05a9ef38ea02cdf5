//! Opens mismatches for objects that belong to no payment, and may still move the merchant's money.

use super::amounts::{read_currency, read_signed_money};
use super::catalog::CASH_BALANCE_TYPES;
use crate::domain::failure::Failure;
use crate::domain::money::Money;
use crate::domain::payment::question::Unbooked;
use crate::providers::Meaning;
use crate::providers::catalog::Handling;
use crate::providers::json::Object;

/// What a transaction in a customer's cash balance means.
pub fn of_cash_balance(transaction: &Object) -> Result<Meaning, Failure> {
    let kind = transaction.get("type").id()?;
    let cause = match CASH_BALANCE_TYPES.get(&kind) {
        Some(Handling::Book(()) | Handling::Ignore(_)) => return Ok(Meaning::NoPayment),
        Some(Handling::Mismatch(cause)) => cause.to_owned(),
        None => format!("a customer's cash balance has a transaction of the unknown type {kind}"),
    };

    let id = transaction.get("id").id()?;
    Ok(Meaning::Unbooked(Unbooked {
        id,
        money: absolute_money(transaction, "net_amount"),
        cause,
    }))
}

/// Stripe adds event types all the time. Only one that shows an amount needs an operator.
pub fn of_unknown_type(event_id: String, event_type: &str, object: &Object) -> Meaning {
    if !object.get("amount").is_present() {
        return Meaning::NoPayment;
    }
    Meaning::Unbooked(Unbooked {
        id: object.get("id").id().unwrap_or(event_id),
        money: absolute_money(object, "amount"),
        cause: format!("an event of the unknown type {event_type} shows an amount"),
    })
}

/// The amount without its sign, if it can be read.
fn absolute_money(object: &Object, amount_field: &str) -> Option<Money> {
    let currency = read_currency(object).ok()?;
    let money = read_signed_money(object.get(amount_field), currency).ok()?;
    Some(money.abs())
}
