//! Replaying dead letters.

use std::collections::HashMap;

use super::wrong_mode::{Moved, move_to_own_mode};
use crate::config::Config;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::failure::Reason;
use crate::domain::outcome::{EventStatus, Outcome};
use crate::services::booking::apply_now;
use crate::services::browse::{Page, dead_letters};
use crate::services::correction::Correction;
use crate::services::derive::held::release_held;
use crate::services::run::Run;
use crate::services::translation::TranslatedEvent;
use crate::services::{Context, Error, unfinished};

const DEAD_LETTERS_A_PAGE: i64 = 10_000;
/// A transaction ends with the payment that takes it to this many.
const EVENTS_A_TRANSACTION: usize = 100;

/// Who applies the events of a batch.
#[derive(Clone, Copy, PartialEq)]
enum Applier {
    ThisProcess,
    Workers,
}

/// The dead letters that match, in batches for one transaction each.
pub async fn matching_dead_letters(
    context: &Context,
    filter: &dead_letters::Filter,
    run: &Run,
) -> db::Result<Vec<Vec<InboxId>>> {
    let mut found = Vec::new();
    let mut page = Page::first(DEAD_LETTERS_A_PAGE);
    loop {
        let letters = context.dead_letters(filter, page).await?;
        let Some(last) = letters.last() else { break };
        page.before = Some(last.inbox_id);
        for letter in letters {
            if run.covers_row(letter.inbox_id) {
                found.push((letter.payment_id, letter.inbox_id));
            }
        }
    }

    Ok(in_batches_of_whole_payments(found))
}

/// A dry run rolls each batch back before the next. So it shows what the real run does only if all
/// of a payment's events are in one batch.
fn in_batches_of_whole_payments(mut letters: Vec<(Option<String>, InboxId)>) -> Vec<Vec<InboxId>> {
    letters.sort();
    let by_payment = letters.chunk_by(|(one, _), (next, _)| one.is_some() && one == next);

    let mut batches: Vec<Vec<InboxId>> = Vec::new();
    for of_payment in by_payment {
        let ids = of_payment.iter().map(|(_, inbox_id)| *inbox_id);
        match batches.last_mut() {
            Some(batch) if batch.len() < EVENTS_A_TRANSACTION => batch.extend(ids),
            _ => batches.push(ids.collect()),
        }
    }
    batches
}

/// Applies dead letters here and now, so that the operator sees the result. A batch that Postgres
/// refuses, and an event that has crashed a process, go to the workers, which can set one bad event
/// apart.
pub async fn replay(
    context: &Context,
    batches: &[Vec<InboxId>],
    run: &Run,
) -> Result<Correction, Error> {
    let mut correction = Correction::new(run.is_dry());
    for batch in batches {
        let first_try = replay_batch(
            context,
            batch,
            Applier::ThisProcess,
            run,
            correction.clone(),
        );
        correction = match Box::pin(first_try).await {
            Ok(with_batch) => with_batch,
            Err(error @ (Error::Database(db::Error::Unavailable(_)) | Error::Outdated)) => {
                return Err(error);
            }
            Err(_) => {
                let second_try = replay_batch(context, batch, Applier::Workers, run, correction);
                Box::pin(second_try).await?
            }
        };
    }
    Ok(correction)
}

/// Replays events in one transaction. Returns `correction` with what that has done added.
async fn replay_batch(
    context: &Context,
    ids: &[InboxId],
    applier: Applier,
    run: &Run,
    mut correction: Correction,
) -> Result<Correction, Error> {
    let config = &context.config;
    let mut tx = context.db.begin().await?;
    db::queue::enqueue_and_lock(&mut tx, ids).await?;
    let plan = plan_batch(&mut tx, config, ids, applier, &mut correction).await?;

    db::outcomes::mark(&mut tx, &plan.for_workers, &plan.to_dequeue).await?;
    correction.left_to_workers += plan.for_workers.len() as u64;

    let reopen = |translated: &mut TranslatedEvent| translated.stored.outcome.reopen();
    let outcomes = apply_now(&mut tx, config, &plan.to_apply, reopen, &mut correction).await?;
    let held = release_held(&mut tx, config, &outcomes, &mut correction).await?;

    let copies: Vec<InboxId> = plan.originals.keys().copied().collect();
    let touched = [ids, &copies, &held].concat();
    unfinished::report(&mut tx, &touched, &mut correction).await?;
    if correction.dry_run {
        name_originals(&plan.originals, &mut correction);
    }

    run.commit(tx, &mut correction).await?;
    Ok(correction)
}

/// The copies that a dry run makes are rolled back, so a link to one would lead nowhere.
fn name_originals(originals: &HashMap<InboxId, InboxId>, correction: &mut Correction) {
    for notice in &mut correction.notices {
        for event in &mut notice.events {
            if let Some(original) = originals.get(&event.id) {
                event.id = *original;
            }
        }
    }
}

/// What to do with the events of a batch, all of which were queued in order to lock them.
#[derive(Default)]
struct BatchPlan {
    to_apply: Vec<InboxId>,
    /// Reopened events that stay in the queue.
    for_workers: Vec<Outcome>,
    /// Events that are left as they were, and so have no place in the queue.
    to_dequeue: Vec<InboxId>,
    /// For each copy that was made in its own mode, the dead letter that it stands for.
    originals: HashMap<InboxId, InboxId>,
}

/// Decides about each event. One that came to the wrong mode is moved to its own on the way.
async fn plan_batch(
    tx: &mut Tx,
    config: &Config,
    ids: &[InboxId],
    applier: Applier,
    correction: &mut Correction,
) -> db::Result<BatchPlan> {
    let applies_here = applier == Applier::ThisProcess;
    let mut plan = BatchPlan::default();
    for &id in ids {
        let mut outcome = db::outcomes::get(tx, id).await?;
        let has_failed = matches!(outcome.status, EventStatus::Failed | EventStatus::Retrying);
        if !has_failed {
            if !outcome.belongs_in_queue() {
                plan.to_dequeue.push(id);
            }
            continue;
        }

        if outcome.status == EventStatus::Failed && outcome.reason == Some(Reason::WrongMode) {
            match move_to_own_mode(tx, config, id).await? {
                Moved::To(copy) => {
                    plan.originals.insert(copy, id);
                    if applies_here {
                        plan.to_apply.push(copy);
                    } else {
                        correction.left_to_workers += 1;
                    }
                }
                Moved::AlreadyThere => correction.events += 1,
                Moved::Nowhere => {
                    correction.add_problem(no_endpoint_of_its_mode(id));
                    plan.to_dequeue.push(id);
                }
            }
            continue;
        }

        if applies_here && outcome.reason != Some(Reason::Crashed) {
            plan.to_apply.push(id);
        } else {
            outcome.reopen();
            plan.for_workers.push(outcome);
        }
    }
    Ok(plan)
}

fn no_endpoint_of_its_mode(id: InboxId) -> String {
    format!(
        "event {id} is of the other mode, and no endpoint of that mode has the key that verified \
         it. Mend `mode`, list that key again if it was rolled, and run this where the endpoint's \
         secrets can be read"
    )
}
