//! Compares stored subscriptions and invoices with what their events give.

use std::collections::{BTreeSet, HashSet};

use super::history::{derive, filings_of, further_events, mentions_by_invoice};
use crate::config::Config;
use crate::db::billing::mentions::{self, Mention};
use crate::db::billing::{BillingRow, also_filed};
use crate::db::{self, Tx};
use crate::domain::account::EntityKey;
use crate::domain::billing::merged_facts::MergedBilling;
use crate::domain::billing::state::BillingKind;
use crate::services::subjects::differences::field_differences;
use crate::services::subjects::{CheckedEntities, Problem};
use crate::services::translation::RereadEvent;

/// `events` are those whose outcomes name these IDs.
pub async fn check(
    tx: &mut Tx,
    config: &Config,
    ids: &[String],
    events: &[RereadEvent],
    checked: &mut CheckedEntities,
) -> db::Result<()> {
    let further = further_events(tx, config, ids, events).await?;
    let on_page: HashSet<&String> = ids.iter().collect();
    let mut derived = derive(events.iter().chain(&further));
    derived.retain(|key, _| on_page.contains(&key.name.id));

    let needed_mentions: Vec<Mention> = derived
        .iter()
        .flat_map(|(key, facts)| mentions_by_invoice(key, facts.paid_through.iter()))
        .collect();
    check_mentions(tx, needed_mentions, checked).await?;

    for row in db::billing::read(tx, ids).await? {
        let key = row.key();
        let facts = derived.remove(&key).unwrap_or_default();
        if facts.state().is_some() {
            match key.kind {
                BillingKind::Subscription => checked.counts.subscriptions += 1,
                BillingKind::Invoice => checked.counts.invoices += 1,
            }
        }
        if let Some(text) = difference(row, key.kind, &facts) {
            checked.problems.push(Problem::mendable(key.name, text));
        }
    }
    for key in derived.into_keys() {
        let text = format!("its {} is not stored", key.kind);
        checked.problems.push(Problem::mendable(key.name, text));
    }

    checked.problems.extend(misfiled_events(tx, events).await?);
    Ok(())
}

fn difference(mut row: BillingRow, kind: BillingKind, derived: &MergedBilling) -> Option<String> {
    match (row.take_shown(), derived.state()) {
        (None, Some(_)) => return Some(format!("its {kind} is not shown")),
        (Some(_), None) => return Some(format!("no event proves this {kind}")),
        (Some(shown), Some(state)) if shown != state => {
            return Some(field_differences(&shown.fields(), &state.fields()));
        }
        _ => {}
    }

    let overdue_at = row.overdue_at;
    let has_same_facts = row
        .into_entity()
        .is_ok_and(|stored| stored.record.facts == *derived);
    if !has_same_facts || overdue_at != derived.overdue_at() {
        return Some("its merged facts are not those that its events give".into());
    }
    None
}

/// Each of these mentions that is not stored is a problem of the invoice or payment that makes it.
pub async fn check_mentions(
    tx: &mut Tx,
    needed: Vec<Mention>,
    checked: &mut CheckedEntities,
) -> db::Result<()> {
    let names: Vec<&EntityKey> = needed.iter().map(|mention| &mention.name).collect();
    let stored = BTreeSet::from_iter(mentions::of_names(tx, &names).await?);

    for mention in needed.iter().filter(|mention| !stored.contains(mention)) {
        let text = format!("{} does not lead to it", mention.name.id);
        let entity = mention.name.account.entity(&mention.by);
        checked.problems.push(Problem::mendable(entity, text));
    }
    Ok(())
}

/// The events that give facts to an entity from which they cannot be found.
async fn misfiled_events(tx: &mut Tx, events: &[RereadEvent]) -> db::Result<Vec<Problem>> {
    let mut needed = Vec::new();
    for event in events {
        if let (Some(facts), Some(key)) = (&event.facts, event.filed_under()) {
            needed.extend(filings_of(event.id(), facts).map(|filing| (key.clone(), filing)));
        }
    }
    if needed.is_empty() {
        return Ok(Vec::new());
    }

    let ids: Vec<String> = needed.iter().map(|(_, of)| of.entity_id.clone()).collect();
    let stored: HashSet<_> = also_filed::under(tx, &ids).await?.into_iter().collect();

    let mut problems = Vec::new();
    for (key, filing) in needed {
        if !stored.contains(&filing) {
            let text = format!(
                "event {} is not filed under {}",
                filing.inbox_id, filing.entity_id
            );
            problems.push(Problem::mendable(key, text));
        }
    }
    Ok(problems)
}
