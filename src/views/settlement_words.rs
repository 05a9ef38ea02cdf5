//! What an event says of settlement, in words.

use std::collections::BTreeSet;

use super::{Cell, links};
use crate::db::browse::Scope;
use crate::db::browse::events::Event;
use crate::domain::facts::Facts;
use crate::domain::settlement::facts::{ObservedBalance, PAGE_PREFIX, SettlementFacts};
use crate::domain::settlement::payout::Payout;
use crate::domain::words::count;

/// A page of the API can name hundreds.
const MOST_PAYOUTS_LINKED: usize = 20;

/// Whether the event's facts are lines, payouts or a balance.
pub fn is_about_settlement(event: &Event) -> bool {
    let facts = event.evidence.as_ref();
    facts.is_some_and(|facts| facts.get("settlement").is_some())
}

/// The payout that a webhook is filed under.
pub fn own_payout(event: &Event) -> Option<Cell> {
    let id = event.payment_id.as_deref()?;
    let is_of_payout = is_about_settlement(event) && !id.starts_with(PAGE_PREFIX);
    is_of_payout.then(|| links::named_payout(id, &account_of(event)))
}

/// The payouts that a page of the API, or a part of a report, tells of.
pub fn payouts_on_page(event: &Event) -> Option<Cell> {
    if !event.payment_id.as_ref()?.starts_with(PAGE_PREFIX) {
        return None;
    }
    let facts = Facts::from_json(&event.evidence.as_ref()?.to_string()).ok()?;
    let facts = facts.of_settlement()?;

    let listed = facts.payouts.iter().map(|payout| &payout.payout_id);
    let named_by_lines = facts.lines.iter().flat_map(|line| &line.payout_id);
    let ids: BTreeSet<&String> = listed.chain(named_by_lines).collect();

    let scope = account_of(event);
    let first_ids = ids.iter().take(MOST_PAYOUTS_LINKED);
    let mut cells: Vec<Cell> = first_ids.map(|id| links::payout(id, &scope)).collect();
    if ids.len() > MOST_PAYOUTS_LINKED {
        cells.push("and more".into());
    }
    Some(Cell::Joined(cells))
}

fn account_of(event: &Event) -> Scope {
    Scope::of(&event.provider, &event.account, &event.mode)
}

/// Like `a payout of $94.12 is paid, to arrive on 2026-01-12`, or `100 lines; 2 payouts`.
pub fn facts_in_words(facts: &SettlementFacts) -> String {
    let mut parts = Vec::new();
    if !facts.lines.is_empty() {
        parts.push(count(facts.lines.len() as u64, "line"));
    }
    match facts.payouts.as_slice() {
        [] => {}
        [only] => parts.push(payout_in_words(only)),
        several => parts.push(count(several.len() as u64, "payout")),
    }
    parts.extend(facts.balance.as_ref().map(balance_in_words));
    if !facts.unreadable.is_empty() {
        parts.push(format!("{} that cannot be read", facts.unreadable.len()));
    }

    if parts.is_empty() {
        return "no lines or payouts".to_owned();
    }
    parts.join("; ")
}

fn payout_in_words(payout: &Payout) -> String {
    let amount = payout.currency.pretty(payout.amount);
    let standing = format!("a payout of {amount} is {}", payout.status);
    if payout.status.is_undone() {
        return standing;
    }
    format!("{standing}, to arrive on {}", payout.arrival_date)
}

fn balance_in_words(balance: &ObservedBalance) -> String {
    let held = &balance.amounts;
    let amounts: Vec<String> = held
        .currencies()
        .map(|currency| currency.pretty(held.of(currency)))
        .collect();
    if amounts.is_empty() {
        return "the provider holds nothing".to_owned();
    }
    format!("the provider holds {}", amounts.join(" and "))
}
