//! Where a search of the queue begins.
//!
//! While an old transaction is open, Postgres cannot clear the rows of finished events, and a search from the start
//! would read them all, each time. So searches begin at a floor below which nothing was left. An event can still
//! turn up below it, by a late commit or by being queued again. A search from the start finds those. It is made
//! each time while it is cheap, and otherwise so seldom that it takes a small share of the time.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::db::queue::Ready;
use crate::domain::InboxId;

/// A search from the start is followed by this many times its own cost without one.
const REST_FACTOR: f64 = 200.0;
const LONGEST_REST: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Floor(Mutex<State>);

#[derive(Default)]
struct State {
    after: InboxId,
    /// As of the last search. Events that were being stored then have had a whole poll to commit by the next.
    newest_event: InboxId,
    next_full_search: Option<Instant>,
}

impl Floor {
    /// For a worker: no event of ours up to this one is known to be queued.
    pub fn get(&self) -> InboxId {
        self.state().after
    }

    /// For the search that moves the floor.
    pub fn start_of_next_search(&self) -> InboxId {
        let state = self.state();
        let rests = state
            .next_full_search
            .is_some_and(|due| Instant::now() < due);
        if rests { state.after } else { 0 }
    }

    /// Takes the result of that search, which began after `start`.
    pub fn note(&self, start: InboxId, ready: &Ready) {
        let mut state = self.state();
        let before_the_oldest = ready.oldest_event.map_or(InboxId::MAX, |oldest| oldest - 1);
        state.after = before_the_oldest
            .min(state.newest_event)
            .min(ready.newest_event);
        state.newest_event = ready.newest_event;

        if start == 0 {
            let rest =
                Duration::try_from_secs_f64(ready.took_seconds * REST_FACTOR).unwrap_or_default();
            state.next_full_search = Some(Instant::now() + rest.min(LONGEST_REST));
        }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.lock().expect("nothing panics under this lock")
    }
}
