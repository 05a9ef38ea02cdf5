//! Discarding all that a leaked key verified. Most of that is honest, so the provider is asked first. Its
//! answers take the events' place in the same transaction, and only what it does not confirm is reversed.

mod report;
mod witness;

use super::Error;
use crate::db::intake::Entry;
use crate::db::{self, Tx};
use crate::domain::outcome::Effect;
use crate::domain::{InboxId, Timestamp};
use crate::providers::Meaning;
use crate::providers::arrival::Arrival;
use crate::services::derive::correction::Correction;
use crate::services::derive::repair::{Retraction, in_groups_of_payments, retract};
use crate::services::reconcile::report::ReportFile;
use crate::services::{Context, translation};
use witness::{Testimony, Witness};

pub struct Leak<'a> {
    pub key_id: &'a str,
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
    dry_run: bool,
) -> Result<Correction, Error> {
    let mut search = context.db.begin_long().await?;
    let suspects = db::proof::verified_by(&mut search, leak.key_id, leak.since).await?;
    search.commit().await?;

    let mut witness = Witness::new(context, leak, &suspects);
    let mut correction = Correction::new(dry_run);
    for mut ids in in_groups_of_payments(&suspects) {
        // Before the transaction, which must not wait for a network.
        let testimony = if leak.no_lookup {
            Testimony::default()
        } else {
            witness.ask_about(&ids).await?
        };
        ids.retain(|id| !testimony.honest_events.contains(id));

        let mut tx = context.db.begin().await?;
        let answers = file_answers(&mut tx, context, &testimony.answers).await?;
        let retraction = Retraction {
            replacements: &answers,
            ..Retraction::of(&ids, reason)
        };
        retract(&mut tx, context, &retraction, &mut correction).await?;
        tx.finish(dry_run).await?;
        correction.confirmed += testimony.confirmed_payments;
    }
    Ok(correction)
}

/// Stores the answers, and files them under their payments without booking them. Booked beside the events
/// that they replace, they could clash with a forgery.
async fn file_answers(
    tx: &mut Tx,
    context: &Context,
    answers: &[Arrival],
) -> db::Result<Vec<InboxId>> {
    let mut ids = Vec::new();
    for arrival in answers {
        let (account, envelope) = &arrival.events()[0];
        let entry = [Entry {
            place: 0,
            arrival,
            account,
            envelope,
        }];
        db::intake::insert(tx, &[arrival], &entry).await?;
        ids.push(db::intake::standing(tx, &entry).await?[0].inbox_id);
    }

    let mut outcomes = Vec::new();
    for event in db::events::load(tx, &ids).await? {
        // Any other stays in the queue, where a worker makes a dead letter of it.
        if let Ok(Meaning::Facts(event_facts)) = translation::meaning(&context.config, &event) {
            let mut outcome = event.outcome;
            outcome.succeed(Effect::NoChange);
            outcome.payment_id = Some(event_facts.payment.clone());
            outcome.event_facts = Some(event_facts);
            outcomes.push(outcome);
        }
    }
    let filed: Vec<InboxId> = outcomes.iter().map(|outcome| outcome.inbox_id).collect();
    db::outcomes::mark(tx, &outcomes, &filed).await?;
    Ok(filed)
}
