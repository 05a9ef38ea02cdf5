//! What one payment's stored rows prove.

use std::collections::BTreeMap;

use super::entry::{Entry, Says, Spelling};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::payment::item::{Item, Origin};
use crate::domain::payment::question::Question;
use crate::providers::Translated;
use crate::providers::adyen::money::{Step, add, item_of};
use crate::providers::facts_builder::{FactsBuilder, build_facts};
use crate::providers::json::Object;
use crate::providers::report::StoredRows;

pub fn translate(answers: &Object, began_at: Timestamp) -> Translated {
    let is_of_first_release = answers.has("report");
    let mut entries = if is_of_first_release {
        first_release_entries(answers)?
    } else {
        entries(answers)?
    };
    number_attempts(&mut entries);

    let last_at = entries.last().map_or(began_at, |entry| entry.at);
    build_facts(answers.get("payment").id()?, last_at, |facts| {
        entries
            .iter()
            .try_for_each(|entry| add_entry(facts, entry, is_of_first_release))
    })
}

/// In order of time, whatever their order in the file was.
fn entries(answers: &Object) -> Result<Vec<Entry>, Failure> {
    let stored = StoredRows::read(answers)?;
    let spelling = Spelling {
        options: &stored.options,
        is_untouched: stored.is_untouched,
    };
    let mut entries = Vec::new();
    for cells in &stored.rows {
        entries.extend(Entry::read(cells, spelling).map_err(Failure::format)?);
    }
    entries.sort();
    entries.dedup();
    Ok(entries)
}

/// They were stored in order of time.
fn first_release_entries(answers: &Object) -> Result<Vec<Entry>, Failure> {
    answers
        .get("report")
        .objects()?
        .iter()
        .map(Entry::of_first_release)
        .collect()
}

/// A capture or refund that has failed can be tried again under the same reference, which is its next stage.
fn number_attempts(entries: &mut [Entry]) {
    let mut by_item: BTreeMap<_, Vec<&mut Entry>> = BTreeMap::new();
    for entry in entries.iter_mut() {
        if let Says::Step(
            step @ (Step::Captured | Step::CaptureFailed | Step::Refunded | Step::RefundFailed),
            _,
        ) = entry.says
        {
            by_item
                .entry(item_of(step, &entry.id))
                .or_default()
                .push(entry);
        }
    }
    by_item
        .values_mut()
        .for_each(|entries| number_attempts_at_item(entries));
    entries.sort_by_key(|entry| (entry.at, entry.stage));
}

fn number_attempts_at_item(entries: &mut [&mut Entry]) {
    let mut stage = 0;
    let mut last_was_failure = None;
    for simultaneous in entries.chunk_by_mut(|one, other| one.at == other.at) {
        // An attempt sorts before its failure. But while one stands, it has to fail before the next can begin.
        if last_was_failure == Some(false) {
            simultaneous.reverse();
        }
        for entry in simultaneous {
            let is_failure = matches!(entry.says, Says::Step(step, _) if step.is_failure());
            if !is_failure && last_was_failure == Some(true) {
                stage += 1;
            }
            entry.stage = stage;
            last_was_failure = Some(is_failure);
        }
    }
}

fn add_entry(
    facts: &mut FactsBuilder,
    entry: &Entry,
    is_of_first_release: bool,
) -> Result<(), Failure> {
    let Entry { at, id, stage, .. } = entry;
    match entry.says {
        Says::Step(step, money) => {
            if matches!(step, Step::Authorised | Step::Refused | Step::Captured) {
                facts.reference(0, entry.order.clone());
            }
            if step == Step::Authorised && !is_of_first_release {
                // Not firm, so that a signed amount stands against a file that anyone may have edited.
                facts.provisional_price(money);
                return facts.authorized(money);
            }
            let attempt = Item {
                stage: *stage,
                origin: Origin::Report,
                ..Item::default()
            };
            add(facts, step, id, money, Some(*at), attempt)
        }
        Says::DisputeWithoutAmount {
            step,
            ref record_type,
        } => {
            let (movement, item) = item_of(step, id).expect("each step of a dispute is an item");
            let cause = format!(
                "the report has a {record_type} row for {id} with no amount, and no webhook has booked it"
            );
            facts.question(
                Question::new(movement, item, 0, cause).answered_at_stage(0),
                None,
            )
        }
        Says::Unbookable {
            ref record_type,
            reason,
        } => {
            let cause = format!("the report's {record_type} row for {id} is not booked: {reason}");
            facts.question(
                Question::new(Movement::Capture, format!("{record_type}:{id}"), 0, cause),
                None,
            )
        }
    }
}
