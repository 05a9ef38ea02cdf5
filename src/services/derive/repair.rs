//! `discard`, and what it shares with `rebuild`. A dry run does the same work, and rolls it back.

use super::correction::Correction;
use super::rederive::Family;
use crate::config::Config;
use crate::db::{self, Tx};
use crate::domain::account::Account;
use crate::domain::outcome::{Effect, EventStatus, Outcome};
use crate::domain::{InboxId, Timestamp};
use crate::services::booking::{TranslatedEvent, apply_now};
use crate::services::{Context, Error};

/// Bounds a transaction, and the locks that it takes.
pub(super) const PAYMENTS_AT_ONCE: usize = 100;
/// Bounds the bodies in memory.
const HELD_EVENTS_AT_ONCE: usize = 400;

/// Splits events that are sorted by payment into those of one transaction each. A payment's events go
/// together, so that the app hears of one correction and not of each step.
pub fn in_groups_of_payments(events: &[(InboxId, Option<String>)]) -> Vec<Vec<InboxId>> {
    let by_payment: Vec<_> = events
        .chunk_by(|a, b| a.1.is_some() && a.1 == b.1)
        .collect();
    let ids = |payments: &[&[(InboxId, _)]]| {
        payments
            .iter()
            .copied()
            .flatten()
            .map(|(id, _)| *id)
            .collect()
    };
    by_payment.chunks(PAYMENTS_AT_ONCE).map(ids).collect()
}

pub async fn discard(
    context: &Context,
    id: InboxId,
    reason: Option<&str>,
    dry_run: bool,
) -> Result<Correction, Error> {
    let mut correction = Correction::new(dry_run);
    let mut tx = context.db.begin().await?;
    retract(
        &mut tx,
        context,
        &Retraction::of(&[id], reason),
        &mut correction,
    )
    .await?;
    tx.finish(dry_run).await?;
    Ok(correction)
}

/// Discards all that an account was told of money, by any source, and tells the app nothing. That is for
/// money which belongs under another name, or was never real.
pub async fn discard_account(
    context: &Context,
    account: &Account,
    until: Option<Timestamp>,
    reason: Option<&str>,
    dry_run: bool,
) -> Result<Correction, Error> {
    let mut search = context.db.begin_long().await?;
    let events = db::proof::of_account(&mut search, account, until).await?;
    search.commit().await?;

    let mut correction = Correction::new(dry_run);
    for ids in in_groups_of_payments(&events) {
        let mut tx = context.db.begin().await?;
        retract(
            &mut tx,
            context,
            &Retraction {
                quiet: true,
                ..Retraction::of(&ids, reason)
            },
            &mut correction,
        )
        .await?;
        tx.finish(dry_run).await?;
    }
    Ok(correction)
}

pub struct Retraction<'a> {
    pub ids: &'a [InboxId],
    /// Events that are filed under their payments, and take effect at the same time.
    pub replacements: &'a [InboxId],
    pub reason: Option<&'a str>,
    /// The app is to hear nothing of it.
    pub quiet: bool,
}

impl<'a> Retraction<'a> {
    pub fn of(ids: &'a [InboxId], reason: Option<&'a str>) -> Self {
        Self {
            ids,
            replacements: &[],
            reason,
            quiet: false,
        }
    }
}

/// Retracts the events' facts, and books the difference. Their keys stay, so a resend is still a duplicate.
pub async fn retract(
    tx: &mut Tx,
    context: &Context,
    retraction: &Retraction<'_>,
    correction: &mut Correction,
) -> Result<(), Error> {
    let &Retraction {
        ids,
        replacements,
        reason,
        quiet,
    } = retraction;
    let config = &context.config;
    db::queue::seize(tx, ids).await?;
    let mut family = Family::of_events(tx, config, &[ids, replacements].concat()).await?;
    family.new_answers = replacements.to_vec();
    family.quiet = quiet;
    family.rederive(tx, config, ids, correction).await?;

    let events = super::reread(tx, config, db::events::Selection::These(ids)).await?;
    let mut outcomes: Vec<Outcome> = events
        .into_iter()
        .map(|event| event.event.outcome)
        .collect();
    outcomes.retain(|outcome| outcome.status != EventStatus::Discarded);
    outcomes
        .iter_mut()
        .for_each(|outcome| outcome.discard(reason));
    correction.events += outcomes.len() as u64;
    db::outcomes::mark(tx, &outcomes, ids).await?;
    db::mismatches::close_without_dead_letter(tx).await?;
    Ok(release_held(tx, config, &outcomes, correction).await?)
}

/// Refuses unless the configuration has the endpoint of each of these events.
pub async fn require_endpoints(tx: &mut Tx, config: &Config, ids: &[InboxId]) -> Result<(), Error> {
    let others = db::events::other_endpoints(tx, ids, &config.endpoint_names()).await?;
    others
        .first()
        .map_or(Ok(()), |endpoint| Err(Error::lacks_endpoint(endpoint)))
}

/// Applies again what was held behind dead letters of these events' payments. Whatever still has one
/// before it stays held.
pub async fn release_held(
    tx: &mut Tx,
    config: &Config,
    settled: &[Outcome],
    correction: &mut Correction,
) -> db::Result<()> {
    release_held_with(tx, config, settled, false, correction).await
}

/// The same, and with `keeps_sales_back` the app hears of no sale that this books.
pub(super) async fn release_held_with(
    tx: &mut Tx,
    config: &Config,
    settled: &[Outcome],
    keeps_sales_back: bool,
    correction: &mut Correction,
) -> db::Result<()> {
    let payments: Vec<&str> = settled
        .iter()
        .filter_map(|outcome| outcome.payment_id.as_deref())
        .collect();
    let held = db::holds::held_behind(tx, &payments).await?;
    for held in held.chunks(HELD_EVENTS_AT_ONCE) {
        db::queue::seize(tx, held).await?;
        let reopen = |TranslatedEvent {
                          event, announce, ..
                      }: &mut TranslatedEvent| {
            if event.outcome.effect == Some(Effect::BehindDeadLetter) {
                event.outcome.reopen();
                announce.keeps_sales_back = keeps_sales_back;
            }
        };
        correction.add_applied(&apply_now(tx, config, held, reopen).await?);
    }
    Ok(())
}
