//! What the workers of one process know of each other's batches.
//!
//! In a backlog, the events just before a worker's batch are those of the worker beside it. Knowing
//! them spares Postgres a look at each. Nothing depends on this but speed: Postgres still decides
//! who has an event, and finds every predecessor that is not known here.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::db::queue::LockedEvent;
use crate::domain::InboxId;
use crate::providers::ObjectHash;

/// The batch that each worker has in hand.
#[derive(Default)]
pub struct BatchesInHand(Mutex<Vec<BatchInHand>>);

#[derive(Default)]
struct BatchInHand {
    /// Where its worker's search of the queue began.
    after: InboxId,
    /// Oldest first. It is empty between two batches.
    events: Vec<LockedEvent>,
}

/// One worker's view of the others.
pub struct Neighbours {
    batches: Arc<BatchesInHand>,
    own_place: usize,
}

impl Neighbours {
    pub fn join(batches: Arc<BatchesInHand>) -> Self {
        let mut all = batches.lock();
        let own_place = all.len();
        all.push(BatchInHand::default());
        drop(all);
        Self { batches, own_place }
    }

    pub(super) fn show_own_batch(&self, after: InboxId, events: &[LockedEvent]) {
        let events = events.to_vec();
        self.batches.lock()[self.own_place] = BatchInHand { after, events };
    }

    pub(super) fn clear_own_batch(&self) {
        self.batches.lock()[self.own_place] = BatchInHand::default();
    }

    /// Where a search that has come as far as `position` goes on: past the stretch of the queue
    /// that another worker has just searched from there.
    pub(super) fn skip_their_stretch(&self, position: InboxId) -> InboxId {
        let batches = self.batches.lock();
        let begun_by_then = batches.iter().filter(|batch| batch.after <= position);
        let their_ends = begun_by_then.filter_map(|batch| batch.events.last());
        their_ends.fold(position, |end, event| end.max(event.inbox_id))
    }

    /// The other workers' events before `newest` that are about none of these objects.
    pub(super) fn unrelated_events(&self, objects: &[ObjectHash], newest: InboxId) -> Vec<InboxId> {
        let objects: HashSet<&ObjectHash> = objects.iter().collect();
        let is_unrelated =
            |event: &LockedEvent| event.object.is_none_or(|object| !objects.contains(&object));

        let mut unrelated = Vec::new();
        for (place, batch) in self.batches.lock().iter().enumerate() {
            if place == self.own_place {
                continue;
            }
            for event in &batch.events {
                if event.inbox_id < newest && is_unrelated(event) {
                    unrelated.push(event.inbox_id);
                }
            }
        }
        unrelated
    }
}

impl BatchesInHand {
    fn lock(&self) -> MutexGuard<'_, Vec<BatchInHand>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Timestamp;

    fn event(inbox_id: InboxId, object: Option<ObjectHash>) -> LockedEvent {
        LockedEvent {
            inbox_id,
            object,
            bytes: 0,
            seems_claimed: false,
            now: Timestamp::UNIX_EPOCH,
            batch_size: 400,
        }
    }

    fn two_workers() -> (Neighbours, Neighbours) {
        let batches = Arc::new(BatchesInHand::default());
        (Neighbours::join(batches.clone()), Neighbours::join(batches))
    }

    #[test]
    fn a_search_skips_only_a_stretch_that_adjoins_it_and_is_still_in_hand() {
        let (one, other) = two_workers();
        other.show_own_batch(10, &[event(11, None), event(20, None)]);
        assert_eq!(one.skip_their_stretch(9), 9);
        assert_eq!(one.skip_their_stretch(10), 20);
        assert_eq!(one.skip_their_stretch(25), 25);

        other.clear_own_batch();
        assert_eq!(one.skip_their_stretch(10), 10);
    }

    #[test]
    fn an_event_about_one_of_the_objects_is_left_for_postgres_to_find() {
        let (one, other) = two_workers();
        let theirs = [event(1, Some(7)), event(2, Some(8)), event(3, None)];
        other.show_own_batch(0, &theirs);
        assert_eq!(one.unrelated_events(&[7], 10), [2, 3]);
    }
}
