//! Replaying, holding and releasing events.

use super::Error;
use super::wrong_mode::{Moved, move_to_own_mode};
use crate::db;
use crate::domain::InboxId;
use crate::domain::failure::Reason;
use crate::domain::outcome::{Effect, EventStatus, Outcome};
use crate::services::Context;
use crate::services::booking::{TranslatedEvent, apply_now};
use crate::services::browse::events::Event;
use crate::services::browse::{Page, dead_letters};
use crate::services::derive::correction::Correction;
use crate::services::derive::repair::{release_held, require_endpoints};

const EVENTS_AT_ONCE: usize = 100;

pub async fn existing(context: &Context, id: InboxId) -> Result<Event, Error> {
    context
        .event(id)
        .await?
        .ok_or(Error::NotFound(format!("event {id}")))
}

/// By payment and then in order of receipt, so that a dry run sees a payment's events together.
pub async fn matching(
    context: &Context,
    filter: &dead_letters::Filter,
) -> db::Result<Vec<InboxId>> {
    let (mut found, mut page) = (Vec::new(), Page::first(10_000));
    loop {
        let letters = context.dead_letters(filter, page).await?;
        let Some(last) = letters.last() else { break };
        page.before = Some(last.inbox_id);
        found.extend(
            letters
                .into_iter()
                .map(|letter| (letter.payment_id, letter.inbox_id)),
        );
    }
    found.sort();
    Ok(found.into_iter().map(|(_, id)| id).collect())
}

/// Applies dead letters here and now, so that the operator sees the result. Those that Postgres refuses,
/// and those that have crashed a process, go to the workers, which can set one bad event apart.
pub async fn replay(
    context: &Context,
    ids: &[InboxId],
    dry_run: bool,
) -> Result<Correction, Error> {
    let mut correction = Correction::new(dry_run);
    for ids in ids.chunks(EVENTS_AT_ONCE) {
        let mut attempt = correction.clone();
        match Box::pin(replay_batch(context, ids, true, &mut attempt)).await {
            Ok(()) => correction = attempt,
            Err(db::Error::Unavailable(cause)) => return Err(db::Error::Unavailable(cause).into()),
            Err(_) => Box::pin(replay_batch(context, ids, false, &mut correction)).await?,
        }
    }
    Ok(correction)
}

async fn replay_batch(
    context: &Context,
    ids: &[InboxId],
    apply_here: bool,
    correction: &mut Correction,
) -> db::Result<()> {
    let mut tx = context.db.begin().await?;
    db::queue::seize(&mut tx, ids).await?;
    let (mut here, mut for_workers, mut untouched) = (Vec::new(), Vec::new(), Vec::new());
    for &id in ids {
        let mut outcome = db::outcomes::get(&mut tx, id).await?;
        match (outcome.status, outcome.reason) {
            (EventStatus::Failed, Some(Reason::WrongMode)) => {
                match move_to_own_mode(&mut tx, &context.config, id).await? {
                    Moved::To(copy) if apply_here => here.push(copy),
                    Moved::To(_) => correction.left_to_workers += 1,
                    Moved::AlreadyThere => correction.events += 1,
                    Moved::Nowhere => {
                        correction.add_problem(format!(
                            "event {id} is of the other mode, and no endpoint of that mode has the key that \
                             verified it. Mend `mode`, list that key again if it was rolled, and run this where the \
                             endpoint's secrets can be read"
                        ));
                        untouched.push(id);
                    }
                }
            }
            (EventStatus::Failed | EventStatus::Retrying, reason)
                if apply_here && reason != Some(Reason::Crashed) =>
            {
                here.push(id)
            }
            (EventStatus::Failed | EventStatus::Retrying, _) => {
                outcome.reopen();
                for_workers.push(outcome);
            }
            _ if outcome.belongs_in_queue() => {}
            _ => untouched.push(id),
        }
    }
    db::outcomes::mark(&mut tx, &for_workers, &untouched).await?;
    correction.left_to_workers += for_workers.len() as u64;

    let applied = apply_now(&mut tx, &context.config, &here, |reading| {
        reading.event.outcome.reopen()
    })
    .await?;
    correction.add_applied(&applied);
    release_held(&mut tx, &context.config, &applied.outcomes, correction).await?;
    tx.finish(correction.dry_run).await
}

pub async fn hold(context: &Context, id: InboxId, dry_run: bool) -> Result<Correction, Error> {
    let mut tx = context.db.begin().await?;
    db::queue::seize(&mut tx, &[id]).await?;
    let mut outcome: Outcome = db::outcomes::get(&mut tx, id).await?;
    if outcome.event_facts.is_some()
        || matches!(
            outcome.status,
            EventStatus::Succeeded | EventStatus::Discarded
        )
    {
        return Err(Error::Refused(format!(
            "event {id} is {}, so it is too late to hold it. Discarding undoes an event",
            outcome.status
        )));
    }
    outcome.hold(None);
    db::outcomes::mark(&mut tx, &[outcome], &[id]).await?;
    tx.finish(dry_run).await?;
    Ok(Correction {
        events: 1,
        ..Correction::new(dry_run)
    })
}

/// Applies a held event, even one that stands behind a dead letter.
pub async fn release(context: &Context, id: InboxId, dry_run: bool) -> Result<Correction, Error> {
    let mut tx = context.db.begin().await?;
    db::queue::seize(&mut tx, &[id]).await?;
    let Outcome { status, effect, .. } = db::outcomes::get(&mut tx, id).await?;
    if status != EventStatus::Held {
        return Err(Error::Refused(format!("event {id} is {status}, not held")));
    }
    // Left to a worker, it would only be held again.
    if effect == Some(Effect::BehindDeadLetter) {
        require_endpoints(&mut tx, &context.config, &[id]).await?;
    }
    let let_through = |reading: &mut TranslatedEvent| {
        reading.event.outcome.reopen();
        reading.yields_to_dead_letters = false;
    };
    let applied = apply_now(&mut tx, &context.config, &[id], let_through).await?;
    let mut correction = Correction::new(dry_run);
    correction.add_applied(&applied);
    release_held(&mut tx, &context.config, &applied.outcomes, &mut correction).await?;
    tx.finish(dry_run).await?;
    Ok(correction)
}
