//! Where a search of the queue begins.
//!
//! While an old transaction is open, Postgres cannot clear the rows of finished events, and a
//! search from the start would read them all, each time. So searches begin at a low-water mark,
//! below which nothing was left.
//!
//! An event can still turn up below the mark, by a late commit or by being queued again. A full
//! search, from the start, finds those. It is made each time while it is cheap, and otherwise so
//! seldom that it takes a small share of the time.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::db::queue::PendingWork;
use crate::domain::InboxId;

const START_OF_QUEUE: InboxId = 0;
/// After a full search that took 10 ms, the next one waits 200 times that: 2 s.
const FULL_SEARCH_PAUSE_FACTOR: f64 = 200.0;
const MAX_FULL_SEARCH_PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct LowWaterMark(Mutex<State>);

#[derive(Default)]
struct State {
    mark: InboxId,
    /// The newest event that the last search saw. Older events that were still being stored then
    /// have had a whole poll to commit by the next search, so the mark may rise this far.
    newest_at_last_search: InboxId,
    next_full_search: Option<Instant>,
}

impl LowWaterMark {
    /// Where a worker begins: no event of ours up to this one is known to be queued.
    pub fn get(&self) -> InboxId {
        self.state().mark
    }

    /// Where the search that moves the mark begins.
    pub fn start_of_next_search(&self) -> InboxId {
        let state = self.state();
        match state.next_full_search {
            Some(due) if Instant::now() < due => state.mark,
            _ => START_OF_QUEUE,
        }
    }

    /// Moves the mark by the result of a search that began after `start`.
    pub fn note(&self, start: InboxId, found: &PendingWork) {
        let mut state = self.state();

        let mut mark = state.newest_at_last_search.min(found.newest_event);
        if let Some(oldest_queued) = found.oldest_event {
            mark = mark.min(oldest_queued - 1);
        }
        state.mark = mark;
        state.newest_at_last_search = found.newest_event;

        if start == START_OF_QUEUE {
            let seconds = found.took_seconds * FULL_SEARCH_PAUSE_FACTOR;
            let pause = Duration::try_from_secs_f64(seconds).unwrap_or_default();
            state.next_full_search = Some(Instant::now() + pause.min(MAX_FULL_SEARCH_PAUSE));
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("nothing panics under this lock")
    }
}
