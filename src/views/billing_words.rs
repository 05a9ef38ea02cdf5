//! Subscriptions and invoices in plain words: how one stands, and what an event says of it.

use crate::db::browse::invoices::Invoice;
use crate::db::browse::subscriptions::Subscription;
use crate::domain::Timestamp;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::state::{BillingState, InvoiceState, InvoiceStatus};
use crate::domain::billing::state::{SubscriptionItem, SubscriptionState, SubscriptionStatus};
use crate::domain::money::Currency;

/// How many of a subscription's items an event's words name.
const MOST_ITEMS: usize = 3;

/// Like `It is active, and its period ends on 2026-02-01. It is set to be canceled on 2026-02-01.`
pub fn subscription_in_words(subscription: &Subscription) -> String {
    use SubscriptionStatus::*;

    let Ok(status) = subscription.status.parse() else {
        return format!("It is {}.", subscription.status);
    };
    let trial_end = subscription.trial_end.map(day);
    let period_end = subscription.current_period_end.map(day);
    let standing = match (status, trial_end, period_end) {
        (Incomplete, ..) => "It has not begun: its first payment or approval is missing.".into(),
        (Trialing, Some(end), _) => format!("It is in a trial until {end}."),
        (Trialing, None, _) => "It is in a trial.".into(),
        (Active, _, Some(end)) => format!("It is active, and its period ends on {end}."),
        (Active, _, None) => "It is active.".into(),
        (PastDue, ..) => "A payment is overdue, and the provider may still collect it.".into(),
        (Unpaid, ..) => "A payment is overdue, and the provider has stopped trying.".into(),
        (Paused, ..) => "It is paused, and can be resumed.".into(),
        (Canceled, ..) => "It has been canceled.".into(),
        (Expired, ..) => "It has run out, or its first payment never came.".into(),
    };

    match subscription.cancel_at {
        Some(at) if !status.has_ended() => {
            format!("{standing} It is set to be canceled on {}.", day(at))
        }
        _ => standing,
    }
}

/// Like `It is waiting to be paid: $5.00 of $20.00 has come.`
pub fn invoice_in_words(invoice: &Invoice, has_payments: bool) -> String {
    let Ok(status) = invoice.status.parse() else {
        return format!("It is {}.", invoice.status);
    };
    let currency = invoice.currency.as_ref().and_then(|code| code.parse().ok());
    let total = invoice.total.unwrap_or(0);

    match status {
        InvoiceStatus::Draft => "It is a draft, and can still change.".into(),
        InvoiceStatus::Open if invoice.amount_paid > 0 => format!(
            "It is waiting to be paid: {} of {} has come.",
            money(invoice.amount_paid, currency),
            money(total, currency)
        ),
        InvoiceStatus::Open => "It is waiting to be paid.".into(),
        InvoiceStatus::Uncollectible => "It has been written off, but can still be paid.".into(),
        InvoiceStatus::Void => "It has been voided, so nothing is owed.".into(),
        InvoiceStatus::Paid if total < 0 => "It is a credit to the customer.".into(),
        InvoiceStatus::Paid if total == 0 => "It is settled: there was nothing to pay.".into(),
        InvoiceStatus::Paid if has_payments => "It is paid.".into(),
        InvoiceStatus::Paid => "It is paid, and no payment is linked to it. It may have been paid \
                                from a credit balance or outside the provider."
            .into(),
    }
}

/// Like `the invoice is paid, total $20.00`. Any entity but the one with `own_id` is named.
pub fn facts_in_words(facts: &BillingFacts, own_id: Option<&str>) -> String {
    let entity = if own_id == Some(&facts.id) {
        format!("the {}", facts.kind)
    } else {
        format!("{} {}", facts.kind, facts.id)
    };

    let state = facts.snapshot.as_ref().map(|snapshot| &snapshot.state);
    let mut clauses = match state {
        Some(BillingState::Subscription(state)) => subscription_clauses(state),
        Some(BillingState::Invoice(state)) => invoice_clauses(state),
        None => link_clauses(facts),
    };
    if facts.failed_at.is_some() {
        clauses.push("has had a failed payment attempt".into());
    }
    if let Some(unreadable) = &facts.unreadable {
        clauses.push(format!("could not be read ({})", unreadable.cause));
    }
    if facts.needs_lookup {
        clauses.push("has changed in a way that only a look-up can tell".into());
    }

    if clauses.is_empty() {
        return format!("{entity} exists");
    }
    format!("{entity} {}", clauses.join(", "))
}

fn subscription_clauses(state: &SubscriptionState) -> Vec<String> {
    let status = state.status.into_str().replace('_', " ");
    if state.status.has_ended() {
        return vec![format!("is {status}")];
    }

    let period_end = state.current_period_end.or(state.trial_end);
    let mut clauses = vec![match period_end {
        Some(end) if state.status.is_running() => format!("is {status} until {}", day(end)),
        _ => format!("is {status}"),
    }];
    if !state.items.is_empty() {
        clauses.push(format!("for {}", items_in_words(&state.items)));
    }
    if let Some(at) = state.cancel_at {
        clauses.push(format!("to be canceled on {}", day(at)));
    }
    clauses
}

/// Like `2 × price_seat and price_base`.
pub fn items_in_words(items: &[SubscriptionItem]) -> String {
    let mut words: Vec<String> = items.iter().take(MOST_ITEMS).map(item_in_words).collect();
    if items.len() > MOST_ITEMS {
        words.push(format!("{} more", items.len() - MOST_ITEMS));
    }
    words.join(" and ")
}

fn item_in_words(item: &SubscriptionItem) -> String {
    let id = item.price_id.as_ref().or(item.product_id.as_ref());
    let name = id.map_or("an item", String::as_str);
    match item.quantity {
        None | Some(1) => name.to_owned(),
        Some(quantity) => format!("{quantity} × {name}"),
    }
}

fn invoice_clauses(state: &InvoiceState) -> Vec<String> {
    let mut clauses = vec![match state.status {
        InvoiceStatus::Draft => "is a draft".to_owned(),
        status => format!("is {status}"),
    }];
    if let Some(total) = state.total {
        clauses.push(format!("for {}", money(total, state.currency)));
    }
    if state.amount_paid > 0 && Some(state.amount_paid) != state.total {
        let paid = money(state.amount_paid, state.currency);
        clauses.push(format!("of which {paid} has come"));
    }
    clauses
}

/// Only facts without a snapshot are described by their links.
fn link_clauses(facts: &BillingFacts) -> Vec<String> {
    let mut clauses = Vec::new();
    if let Some(reference) = &facts.reference {
        clauses.push(format!("has the reference {}", reference.text));
    }
    if let Some(id) = &facts.subscription_id {
        clauses.push(format!("is for subscription {id}"));
    }
    if let Some(id) = &facts.customer_id {
        clauses.push(format!("belongs to {id}"));
    }
    if !facts.paid_through.is_empty() {
        clauses.push(format!("is linked to {}", facts.paid_through.join(" and ")));
    }
    clauses
}

/// In bare minor units if the currency is not known.
pub fn money(amount: i64, currency: Option<Currency>) -> String {
    match currency {
        Some(currency) => currency.pretty(amount),
        None => amount.to_string(),
    }
}

fn day(at: Timestamp) -> String {
    at.format("%Y-%m-%d").to_string()
}
