//! Keeping a conflict's first body, or taking the other through the ledger's normal corrections.

use super::Error;
use crate::db;
use crate::domain::outcome::EventStatus;
use crate::providers::Meaning;
use crate::services::booking::apply_now;
use crate::services::derive::correction::Correction;
use crate::services::derive::rederive::Family;
use crate::services::derive::repair::release_held;
use crate::services::{Context, translation};

pub async fn resolve(
    context: &Context,
    id: i64,
    take_other: bool,
    dry_run: bool,
) -> Result<Correction, Error> {
    let (config, mut correction) = (
        &context.config,
        Correction {
            resolved: 1,
            ..Correction::new(dry_run)
        },
    );
    let mut tx = context.db.begin().await?;
    let other = db::conflicts::lock_open(&mut tx, id)
        .await?
        .ok_or(Error::NotFound(format!("open conflict {id}")))?;
    if !take_other {
        db::conflicts::keep_first(&mut tx, id).await?;
        tx.finish(dry_run).await?;
        return Ok(correction);
    }

    let inbox_id = other.inbox_id;
    db::queue::seize(&mut tx, &[inbox_id]).await?;
    let mut event = db::events::load(&mut tx, &[inbox_id]).await?.remove(0);
    let unusable =
        |cause: String| Error::Refused(format!("the other body cannot be taken: {cause}"));
    let endpoint = config
        .endpoints
        .get(&other.endpoint)
        .filter(|endpoint| endpoint.account.provider == event.account.provider);
    let endpoint = endpoint.ok_or_else(|| {
        unusable(format!(
            "its endpoint {} is not in the configuration",
            other.endpoint
        ))
    })?;
    let envelopes = endpoint.envelopes(&other.headers, &other.body);
    let envelope = envelopes
        .iter()
        .rfind(|envelope| envelope.event_id == event.event_id)
        .ok_or_else(|| unusable("it lacks the event".into()))?;
    // With settings of its own, it keeps nothing of what the first body gave.
    let settings = translation::settings(config, &event).into_owned();
    db::events::replace_settings(&mut tx, &[inbox_id], &settings).await?;
    event.settings = Some(settings);
    event.body = Some(envelope.payload(&other.body).to_vec());
    let meaning = translation::meaning(config, &event)
        .map_err(|error| unusable(error.failure.to_string()))?;
    if matches!(meaning, Meaning::NeedsLookup(_)) && event.outcome.event_facts.is_some() {
        return Err(unusable("it has no amounts, and the first has".into()));
    }
    db::conflicts::take_other(&mut tx, id, envelope).await?;

    match (&event.outcome.event_facts, &event.outcome.payment_id) {
        (Some(_), Some(payment)) => {
            let mut family =
                Family::lock(&mut tx, config, [event.account.payment(payment)].into()).await?;
            family.replaced = vec![inbox_id];
            family
                .rederive(&mut tx, config, &[], &mut correction)
                .await?;
            if !db::outcomes::get(&mut tx, inbox_id)
                .await?
                .belongs_in_queue()
            {
                db::outcomes::mark(&mut tx, &[], &[inbox_id]).await?;
            }
        }
        _ => {
            let applied = apply_now(&mut tx, config, &[inbox_id], |reading| {
                if reading.event.outcome.status != EventStatus::Held {
                    reading.event.outcome.reopen();
                }
            })
            .await?;
            correction.add_applied(&applied);
            release_held(&mut tx, config, &applied.outcomes, &mut correction).await?;
        }
    }
    tx.finish(dry_run).await?;
    Ok(correction)
}
