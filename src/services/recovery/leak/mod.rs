//! Discarding all that a leaked key verified.
//!
//! Most of that is honest, so the provider is asked first. Its answers take the events' place in
//! the same transaction, and only what it does not confirm is reversed.

mod billing;
mod confirm;
mod lists;
mod lookups;
mod report;
mod suspects;

use std::fmt::Display;

use crate::db::intake::IncomingEvent;
use crate::db::{self, Tx};
use crate::domain::account::Account;
use crate::domain::effect::Effect;
use crate::domain::words::count;
use crate::domain::{InboxId, Timestamp};
use crate::providers::Meaning;
use crate::providers::arrival::{Arrival, ArrivedEvent};
use crate::services::correction::Correction;
use crate::services::derive::discard;
use crate::services::derive::rederive::{Rederivation, in_groups_of_entities};
use crate::services::reconcile::report::ReportFile;
use crate::services::run::Run;
use crate::services::{Context, Error, translation};
use confirm::{Confirmed, Confirmer};

/// A leaked key, and how to tell which of its events are honest.
pub struct Leak<'a> {
    pub key_id: &'a str,
    /// The events that the key has verified since then are suspect.
    pub since: Timestamp,
    /// Reverse all of it, and ask nobody.
    pub no_lookup: bool,
    /// What stands in for the API of a provider without one.
    pub report: Option<&'a ReportFile>,
}

pub async fn discard(
    context: &Context,
    leak: &Leak<'_>,
    reason: Option<&str>,
    run: &Run,
) -> Result<Correction, Error> {
    let mut search = context.db.begin_long().await?;
    let suspects = db::audit::events_verified_by(&mut search, leak.key_id, leak.since).await?;
    search.commit().await?;

    let suspect_payments = suspects
        .iter()
        .filter_map(|event| event.entity_id.as_deref())
        .collect();
    let mut confirmer = Confirmer::new(context, leak, suspect_payments);

    let mut correction = Correction::new(run.is_dry());
    let mut unchecked_count = 0;
    for mut ids in in_groups_of_entities(&suspects, run, &mut correction) {
        // The provider is asked before the transaction, which must not wait for a network.
        let confirmed = if leak.no_lookup {
            Confirmed::default()
        } else {
            confirmer.confirm(&ids).await?
        };
        ids.retain(|id| {
            !confirmed.events_to_keep.contains(id) && !confirmed.unchecked.contains(id)
        });
        unchecked_count += confirmed.unchecked.len() as u64;

        let mut tx = context.db.begin().await?;
        let answer_ids = store_answers(&mut tx, &confirmed.answers).await?;
        let replacements = file_without_booking(&mut tx, context, &answer_ids).await?;
        let request = Rederivation {
            discarded: &ids,
            new_answers: &replacements,
            ..Rederivation::default()
        };
        discard::discard(&mut tx, &context.config, &request, reason, &mut correction).await?;
        correction.confirmed += confirmed.payments;
        run.commit(tx, &mut correction).await?;
    }

    if unchecked_count > 0 {
        let events = count(unchecked_count, "event");
        correction.add_problem(format!(
            "{events} of subscriptions and invoices could not be checked, and may be forged. Set \
             `billing = true` in the endpoint's `api`, and run this again"
        ));
    }
    Ok(correction)
}

/// Puts the provider's answers into the inbox, and returns their IDs there.
async fn store_answers(tx: &mut Tx, answers: &[Arrival]) -> db::Result<Vec<InboxId>> {
    let mut ids = Vec::new();
    for arrival in answers {
        let ArrivedEvent { account, envelope } = &arrival.events()[0];
        let incoming = IncomingEvent {
            arrival_index: 0,
            arrival,
            account,
            envelope,
        };
        db::intake::insert(tx, &[arrival], &[incoming]).await?;
        let stored = db::intake::first_events(tx, &[incoming]).await?;
        ids.push(stored[0].inbox_id);
    }
    Ok(ids)
}

/// Files stored answers under their entities, and returns those that it could file. Booked beside
/// the events that they replace, they could clash with a forgery.
async fn file_without_booking(
    tx: &mut Tx,
    context: &Context,
    ids: &[InboxId],
) -> db::Result<Vec<InboxId>> {
    let mut outcomes = Vec::new();
    for event in db::events::load(tx, ids).await? {
        let meaning = translation::meaning(&context.config, &event);
        let Some(facts) = meaning.ok().and_then(Meaning::into_facts) else {
            // It stays in the queue, where a worker makes a dead letter of it.
            continue;
        };

        let mut outcome = event.outcome;
        outcome.succeed(Effect::NoChange);
        outcome.entity_id = Some(facts.entity_id().to_owned());
        outcome.event_facts = Some(facts);
        outcomes.push(outcome);
    }

    let filed: Vec<InboxId> = outcomes.iter().map(|outcome| outcome.inbox_id).collect();
    db::outcomes::mark(tx, &outcomes, &filed).await?;
    Ok(filed)
}

fn cannot_ask(account: &Account, cause: impl Display) -> Error {
    Error::Refused(format!(
        "cannot ask the provider which payments of {account} are honest: {cause}. \
         Mend that and run it again, or add --no-lookup to reverse them all"
    ))
}
