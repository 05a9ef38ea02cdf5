//! Compares stored payments, and their transfers, with what their events give.

use std::collections::{BTreeMap, BTreeSet};

use super::ledger::{change_by, shortfalls};
use super::replay::{Replay, replay};
use crate::db::audit::TransferTotal;
use crate::db::payments::Payments;
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::account::PaymentKey;
use crate::domain::payment::Payment;
use crate::domain::payment::doubt::doubts;
use crate::domain::payment::item::Items;
use crate::domain::payment::state::PaymentState;
use crate::services::subjects::differences::field_differences;
use crate::services::subjects::{CheckedEntities, Problem};
use crate::services::translation::RereadEvent;

pub async fn ids_meant_by(tx: &mut Tx, id: &str) -> db::Result<Vec<String>> {
    let stored = db::payments::read_with_all_items(tx, &[id.to_owned()]).await?;
    let mut ids: Vec<String> = stored
        .into_values()
        .filter_map(|payment| payment.alias_of)
        .collect();
    ids.push(id.to_owned());
    Ok(ids)
}

/// Returns the stored payments that it has checked.
pub async fn check(
    tx: &mut Tx,
    ids: &[String],
    events: &[RereadEvent],
    checked: &mut CheckedEntities,
) -> db::Result<Payments> {
    let totals = db::audit::transfer_totals(tx, ids).await?;
    let mut stored = db::payments::read_with_all_items(tx, &with_aliases(ids, events)).await?;

    // A payment is checked if any table knows it, so that a row missing from another is noticed.
    let mut events_by_payment: BTreeMap<PaymentKey, Vec<&RereadEvent>> = BTreeMap::new();
    let on_page: BTreeSet<&String> = ids.iter().collect();
    for key in stored.keys().chain(totals.keys()) {
        if on_page.contains(&key.id) {
            events_by_payment.entry(key.clone()).or_default();
        }
    }
    for event in events {
        let key = event.filed_under().expect("it was selected by its payment");
        events_by_payment.entry(key).or_default().push(event);
    }

    for (key, events) in &events_by_payment {
        if payment_in(&stored, key).is_some() {
            checked.counts.payments += 1;
        }
        let totals = totals.get(key).map(Vec::as_slice).unwrap_or_default();
        let problems = check_payment(key, events, &stored, totals);
        checked.problems.extend(problems);
    }

    stored.retain(|key, _| on_page.contains(&key.id));
    Ok(stored)
}

fn with_aliases(ids: &[String], events: &[RereadEvent]) -> Vec<String> {
    let mut names: BTreeSet<&str> = ids.iter().map(String::as_str).collect();
    for facts in events.iter().filter_map(RereadEvent::payment_facts) {
        names.extend(facts.names());
    }
    names.into_iter().map(str::to_owned).collect()
}

/// The payment with this key, unless that is only an alias.
fn payment_in<'a>(payments: &'a Payments, key: &PaymentKey) -> Option<&'a Payment> {
    payments.get(key).filter(|payment| !payment.is_alias())
}

fn check_payment(
    key: &PaymentKey,
    events: &[&RereadEvent],
    stored: &Payments,
    totals: &[TransferTotal],
) -> Vec<Problem> {
    let mendable = |text| Problem::mendable(key.clone(), text);
    let unmendable = |text| Problem {
        is_mendable: false,
        ..mendable(text)
    };

    if let Some(event) = events.iter().find(|event| event.changes_account()) {
        let account = &event.account.name;
        return vec![mendable(format!("it belongs in the account {account}"))];
    }

    let replay = replay(events.iter().copied(), Timestamp::UNIX_EPOCH);
    let derived = payment_in(&replay.batch.payments, key);

    let mut differences = misfiled_events(key, &replay, stored);
    differences.extend(difference(payment_in(stored, key), derived));
    differences.extend(ledger_differences(totals, derived));

    let mut problems: Vec<Problem> = differences.into_iter().map(mendable).collect();
    problems.extend(totals.iter().filter_map(flaw_of_transfers).map(unmendable));
    problems
}

/// Describes the events that are filed under the payment, and do not lead to it.
fn misfiled_events(key: &PaymentKey, replay: &Replay, stored: &Payments) -> Vec<String> {
    let mut problems = Vec::new();
    for (id, failure) in &replay.refused {
        problems.push(format!("event {id} cannot be applied: {failure}"));
    }

    for (name, derived) in &replay.batch.payments {
        if name == key {
            continue;
        }
        if !derived.is_alias() {
            problems.push(format!("some of its events belong to {}", name.id));
        } else if !stored.get(name).is_some_and(Payment::is_alias) {
            problems.push(format!("its other name {} does not lead to it", name.id));
        }
    }
    problems
}

fn difference(stored: Option<&Payment>, derived: Option<&Payment>) -> Option<String> {
    let (stored, derived) = match (stored, derived) {
        (None, None) => return None,
        (None, Some(_)) => return Some("its events give a payment that is not stored".into()),
        (Some(_), None) => return Some("no event proves it".into()),
        (Some(stored), Some(derived)) => (stored, derived),
    };

    if stored.state != derived.state {
        return Some(field_differences(&stored.state, &derived.state));
    }
    if !has_same_facts(stored, derived) {
        return Some("its merged facts are not those that its events give".into());
    }
    None
}

/// Who said what is left out. The reference is compared as part of the state, and the doubts show
/// where sources disagree.
fn has_same_facts(stored: &Payment, derived: &Payment) -> bool {
    let stored_facts = &stored.record.facts;
    let derived_facts = &derived.record.facts;

    stored_facts.without_sources() == derived_facts.without_sources()
        && doubts(stored_facts) == doubts(derived_facts)
        && items_without_sources(stored) == items_without_sources(derived)
}

fn items_without_sources(payment: &Payment) -> Items {
    payment
        .items
        .iter()
        .map(|(key, item)| (key.clone(), item.without_sources()))
        .collect()
}

fn ledger_differences(totals: &[TransferTotal], derived: Option<&Payment>) -> Vec<String> {
    let no_money = PaymentState::default();
    let state = derived.map_or(&no_money, |payment| &payment.state);

    let mut problems = Vec::new();
    for shortfall in shortfalls(totals, state) {
        let currency = shortfall.currency;
        let movement = shortfall.movement;
        let amount = currency.decimal(shortfall.change.abs());
        let side = if shortfall.change > 0 { "less" } else { "more" };
        problems.push(format!(
            "the ledger holds {amount} {currency} {side} in {movement}s than its events give"
        ));
    }
    problems
}

/// The ledger cannot be changed, so no rebuild mends these.
fn flaw_of_transfers(total: &TransferTotal) -> Option<String> {
    let flaw = if change_by(total).is_none() {
        "has the wrong accounts or currency"
    } else if !total.has_evidence {
        "leads to no event of its account"
    } else {
        return None;
    };
    Some(format!("a transfer of the kind {} {flaw}", total.kind))
}
