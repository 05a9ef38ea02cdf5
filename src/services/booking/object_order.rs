//! Keeps the events about one object in their order of receipt.
//!
//! An event's forwarded message is written only once that of each earlier event of its object is.
//! The outbox then has them in order, and so have the feed and each lane. An earlier event can be
//! in three places:
//!
//! - Queued outside the batch, often in another worker's. The later event [stays queued](in_turn).
//! - In the batch, with a busy entity. The later event stays queued with it.
//! - Waiting for the look-up that confirms it. The later event waits too, but outside the queue:
//!   this can take an hour, and a wait ends only once the queue has moved past it.
//!
//! An event that has failed or is held keeps no other back.

use std::collections::{HashMap, HashSet};

use chrono::{SubsecRound, TimeDelta};

use super::neighbours::Neighbours;
use crate::config::Config;
use crate::db::queue::{LockedEvent, Successors};
use crate::db::{self, Tx};
use crate::domain::effect::Effect;
use crate::domain::outcome::{EventStatus, Outcome};
use crate::domain::{InboxId, Timestamp};
use crate::providers::{self, Meaning, ObjectHash};
use crate::services::translation::TranslatedEvent;

/// The events of a batch that can go ahead, and what keeps the others back.
#[derive(Default)]
pub struct InTurn {
    pub events: Vec<LockedEvent>,
    /// Earlier events of the batch's objects that are queued outside it.
    pub predecessors: Vec<InboxId>,
}

/// Leaves out the events that have a predecessor queued outside the batch, after `after`.
///
/// This comes before the batch's claim, so that no event is a suspect for having waited. It also
/// comes before its entities are locked, which the predecessors need.
pub async fn in_turn(
    tx: &mut Tx,
    config: &Config,
    batch: &[LockedEvent],
    after: InboxId,
    neighbours: &Neighbours,
) -> db::Result<InTurn> {
    let Some(newest) = batch.iter().rfind(|event| event.object.is_some()) else {
        return Ok(InTurn {
            events: batch.to_vec(),
            predecessors: Vec::new(),
        });
    };

    let objects: Vec<ObjectHash> = batch.iter().filter_map(|event| event.object).collect();
    let mut ruled_out = neighbours.unrelated_events(&objects, newest.inbox_id);
    ruled_out.extend(batch.iter().map(|event| event.inbox_id));
    let successors = Successors {
        ruled_out: &ruled_out,
        objects: &objects,
        newest: newest.inbox_id,
        endpoints: &config.bookable_endpoints(),
    };

    let mut turn = InTurn::default();
    let mut oldest_outside = OldestEvents::default();
    for found in db::queue::queued_predecessors(tx, &successors, after).await? {
        oldest_outside.add(found.object, found.ids[0]);
        turn.predecessors.extend(found.ids);
    }
    for event in batch {
        if !oldest_outside.has_one_before(event.object, event.inbox_id) {
            turn.events.push(event.clone());
        }
    }
    Ok(turn)
}

/// What keeps events back while a batch is decided, from its oldest event to its newest.
#[derive(Default)]
pub struct ObjectOrder {
    /// The objects of which the batch has left an event in the queue.
    left_queued: HashSet<ObjectHash>,
    /// The events that a look-up keeps from being forwarded.
    unconfirmed: OldestEvents,
}

impl ObjectOrder {
    /// It needs no query, unless a provider's events are forwarded only once they are confirmed.
    pub async fn read(
        tx: &mut Tx,
        config: &Config,
        events: &[TranslatedEvent],
    ) -> db::Result<Self> {
        let mut order = Self::default();
        let at_risk: Vec<&TranslatedEvent> = events
            .iter()
            .filter(|event| could_overtake_a_lookup(event))
            .collect();
        let Some(newest) = at_risk.last() else {
            return Ok(order);
        };

        let ids: Vec<InboxId> = events.iter().map(TranslatedEvent::id).collect();
        let objects: Vec<ObjectHash> = at_risk
            .iter()
            .filter_map(|event| event.stored.object)
            .collect();
        let successors = Successors {
            ruled_out: &ids,
            objects: &objects,
            newest: newest.id(),
            endpoints: &config.bookable_endpoints(),
        };
        for found in db::queue::unconfirmed_predecessors(tx, &successors).await? {
            order.unconfirmed.add(found.object, found.ids[0]);
        }
        Ok(order)
    }

    pub fn note_left_queued(&mut self, event: &TranslatedEvent) {
        self.left_queued.extend(event.stored.object);
    }

    pub fn note_outcome(&mut self, event: &TranslatedEvent, outcome: &Outcome) {
        let is_waiting = outcome.status == EventStatus::Waiting;
        let is_unconfirmed = is_waiting && !outcome.forwarded && provider_needs_confirming(event);
        if is_unconfirmed && let Some(object) = event.stored.object {
            self.unconfirmed.add(object, event.id());
        }
    }

    pub fn is_behind_queued(&self, event: &TranslatedEvent) -> bool {
        let object = event.stored.object;
        object.is_some_and(|object| self.left_queued.contains(&object))
    }

    pub fn is_behind_unconfirmed(&self, event: &TranslatedEvent) -> bool {
        self.unconfirmed
            .has_one_before(event.stored.object, event.id())
    }
}

/// Has an event wait for the look-up of a predecessor.
pub fn wait_behind_unconfirmed(outcome: &mut Outcome, now: Timestamp) {
    // Its effect stays, since that says whether it has been confirmed itself.
    outcome.status = EventStatus::Waiting;
    // On the second, so that all that wait come back in one batch, and can leave together.
    let next_second = now.trunc_subsecs(0) + TimeDelta::seconds(1);
    outcome.due_at = Some(next_second);
}

/// Whether the event may be forwarded now, at a provider where an earlier one may still be waiting.
fn could_overtake_a_lookup(event: &TranslatedEvent) -> bool {
    let stored = &event.stored;
    if stored.object.is_none() || stored.outcome.forwarded {
        return false;
    }

    let needs_lookup = matches!(event.meaning, Ok(Meaning::NeedsLookup(_)));
    if needs_lookup && stored.outcome.effect != Some(Effect::LookedUp) {
        return false;
    }
    provider_needs_confirming(event)
}

fn provider_needs_confirming(event: &TranslatedEvent) -> bool {
    let provider = providers::named(&event.stored.account.provider);
    provider.is_some_and(|provider| provider.profile().needs_confirming)
}

/// Of some events, the oldest of each object.
#[derive(Default)]
struct OldestEvents(HashMap<ObjectHash, InboxId>);

impl OldestEvents {
    fn add(&mut self, object: ObjectHash, id: InboxId) {
        let oldest = self.0.entry(object).or_insert(id);
        *oldest = id.min(*oldest);
    }

    fn has_one_before(&self, object: Option<ObjectHash>, id: InboxId) -> bool {
        let oldest = object.and_then(|object| self.0.get(&object));
        oldest.is_some_and(|oldest| *oldest < id)
    }
}
