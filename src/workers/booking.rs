//! The loops that book queued events, and that watch the queue for them.

use std::time::Duration;

use tokio::time::Instant;

use super::WorkerContext;
use super::low_water_mark::LowWaterMark;
use crate::db;
use crate::domain::InboxId;
use crate::providers::ObjectHash;
use crate::services::booking::{Booker, Neighbours, QueueSearch, RoundProgress, chores};
use crate::telemetry::loop_health::LoopHealth;

/// How soon events that another replica stored, and retries that have come due, are noticed.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const POLL_DEADLINE: Duration = Duration::from_secs(20);

/// Under steady traffic, batches begin at least this far apart, so that each is worth its fixed
/// cost.
const BATCH_INTERVAL: Duration = Duration::from_millis(10);
/// The interval after a batch of more than [`SMALL_BATCH`] events.
const BATCH_INTERVAL_UNDER_LOAD: Duration = Duration::from_millis(60);
const SMALL_BATCH: usize = 16;

/// How long a worker moves on through a backlog before it looks again at what it has skipped.
/// Until then, each search for predecessors reads those events too.
const REWIND_INTERVAL: Duration = Duration::from_millis(250);
/// The interval once it has skipped most of a batch, since it must get past such a stretch.
const REWIND_INTERVAL_WHEN_BLOCKED: Duration = Duration::from_secs(1);
/// After this many passes through the queue that booked nothing, what is left is locked for long.
/// The worker then tries again only with each poll, or when new events come.
const MOST_IDLE_PASSES: u32 = 10;

/// Books batch after batch, until the service stops.
pub async fn book(workers: WorkerContext, loop_health: LoopHealth) {
    let supervisor = &workers.supervisor;
    let neighbours = Neighbours::join(workers.batches_in_hand.clone());
    let mut booker = Booker::beside(workers.context(&workers.booking_db), neighbours);
    let mut position = QueuePosition::new();

    while !workers.is_stopping() {
        let began_at = Instant::now();
        // The configuration may have been reloaded.
        booker.context = workers.context(&workers.booking_db);

        let search = position.next_search(&workers.low_water_mark);
        let Some(progress) = supervisor
            .attempt(&loop_health, booker.book_next(search))
            .await
        else {
            continue;
        };

        let has_destinations = !booker.context.config.destinations.is_empty();
        if progress.taken > 0 && has_destinations {
            workers.messages_written.notify_one();
        }

        match position.advance(&progress, began_at) {
            // Another worker can help with the backlog, unless that is stuck.
            Next::MoreOfTheBacklog if progress.has_booked => workers.events_queued.notify_one(),
            Next::MoreOfTheBacklog => {}
            Next::SearchAgain => {
                supervisor.pause(rest_after(&progress, began_at)).await;
            }
            Next::WaitForEvents => {
                supervisor.pause(rest_after(&progress, began_at)).await;
                let new_events = workers.events_queued.notified();
                supervisor.stop.run_until_cancelled(new_events).await;
            }
        }
    }
}

fn rest_after(progress: &RoundProgress, began_at: Instant) -> Duration {
    let interval = if progress.taken > SMALL_BATCH {
        BATCH_INTERVAL_UNDER_LOAD
    } else {
        BATCH_INTERVAL
    };
    interval.saturating_sub(began_at.elapsed())
}

/// What a worker does after a batch.
enum Next {
    MoreOfTheBacklog,
    /// It has reached the end of the queue, but may have left events behind.
    SearchAgain,
    /// It has seen the whole queue, and left nothing that it could book soon.
    WaitForEvents,
}

/// Where a worker is in the queue. It moves on through a backlog, so that it does not read the same
/// busy events again and again. Now and then it goes back to the start for those.
struct QueuePosition {
    /// The last event that it took of a backlog. Without one, it begins at the start.
    last_taken: Option<InboxId>,
    /// When it last began at the start.
    rewound_at: Instant,
    /// How long it moves on from there.
    rewind_interval: Duration,
    /// It has skipped events since it last saw the whole queue in one batch.
    has_skipped: bool,
    /// The objects of the events that it has skipped since it began at the start.
    skipped_objects: Vec<ObjectHash>,
    /// How many passes in a row have skipped events, since it last booked one.
    idle_passes: u32,
}

impl QueuePosition {
    fn new() -> Self {
        Self {
            last_taken: None,
            rewound_at: Instant::now(),
            rewind_interval: REWIND_INTERVAL,
            has_skipped: false,
            skipped_objects: Vec::new(),
            idle_passes: 0,
        }
    }

    fn next_search(&self, low_water_mark: &LowWaterMark) -> QueueSearch {
        QueueSearch {
            after: self.last_taken.unwrap_or_else(|| low_water_mark.get()),
            is_within_backlog: self.last_taken.is_some(),
            passed_over: self.skipped_objects.clone(),
            finished_up_to: low_water_mark.get_safe(),
        }
    }

    fn rewind(&mut self) {
        self.last_taken = None;
        self.skipped_objects.clear();
    }

    /// Moves past a batch that began at this time.
    fn advance(&mut self, progress: &RoundProgress, began_at: Instant) -> Next {
        let was_from_start = self.last_taken.is_none();
        if was_from_start {
            self.rewound_at = began_at;
            self.rewind_interval = REWIND_INTERVAL;
        }
        if progress.skipped > progress.taken / 2 {
            self.rewind_interval = REWIND_INTERVAL_WHEN_BLOCKED;
        }
        self.has_skipped |= progress.has_skipped;
        self.skipped_objects.extend(&progress.skipped_objects);
        if progress.has_booked {
            self.idle_passes = 0;
        }

        if progress.has_more {
            let must_rewind = !was_from_start && self.rewound_at.elapsed() >= self.rewind_interval;
            if must_rewind {
                self.rewind();
            } else {
                self.last_taken = progress.last_taken;
            }
            return Next::MoreOfTheBacklog;
        }

        self.rewind();
        self.idle_passes = if self.has_skipped {
            self.idle_passes.saturating_add(1)
        } else {
            0
        };
        if self.idle_passes > MOST_IDLE_PASSES {
            self.has_skipped = false;
            return Next::WaitForEvents;
        }
        if !was_from_start {
            // What it has left on its way is the rest of the backlog, and has waited long enough.
            let has_booked_in_this_pass = self.idle_passes <= 1;
            if self.has_skipped && has_booked_in_this_pass {
                return Next::MoreOfTheBacklog;
            }
            return Next::SearchAgain;
        }
        if self.has_skipped {
            self.has_skipped = false;
            return Next::SearchAgain;
        }
        Next::WaitForEvents
    }
}

/// Queues what has come due, and wakes the loops that have work.
pub async fn watch_queue(workers: WorkerContext, loop_health: LoopHealth) {
    while workers.supervisor.pause(POLL_INTERVAL).await {
        workers
            .supervisor
            .attempt(&loop_health, poll(&workers))
            .await;
    }
}

async fn poll(workers: &WorkerContext) -> db::Result<()> {
    let start = workers.low_water_mark.begin_search();
    let context = workers.context(&workers.booking_db);
    let pending = db::within(POLL_DEADLINE, chores::requeue_due(&context, start)).await?;
    workers.low_water_mark.note(start, &pending);

    if pending.oldest_event.is_some() {
        workers.events_queued.notify_one();
    }
    if pending.has_due_lookups {
        workers.lookups_due.notify_one();
    }
    Ok(())
}
