//! Objects that are no payment's, and may still move the merchant's money.

use super::amounts::{currency, signed_money};
use super::catalog::CASH_BALANCE_TYPES;
use crate::domain::failure::Failure;
use crate::domain::money::Money;
use crate::domain::payment::question::Unbooked;
use crate::providers::Meaning;
use crate::providers::catalog::Handling;
use crate::providers::json::Object;

pub fn cash_balance(transaction: &Object) -> Result<Meaning, Failure> {
    let kind = transaction.get("type").id()?;
    let cause = match CASH_BALANCE_TYPES.get(&kind) {
        Some(Handling::Book(()) | Handling::Ignore(_)) => return Ok(Meaning::NoPayment),
        Some(Handling::Mismatch(cause)) => cause.to_owned(),
        None => format!("a customer's cash balance has a transaction of the unknown type {kind}"),
    };
    let id = transaction.get("id").id()?;
    Ok(Meaning::Unbooked(Unbooked {
        id,
        money: money(transaction, "net_amount"),
        cause,
    }))
}

/// Stripe adds event types all the time. Only one that shows an amount is worth an operator's look.
pub fn of_unknown_type(event_id: String, event_type: &str, object: &Object) -> Meaning {
    if !object.get("amount").is_present() {
        return Meaning::NoPayment;
    }
    Meaning::Unbooked(Unbooked {
        id: object.get("id").id().unwrap_or(event_id),
        money: money(object, "amount"),
        cause: format!("an event of the unknown type {event_type} shows an amount"),
    })
}

fn money(object: &Object, amount: &str) -> Option<Money> {
    let currency = currency(object).ok()?;
    let money = signed_money(object.get(amount), currency).ok()?;
    Some(money.abs())
}
