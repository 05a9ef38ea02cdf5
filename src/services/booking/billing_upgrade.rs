//! Gives the events that a release without billing has booked their links, subscriptions and
//! invoices. It moves no money, and announces nothing but what it adds to an entity of which the
//! app has heard meanwhile.

use std::collections::HashMap;
use std::time::Instant;

use futures_util::TryStreamExt;

use super::isolation::BATCH_DEADLINE;
use super::on_demand::BUSY_POLL;
use super::sub_accounts;
use crate::config::Config;
use crate::db::billing::upgrade;
use crate::db::events::{Event, Selection};
use crate::db::locks::IfBusy;
use crate::db::mismatches::Mismatch;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::effect::Effect;
use crate::domain::entries::NewEntries;
use crate::domain::facts::Facts;
use crate::domain::outcome::Outcome;
use crate::domain::payment::event_facts::Fact;
use crate::providers::Meaning;
use crate::services::fleet::Fleet;
use crate::services::subjects::LockedEntities;
use crate::services::translation::{self, TranslatedEvent};
use crate::services::{Context, mismatches};

/// Bounds a transaction, and the locks that it takes.
const EVENTS_A_PAGE: i64 = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum Page {
    Done,
    /// Its first event has an entity that another transaction holds, or needs another replica.
    Busy,
    NoneLeft,
}

/// For a command: returns once the upgrade is complete, here or through a worker.
pub async fn finish(context: &Context) -> db::Result<()> {
    let mut moved_on_at = Instant::now();
    loop {
        match next_page(context).await? {
            Page::NoneLeft => return Ok(()),
            Page::Done => moved_on_at = Instant::now(),
            Page::Busy if moved_on_at.elapsed() > BATCH_DEADLINE => {
                let cause = "the upgrade waits for an entity that another session keeps locked, \
                             or for a replica whose endpoint is not in this configuration";
                return Err(db::Error::Unavailable(cause.into()));
            }
            Page::Busy => tokio::time::sleep(BUSY_POLL).await,
        }
    }
}

pub async fn next_page(context: &Context) -> db::Result<Page> {
    // Nearly always there is nothing to do, and that needs no transaction.
    if upgrade::remaining(&mut *context.db.conn().await?)
        .await?
        .is_none()
    {
        return Ok(Page::NoneLeft);
    }

    let mut tx = context.db.begin().await?;
    let Some(remaining) = upgrade::lock(&mut tx).await? else {
        tx.rollback().await?;
        return Ok(Page::NoneLeft);
    };
    let ids = upgrade::next_events(&mut tx, remaining, EVENTS_A_PAGE).await?;
    let first_left_out = upgrade_events(&mut tx, &context.config, &ids).await?;

    let done_up_to = match first_left_out {
        Some(id) => id - 1,
        None => ids.last().copied().unwrap_or(remaining.last),
    };
    upgrade::note_done(&mut tx, done_up_to).await?;
    tx.commit().await?;

    let is_stuck = first_left_out.is_some() && first_left_out == ids.first().copied();
    Ok(if is_stuck { Page::Busy } else { Page::Done })
}

/// Returns the first event that has to be tried again.
async fn upgrade_events(
    tx: &mut Tx,
    config: &Config,
    ids: &[InboxId],
) -> db::Result<Option<InboxId>> {
    let mut events = events_with_more_to_give(tx, config, ids).await?;
    if events.is_empty() {
        return Ok(None);
    }
    sub_accounts::send_to_parents(tx, &mut events).await?;

    // With these locks, nobody else changes the markers. So they are read again.
    let ids: Vec<InboxId> = events.iter().map(TranslatedEvent::id).collect();
    db::queue::enqueue_and_lock(tx, &ids).await?;
    let now = db::now(tx).await?;
    let mut entities = LockedEntities::lock(tx, &events, now, IfBusy::Skip).await?;
    let markers = db::outcomes::get_all(tx, &ids).await?;
    let markers: HashMap<InboxId, &Outcome> = markers.iter().map(|of| (of.inbox_id, of)).collect();

    // An event's references depend on its endpoint's `reference_from`.
    let fleet = Fleet::read(tx).await?;
    let needs_other_replica = |event: &Event| {
        !translation::knows_settings(config, event)
            && fleet.has_worker_for_endpoint(&event.endpoint)
    };

    let mut upgraded = UpgradedEvents::default();
    let mut first_left_out = None;
    for event in &events {
        let has_changed = markers[&event.id()].has_other_result_than(&event.stored.outcome);
        if has_changed || entities.must_wait(event) || needs_other_replica(&event.stored) {
            first_left_out.get_or_insert(event.id());
            continue;
        }
        upgraded.add(event, &mut entities);
    }

    let not_queued: Vec<InboxId> = markers
        .values()
        .filter(|marker| !marker.belongs_in_queue())
        .map(|marker| marker.inbox_id)
        .collect();
    db::outcomes::mark(tx, &upgraded.dead_letters, &not_queued).await?;
    upgrade::amend_outcomes(tx, &upgraded.amended).await?;
    db::mismatches::open(tx, &upgraded.mismatches).await?;
    entities.save(tx, &mut upgraded.entries).await?;
    db::outbox::append(tx, &upgraded.entries.messages).await?;
    Ok(first_left_out)
}

/// Reads one body at a time. The events are in order of receipt.
async fn events_with_more_to_give(
    tx: &mut Tx,
    config: &Config,
    ids: &[InboxId],
) -> db::Result<Vec<TranslatedEvent>> {
    let mut events = Vec::new();
    let mut stored_events = db::events::stream(tx, Selection::These(ids));
    while let Some(stored) = stored_events.try_next().await? {
        // An audit names a body that was altered.
        if !stored.intact || stored.body.is_none() {
            continue;
        }

        let mut event = TranslatedEvent::new(config, stored);
        event.announce = AnnouncePolicy {
            is_upgrade: true,
            ..AnnouncePolicy::nothing(Cause::Rebuild)
        };
        if has_more_to_give(&event) {
            events.push(event);
        }
    }
    events.sort_by_key(TranslatedEvent::id);
    Ok(events)
}

/// Whatever else today's translation reads differently is left to `rebuild`.
fn has_more_to_give(event: &TranslatedEvent) -> bool {
    let outcome = &event.stored.outcome;
    let Some(stored) = &outcome.event_facts else {
        let was_passed_over = outcome.effect == Some(Effect::NoPayment);
        return was_passed_over && matches!(event.meaning, Ok(Meaning::Billing(_)) | Err(_));
    };

    let Some(fresh) = event.facts() else {
        return false;
    };
    let gives_any = fresh.links().next().is_some() || !fresh.billing.is_empty();
    gives_any && fresh.payment == stored.entity_id() && !stored.has_billing_or_links()
}

#[derive(Default)]
struct UpgradedEvents {
    amended: Vec<Outcome>,
    /// The events whose snapshot cannot be read, as a worker would leave them.
    dead_letters: Vec<Outcome>,
    mismatches: Vec<Mismatch>,
    entries: NewEntries,
}

impl UpgradedEvents {
    fn add(&mut self, event: &TranslatedEvent, entities: &mut LockedEntities) {
        let mut outcome = event.stored.outcome.clone();
        if outcome.event_facts.is_none() {
            outcome.entity_id = event.entity_id().map(str::to_owned);
        }

        let facts = match (&event.meaning, outcome.event_facts.take()) {
            (Ok(Meaning::Facts(fresh)), Some(Facts::Payment(mut stored))) => {
                stored.facts.extend(fresh.links().cloned().map(Fact::Link));
                stored.billing.clone_from(&fresh.billing);
                Facts::Payment(stored)
            }
            (Err(untranslatable), _) => {
                outcome.give_up(&untranslatable.failure);
                let mismatch = event
                    .entity()
                    .and_then(|key| mismatches::of_unknown_status(&key, &outcome));
                self.mismatches.extend(mismatch);
                return self.dead_letters.push(outcome);
            }
            _ => Facts::Billing {
                billing: event.billing_facts().to_vec(),
            },
        };

        let effect = entities.add_billing_and_links(event, &facts, &mut self.entries);
        if outcome.effect == Some(Effect::NoPayment) {
            outcome.effect = Some(effect);
        }
        outcome.event_facts = Some(facts);
        self.amended.push(outcome);
    }
}
