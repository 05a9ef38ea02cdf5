//! The engine's transaction, in which events take effect. It is the same for every subject.

pub mod billing_upgrade;
pub mod chores;
mod claims;
mod dead_letters;
mod decide;
mod isolation;
mod neighbours;
mod object_order;
mod on_demand;
mod sub_accounts;
mod telemetry;

use std::collections::{BTreeSet, HashSet};

pub use isolation::{Booker, QueueSearch, RoundProgress};
pub use neighbours::{BatchesInHand, Neighbours};
pub(super) use on_demand::apply_now;

use super::fleet::Fleet;
use super::lookup_requests::LookupRequests;
use super::subjects::LockedEntities;
use super::translation::{self, TranslatedEvent};
use crate::config::Config;
use crate::db::locks::IfBusy;
use crate::db::{self, Tx};
use crate::domain::account::Account;
use crate::domain::entries::NewEntries;
use crate::domain::outcome::EventStatus;
use crate::domain::{InboxId, Timestamp};
use crate::providers::Meaning;
use dead_letters::DeadLetters;
use decide::{Decider, Decisions};
use object_order::ObjectOrder;

/// Applies events whose queue rows `tx` has locked. Marker, state, outbox and ledger commit
/// together or not at all, and nothing in here touches any network but Postgres.
async fn apply_batch(
    tx: &mut Tx,
    config: &Config,
    events: &[TranslatedEvent],
    now: Timestamp,
    if_busy: IfBusy,
) -> db::Result<Decisions> {
    // Lock and read what the events are about.
    let mut entities = LockedEntities::lock(tx, events, now, if_busy).await?;
    let dead_letters = DeadLetters::read(tx, events, &entities).await?;
    let object_order = ObjectOrder::read(tx, config, events).await?;
    let received_in_both_modes = received_in_both_modes(tx, events).await?;
    let mut lookups = LookupRequests::new(config, fleet_if_needed(tx, config, events).await?);

    // Decide, with no I/O.
    let decider = Decider {
        entities: &mut entities,
        lookups: &mut lookups,
        dead_letters,
        object_order,
        received_in_both_modes,
        config,
        now,
        decisions: Decisions::default(),
    };
    let mut decisions = decider.decide(events);

    // Write each event's marker in place of its queue row, and then all its effects.
    if events.iter().any(|event| event.stored.has_marker) {
        db::outcomes::mark(tx, &decisions.outcomes, &decisions.dequeued).await?;
    } else {
        db::outcomes::mark_for_first_time(tx, &decisions.outcomes, &decisions.dequeued).await?;
    }
    db::stores::note(tx, stores_named(events)).await?;
    db::lookups::request(tx, &lookups.requests).await?;
    db::mismatches::open(tx, &decisions.mismatches).await?;
    entities.save(tx, &mut decisions.entries).await?;
    write_entries(tx, &decisions.entries).await?;
    Ok(decisions)
}

/// This locks balances that all workers share, so it comes as late in a transaction as it can.
pub(super) async fn write_entries(tx: &mut Tx, entries: &NewEntries) -> db::Result<()> {
    db::outbox::append(tx, &entries.messages).await?;
    db::ledger::append(tx, &entries.transfers).await
}

/// Reads events from the inbox and translates them, in order of receipt. It holds one body at a
/// time.
async fn load_translated(
    tx: &mut Tx,
    config: &Config,
    ids: &[InboxId],
    events: &mut Vec<TranslatedEvent>,
) -> db::Result<()> {
    let translate = |stored| events.push(TranslatedEvent::new(config, stored));
    db::events::load_each(tx, ids, translate).await?;
    events.sort_by_cached_key(TranslatedEvent::id);
    sub_accounts::send_to_parents(tx, events).await
}

/// Of the events that came to an endpoint of the other mode, the ones that an endpoint of their own
/// mode has received too.
async fn received_in_both_modes(
    tx: &mut Tx,
    events: &[TranslatedEvent],
) -> db::Result<HashSet<InboxId>> {
    let misdirected: Vec<InboxId> = events
        .iter()
        .filter(|event| event.is_misdirected())
        .map(TranslatedEvent::id)
        .collect();
    db::wrong_mode::received_in_both(tx, &misdirected).await
}

/// The other replicas matter only to an event that would be given up for want of an API key.
async fn fleet_if_needed(
    tx: &mut Tx,
    config: &Config,
    events: &[TranslatedEvent],
) -> db::Result<Fleet> {
    for event in events {
        let has_waited = event.stored.outcome.status == EventStatus::Waiting;
        let needs_lookup = has_waited || matches!(event.meaning, Ok(Meaning::NeedsLookup(_)));
        if needs_lookup && !translation::can_ask(config, &event.stored) {
            return Fleet::read(tx).await;
        }
    }
    Ok(Fleet::default())
}

fn stores_named(events: &[TranslatedEvent]) -> BTreeSet<(&Account, &str)> {
    let mut stores = BTreeSet::new();
    for event in events {
        if let Some(store) = &event.store {
            stores.insert((&event.stored.account, store.as_str()));
        }
    }
    stores
}
