//! Holding an event back from the workers, and releasing it.

use crate::config::Config;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::effect::Effect;
use crate::domain::outcome::{EventStatus, Outcome};
use crate::services::booking::apply_now;
use crate::services::correction::Correction;
use crate::services::derive::held::release_held;
use crate::services::derive::rederive::require_endpoints;
use crate::services::run::Run;
use crate::services::translation::{self, TranslatedEvent};
use crate::services::{Context, Error, unfinished};

/// Takes an event that has had no effect yet off the queue, until it is released.
pub async fn hold(context: &Context, id: InboxId, dry_run: bool) -> Result<Correction, Error> {
    let mut tx = context.db.begin().await?;
    db::queue::enqueue_and_lock(&mut tx, &[id]).await?;
    let mut outcome = db::outcomes::get(&mut tx, id).await?;

    let status = outcome.status;
    let is_closed = matches!(status, EventStatus::Succeeded | EventStatus::Discarded);
    if is_closed || outcome.event_facts.is_some() {
        return Err(Error::Refused(format!(
            "event {id} is {status}, so it is too late to hold it. Discarding undoes an event"
        )));
    }
    if holds_later_events(&mut tx, &context.config, &outcome).await? {
        return Err(Error::Refused(format!(
            "event {id} keeps its payment's later events waiting, and holding it would let them \
             through. Replay or discard it"
        )));
    }

    outcome.hold();
    db::outcomes::mark(&mut tx, &[outcome], &[id]).await?;
    tx.commit_unless_dry_run(dry_run).await?;
    Ok(Correction {
        events: 1,
        ..Correction::new(dry_run)
    })
}

/// Whether later events of the same entity wait for this one. They wait only for a dead letter, or
/// for one that is being replayed, so they would be booked once this event had the status `held`.
async fn holds_later_events(tx: &mut Tx, config: &Config, outcome: &Outcome) -> db::Result<bool> {
    let Some(entity_id) = &outcome.entity_id else {
        return Ok(false);
    };
    match outcome.status {
        // Even if none waits yet, the next one would.
        EventStatus::Failed => {
            let event = db::events::load(tx, &[outcome.inbox_id]).await?.remove(0);
            Ok(translation::settings(config, &event).holds_behind_dead_letters)
        }
        // It may be a dead letter that is being replayed.
        EventStatus::Processing | EventStatus::Retrying => {
            let held = db::holds::held_behind(tx, &[entity_id]).await?;
            Ok(held.iter().any(|id| *id > outcome.inbox_id))
        }
        _ => Ok(false),
    }
}

/// Applies a held event, even one that stands behind a dead letter.
pub async fn release(context: &Context, id: InboxId, run: &Run) -> Result<Correction, Error> {
    let config = &context.config;
    let mut tx = context.db.begin().await?;
    db::queue::enqueue_and_lock(&mut tx, &[id]).await?;
    let Outcome { status, effect, .. } = db::outcomes::get(&mut tx, id).await?;

    if status != EventStatus::Held {
        return Err(Error::Refused(format!("event {id} is {status}, not held")));
    }
    // Without its endpoint the event would be left to a worker, which would only hold it again.
    if effect == Some(Effect::BehindDeadLetter) {
        require_endpoints(&mut tx, config, &[id]).await?;
    }

    let let_through = |translated: &mut TranslatedEvent| {
        translated.stored.outcome.reopen();
        translated.yields_to_dead_letters = false;
    };
    let mut correction = Correction::new(run.is_dry());
    let outcomes = apply_now(&mut tx, config, &[id], let_through, &mut correction).await?;
    let held = release_held(&mut tx, config, &outcomes, &mut correction).await?;
    let touched = [vec![id], held].concat();
    unfinished::report(&mut tx, &touched, &mut correction).await?;
    run.commit(tx, &mut correction).await?;
    Ok(correction)
}
