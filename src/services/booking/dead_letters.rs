//! With `on_failure = "hold"`, a dead letter holds the later events of its entity.

use std::collections::{BTreeSet, HashMap};

use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::EntityKey;
use crate::services::subjects::LockedEntities;
use crate::services::translation::TranslatedEvent;

/// The first dead letter of each entity whose events in this batch yield to one.
pub struct DeadLetters(HashMap<EntityKey, InboxId>);

impl DeadLetters {
    pub async fn read(
        tx: &mut Tx,
        events: &[TranslatedEvent],
        entities: &LockedEntities,
    ) -> db::Result<Self> {
        let keys: BTreeSet<EntityKey> = events
            .iter()
            .filter(|event| event.yields_to_dead_letters)
            .flat_map(TranslatedEvent::names)
            .map(|name| entities.resolve(name))
            .collect();
        let first_of_each = db::holds::first_dead_letters(tx, &Vec::from_iter(keys)).await?;
        Ok(Self(first_of_each))
    }

    /// A dead letter of one of these entities that was received before the event.
    pub fn blocking(&self, event: InboxId, keys: &[EntityKey]) -> Option<InboxId> {
        keys.iter()
            .filter_map(|key| self.0.get(key).copied())
            .find(|dead_letter| *dead_letter < event)
    }

    /// Notes an event of this batch that has failed, so that it holds the batch's later ones too.
    pub fn add(&mut self, key: &EntityKey, dead_letter: InboxId) {
        let first = self.0.entry(key.clone()).or_insert(dead_letter);
        *first = dead_letter.min(*first);
    }
}
