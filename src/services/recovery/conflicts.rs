//! Keeping a conflict's first body, or taking the other through the ledger's normal corrections.

use std::fmt::Display;

use crate::config::Config;
use crate::db::conflicts::ConflictingBody;
use crate::db::events::Event;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::PaymentKey;
use crate::domain::outcome::EventStatus;
use crate::providers::{Envelope, Meaning};
use crate::services::booking::apply_now;
use crate::services::correction::Correction;
use crate::services::derive::held::release_held;
use crate::services::derive::rederive::{self, Rederivation};
use crate::services::run::Run;
use crate::services::translation::TranslatedEvent;
use crate::services::{Context, Error, translation, unfinished};

/// Closes a conflict, and leaves its event as it is.
pub async fn keep_first(context: &Context, id: i64, dry_run: bool) -> Result<Correction, Error> {
    let mut tx = context.db.begin().await?;
    lock_open(&mut tx, id).await?;
    db::conflicts::keep_first(&mut tx, id).await?;
    tx.commit_unless_dry_run(dry_run).await?;
    Ok(one_resolved(dry_run))
}

/// Closes a conflict by giving its event the other body, and books the difference.
pub async fn take_other(context: &Context, id: i64, run: &Run) -> Result<Correction, Error> {
    let config = &context.config;
    let mut tx = context.db.begin().await?;
    let other = lock_open(&mut tx, id).await?;
    let inbox_id = other.inbox_id;
    db::queue::enqueue_and_lock(&mut tx, &[inbox_id]).await?;
    let mut event = db::events::load(&mut tx, &[inbox_id]).await?.remove(0);
    if event.outcome.status == EventStatus::Discarded {
        return Err(unusable(
            "its event was discarded, and would count again. Keep the first to close the conflict",
        ));
    }
    let envelope = envelope_in_other_body(config, &event, &other)?;

    // With settings of its own, the event keeps nothing of what the first body gave.
    let settings = translation::settings(config, &event).into_owned();
    db::events::replace_settings(&mut tx, &[inbox_id], &settings).await?;
    event.settings = Some(settings);
    event.body = Some(envelope.payload(&other.body).to_vec());
    require_usable_body(config, &event)?;
    db::conflicts::take_other(&mut tx, id, &envelope).await?;

    let mut correction = one_resolved(run.is_dry());
    match booked_payment(&event) {
        Some(payment) => rederive(&mut tx, config, inbox_id, payment, &mut correction).await?,
        None => apply(&mut tx, config, inbox_id, &mut correction).await?,
    }
    run.commit(tx, &mut correction).await?;
    Ok(correction)
}

async fn lock_open(tx: &mut Tx, id: i64) -> Result<ConflictingBody, Error> {
    let other = db::conflicts::lock_open(tx, id).await?;
    other.ok_or_else(|| Error::NotFound(format!("open conflict {id}")))
}

/// Finds the event in the other body, which can be a batch.
fn envelope_in_other_body(
    config: &Config,
    event: &Event,
    other: &ConflictingBody,
) -> Result<Envelope, Error> {
    let name = &other.endpoint;
    let endpoint = config
        .endpoints
        .get(name)
        .filter(|endpoint| endpoint.account.provider == event.account.provider)
        .ok_or_else(|| unusable(format!("its endpoint {name} is not in the configuration")))?;

    let envelopes = endpoint.envelopes(&other.headers, &other.body);
    envelopes
        .into_iter()
        .rfind(|envelope| envelope.event_id == event.event_id)
        .ok_or_else(|| unusable("it lacks the event"))
}

/// Refuses a new body that cannot be read, or that would leave booked money without its proof.
fn require_usable_body(config: &Config, event: &Event) -> Result<(), Error> {
    let first_gave_facts = event.outcome.event_facts.is_some();
    match translation::meaning(config, event) {
        Err(untranslatable) => Err(unusable(untranslatable.failure)),
        Ok(Meaning::NeedsLookup(_)) if first_gave_facts => {
            Err(unusable("it has no amounts, and the first has"))
        }
        Ok(_) => Ok(()),
    }
}

/// The payment to which the first body gave facts, if it gave any.
fn booked_payment(event: &Event) -> Option<PaymentKey> {
    match (&event.outcome.event_facts, &event.outcome.entity_id) {
        (Some(_), Some(payment_id)) => Some(event.account.payment(payment_id)),
        _ => None,
    }
}

/// Derives a payment again, now that one of its events has another body.
async fn rederive(
    tx: &mut Tx,
    config: &Config,
    replaced: InboxId,
    payment: PaymentKey,
    correction: &mut Correction,
) -> Result<(), Error> {
    let request = Rederivation {
        replaced: &[replaced],
        ..Rederivation::default()
    };
    rederive::entities(tx, config, [payment].into(), &request, correction).await?;

    // The event was queued in order to lock it.
    let outcome = db::outcomes::get(tx, replaced).await?;
    if !outcome.belongs_in_queue() {
        db::outcomes::mark(tx, &[], &[replaced]).await?;
    }
    Ok(())
}

/// Applies an event whose first body gave no facts. One that is held stays so.
async fn apply(
    tx: &mut Tx,
    config: &Config,
    id: InboxId,
    correction: &mut Correction,
) -> db::Result<()> {
    let reopen_unless_held = |translated: &mut TranslatedEvent| {
        let outcome = &mut translated.stored.outcome;
        if outcome.status != EventStatus::Held {
            outcome.reopen();
        }
    };
    let outcomes = apply_now(tx, config, &[id], reopen_unless_held, correction).await?;
    let held = release_held(tx, config, &outcomes, correction).await?;
    let touched = [vec![id], held].concat();
    unfinished::report(tx, &touched, correction).await
}

fn one_resolved(dry_run: bool) -> Correction {
    Correction {
        resolved: 1,
        ..Correction::new(dry_run)
    }
}

fn unusable(cause: impl Display) -> Error {
    Error::Refused(format!("the other body cannot be taken: {cause}"))
}
