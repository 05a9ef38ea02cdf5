//! Derives payments from their events alone, in memory.

use std::collections::HashMap;

use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::failure::Failure;
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::payment::event_facts::SourcedFacts;
use crate::domain::{InboxId, Timestamp};
use crate::services::subjects::outcomes::Placement;
use crate::services::translation::RereadEvent;

pub struct Replay {
    pub batch: PaymentBatch,
    /// The events that could not be applied.
    pub refused: HashMap<InboxId, Failure>,
}

impl Replay {
    /// What has become of each of the replayed events that gives facts.
    pub fn placements(&self, events: &[RereadEvent]) -> HashMap<InboxId, Placement> {
        let mut placements = HashMap::new();
        for event in events {
            let Some(facts) = event.payment_facts() else {
                continue;
            };
            let key = self.batch.resolve(event.account.payment(&facts.payment));
            let placement = match self.refused.get(&event.id()) {
                Some(failure) => Placement::Refused(failure.clone()),
                None => Placement::Merged {
                    early: self.batch.early_movement(&key, facts),
                    entity_id: key.id,
                },
            };
            placements.insert(event.id(), placement);
        }
        placements
    }
}

/// Applies the events, in order of receipt, to payments that start from nothing.
pub fn replay<'a>(events: impl IntoIterator<Item = &'a RereadEvent>, now: Timestamp) -> Replay {
    replay_with_messages(events, now, |_| AnnouncePolicy::nothing(Cause::Rebuild))
}

/// Like [`replay`], with the messages that each event's policy allows.
pub fn replay_with_messages<'a>(
    events: impl IntoIterator<Item = &'a RereadEvent>,
    now: Timestamp,
    policy_of: impl Fn(&RereadEvent) -> AnnouncePolicy,
) -> Replay {
    let mut events = Vec::from_iter(events);
    events.sort_by_key(|event| event.id());

    let mut batch = PaymentBatch::new(HashMap::new(), now);
    let mut refused = HashMap::new();
    for event in events {
        let Some(facts) = event.payment_facts() else {
            continue;
        };
        let sourced = SourcedFacts {
            inbox_id: event.id(),
            event_facts: facts.clone(),
        };
        if let Err(failure) = batch.apply(&event.account, sourced, policy_of(event)) {
            refused.insert(event.id(), failure);
        }
    }
    Replay { batch, refused }
}
