//! What the workers of one process know of each other's batches.
//!
//! Nearly all queued events before a batch are in the batch of the worker beside it. Knowing their
//! objects spares Postgres a look at each. An event's object never changes, so this cannot go stale.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::db::queue::LockedEvent;
use crate::domain::InboxId;
use crate::providers::ObjectHash;

/// The last batch that each worker has locked.
#[derive(Default)]
pub struct LastBatches(Mutex<Vec<Vec<LockedEvent>>>);

/// One worker's view of the others.
pub struct Neighbours {
    batches: Arc<LastBatches>,
    own_place: usize,
}

impl Neighbours {
    pub fn join(batches: Arc<LastBatches>) -> Self {
        let mut all = batches.lock();
        let own_place = all.len();
        all.push(Vec::new());
        drop(all);
        Self { batches, own_place }
    }

    pub(super) fn show_own_batch(&self, batch: &[LockedEvent]) {
        self.batches.lock()[self.own_place] = batch.to_vec();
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
            for event in batch {
                if event.inbox_id < newest && is_unrelated(event) {
                    unrelated.push(event.inbox_id);
                }
            }
        }
        unrelated
    }
}

impl LastBatches {
    fn lock(&self) -> MutexGuard<'_, Vec<Vec<LockedEvent>>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}
