//! The one sentence that answers "Was this paid?", for an order or for payments.

use super::billing_words::money;
use crate::db::browse::events::Event;
use crate::db::browse::orders::Order;
use crate::db::browse::payments::Payment;
use crate::domain::money::Currency;
use crate::domain::order::state::OrderStatus;
use crate::domain::payment::state::{Amounts, PaymentStatus};
use crate::domain::words;

/// Like `Paid: the order is for $25.00, and $25.00 was captured.`
pub fn of_order(order: &Order) -> String {
    let currency = order.currency.parse().ok();
    let amounts = Amounts {
        captured: order.captured,
        refunded: order.refunded,
        disputed: order.disputed,
    };

    let verdict = match order.status.parse() {
        Ok(OrderStatus::Open) => "Not paid",
        Ok(OrderStatus::Underpaid) => "Not paid in full",
        Ok(OrderStatus::Paid) if amounts.held() < order.amount => "Paid, and partly returned",
        Ok(OrderStatus::Paid) => "Paid",
        Ok(OrderStatus::Overpaid) => "Paid too much",
        Ok(OrderStatus::Refunded) => "No longer paid",
        Err(_) => &order.status,
    };
    let expected = money(order.amount, currency);
    let moved = match amounts.captured {
        0 => "no money has come that counts for it".to_owned(),
        _ => what_moved(amounts, currency),
    };
    let facts = format!("the order is for {expected}, and {moved}");
    sentence(verdict, &facts, &order.mode)
}

/// Like `Not paid: the attempt to pay $25.00 failed.`
pub fn of_payment(payment: &Payment) -> String {
    if payment.captured == 0 {
        return of_uncaptured(payment);
    }

    let currency = currency_of(payment);
    let amounts = amounts_of(payment);
    let moved = what_moved(amounts, currency);
    match payment.amount {
        Some(asked) if asked > amounts.captured && amounts.held() > 0 => {
            let facts = format!("{} was asked, and {moved}", money(asked, currency));
            sentence("Paid in part", &facts, &payment.mode)
        }
        _ => sentence(verdict_on(amounts), &moved, &payment.mode),
    }
}

/// For the payments of an order that the app has not registered. Nothing says what it expects, so
/// this only adds them up. `None` if they are of several orders, modes or currencies.
pub fn of_attempts(payments: &[Payment]) -> Option<String> {
    let first = payments.first()?;
    let is_of_same_order =
        |payment: &Payment| payment.reference == first.reference && payment.mode == first.mode;
    if first.reference.is_none() || !payments.iter().all(is_of_same_order) {
        return None;
    }

    let attempts = payments.len();
    let paid: Vec<&Payment> = payments.iter().filter(|one| one.captured > 0).collect();
    let Some(first_paid) = paid.first() else {
        let facts = format!("none of its {attempts} payments has captured any money");
        return Some(sentence("Not paid", &facts, &first.mode));
    };
    if paid.iter().any(|one| one.currency != first_paid.currency) {
        return None;
    }

    let mut total = Amounts::default();
    for payment in &paid {
        total.captured = total.captured.saturating_add(payment.captured);
        total.refunded = total.refunded.saturating_add(payment.refunded);
        total.disputed = total.disputed.saturating_add(payment.disputed);
    }
    let moved = what_moved(total, currency_of(first_paid));
    let facts = format!("in {} of its {attempts} payments, {moved}", paid.len());
    Some(sentence(verdict_on(total), &facts, &first.mode))
}

/// A warning for beside the answer, which counts only the events that are applied.
pub fn caveat(events: &[Event]) -> Option<String> {
    let is_settled = |event: &&Event| matches!(event.status.as_str(), "succeeded" | "discarded");
    let unapplied = events.iter().filter(|event| !is_settled(event)).count();
    if unapplied == 0 {
        return None;
    }
    let events = words::count(unapplied as u64, "event");
    Some(format!(
        "This may be out of date: it leaves out {events} not yet applied. See below."
    ))
}

fn of_uncaptured(payment: &Payment) -> String {
    let asked = match payment.amount {
        Some(amount) => money(amount, currency_of(payment)),
        None => "an unknown amount".to_owned(),
    };
    let (verdict, facts) = match payment.status.parse() {
        Ok(PaymentStatus::Pending) => (
            "Not paid yet",
            format!("{asked} is asked, and nothing is captured"),
        ),
        Ok(PaymentStatus::Authorized) => (
            "Not paid yet",
            format!("{asked} is authorized, and nothing is captured"),
        ),
        Ok(PaymentStatus::Failed) => ("Not paid", format!("the attempt to pay {asked} failed")),
        Ok(PaymentStatus::Canceled) => ("Not paid", format!("the payment of {asked} was canceled")),
        _ => ("No money has moved", format!("{asked} was asked")),
    };
    sentence(verdict, &facts, &payment.mode)
}

/// For money that was captured.
fn verdict_on(amounts: Amounts) -> &'static str {
    match amounts.held() {
        0 => "No longer paid",
        held if held < amounts.captured => "Paid, and partly returned",
        _ => "Paid",
    }
}

/// Like `$25.00 was captured and $5.00 refunded, which leaves $20.00`.
fn what_moved(amounts: Amounts, currency: Option<Currency>) -> String {
    let mut words = format!("{} was captured", money(amounts.captured, currency));
    if amounts.refunded > 0 {
        words += &format!(" and {} refunded", money(amounts.refunded, currency));
    }
    if amounts.disputed > 0 {
        let disputed = money(amounts.disputed, currency);
        words += &format!(" and {disputed} taken by disputes");
    }
    match amounts.held() {
        0 => words + ", which leaves nothing",
        held if held < amounts.captured => words + ", which leaves " + &money(held, currency),
        _ => words,
    }
}

/// Nobody should ship for test money, so the verdict itself says so.
fn sentence(verdict: &str, facts: &str, mode: &str) -> String {
    match mode {
        "live" => format!("{verdict}: {facts}."),
        _ => format!("{verdict} (test mode): {facts}."),
    }
}

fn amounts_of(payment: &Payment) -> Amounts {
    Amounts {
        captured: payment.captured,
        refunded: payment.refunded,
        disputed: payment.disputed,
    }
}

fn currency_of(payment: &Payment) -> Option<Currency> {
    payment.currency.as_deref()?.parse().ok()
}
