//! Where a search of the queue begins.
//!
//! While an old transaction is open, Postgres cannot clear the rows of finished events, and a
//! search from the start would read them all, each time. So searches begin at a low-water mark,
//! below which nothing was left.
//!
//! An event can still turn up below the mark, by a late commit or by being queued again. A full
//! search, from the start, finds those. It is made each time while it is cheap, and otherwise so
//! seldom that it takes a small share of the time.
//!
//! A late commit must not be overtaken by the next event of its object meanwhile. So there is a
//! second, safe mark, which stays behind for as long as intake can take to acknowledge an event.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::db::queue::PendingWork;
use crate::domain::InboxId;
use crate::services::group_commit::ANSWER_DEADLINE;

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
    safe_mark: InboxId,
    /// The newest event that each recent search saw, and when. The oldest search is first.
    recently_newest: VecDeque<(Instant, InboxId)>,
    /// Each acknowledged event up to this one was committed before the latest search began.
    committed_up_to: InboxId,
}

impl LowWaterMark {
    /// Where a worker begins: no event of ours up to this one is known to be queued.
    pub fn get(&self) -> InboxId {
        self.state().mark
    }

    /// Like [`Self::get`], and no event that intake has yet to acknowledge can turn up below it.
    pub fn get_safe(&self) -> InboxId {
        self.state().safe_mark
    }

    /// Begins a search that moves the marks. Returns the event after which it is to look.
    pub fn begin_search(&self) -> InboxId {
        let mut state = self.state();
        while let Some(&(seen_at, newest)) = state.recently_newest.front()
            && seen_at.elapsed() > ANSWER_DEADLINE
        {
            state.committed_up_to = newest;
            state.recently_newest.pop_front();
        }

        match state.next_full_search {
            Some(due) if Instant::now() < due => state.safe_mark,
            _ => START_OF_QUEUE,
        }
    }

    /// Moves the marks by the result of a search that began after `start`.
    pub fn note(&self, start: InboxId, found: &PendingWork) {
        let mut state = self.state();

        let mut mark = state.newest_at_last_search.min(found.newest_event);
        if let Some(oldest_queued) = found.oldest_event {
            mark = mark.min(oldest_queued - 1);
        }
        state.mark = mark;
        state.newest_at_last_search = found.newest_event;

        state.safe_mark = mark.min(state.committed_up_to);
        let seen = (Instant::now(), found.newest_event);
        state.recently_newest.push_back(seen);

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

#[cfg(test)]
mod tests {
    use super::*;

    fn search_empty_queue(marks: &LowWaterMark, newest_event: InboxId) {
        let start = marks.begin_search();
        let found = PendingWork {
            oldest_event: None,
            newest_event,
            has_due_lookups: false,
            took_seconds: 1.0,
        };
        marks.note(start, &found);
    }

    #[test]
    fn the_safe_mark_passes_an_event_only_once_intake_can_no_longer_acknowledge_it() {
        let marks = LowWaterMark::default();
        search_empty_queue(&marks, 10);
        search_empty_queue(&marks, 20);
        search_empty_queue(&marks, 30);
        assert_eq!((marks.get(), marks.get_safe()), (20, 0));
        assert_eq!(marks.begin_search(), 0);

        marks.state().recently_newest[0].0 -= ANSWER_DEADLINE;
        search_empty_queue(&marks, 30);
        assert_eq!((marks.get(), marks.get_safe()), (30, 10));
        assert_eq!(marks.begin_search(), 10);
    }
}
