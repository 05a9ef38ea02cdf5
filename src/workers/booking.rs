use std::time::Duration;

use tokio::time::Instant;

use super::WorkerContext;
use crate::db;
use crate::domain::InboxId;
use crate::services::booking::chores;
use crate::services::booking::isolation::Booker;
use crate::telemetry::pulse::Pulse;

/// How soon events that another replica stored, and retries that have come due, are noticed.
const POLL: Duration = Duration::from_millis(250);
/// Under steady traffic, batches begin at least this far apart, so that they are worth their fixed cost.
const GATHER: Duration = Duration::from_millis(10);
/// The same after a batch of more than a few events.
const GATHER_IN_A_CROWD: Duration = Duration::from_millis(60);
const CROWD: usize = 16;
/// How long a worker moves on through a backlog before it looks again at what it passed over.
const REWIND: Duration = Duration::from_secs(1);
const DEADLINE: Duration = Duration::from_secs(20);

pub async fn book(shared: WorkerContext, pulse: Pulse) {
    let supervisor = &shared.supervisor;
    let mut booker = Booker::new(shared.context(&shared.booking_db));
    // The last event of a backlog that was taken. Without one, the worker begins at the floor.
    let mut reached: Option<InboxId> = None;
    let mut rewound_at = Instant::now();
    let mut passed_over = false;

    while !shared.is_stopping() {
        let began = Instant::now();
        booker.context = shared.context(&shared.booking_db);
        let after = reached.unwrap_or_else(|| shared.floor.get());
        let Some(progress) = supervisor.attempt(&pulse, booker.work(after)).await else {
            continue;
        };

        if progress.last.is_some() && !booker.context.config.destinations.is_empty() {
            shared.messages_written.notify_one();
        }
        passed_over |= progress.deferred;
        if progress.more {
            shared.events_queued.notify_one();
        }

        let had_rewound = reached.is_none();
        let goes_on = progress.more && (had_rewound || rewound_at.elapsed() < REWIND);
        reached = progress.last.filter(|_| goes_on);
        if had_rewound {
            rewound_at = began;
        }

        if !progress.more {
            let gather = if progress.taken > CROWD {
                GATHER_IN_A_CROWD
            } else {
                GATHER
            };
            supervisor
                .pause(gather.saturating_sub(began.elapsed()))
                .await;
            if had_rewound && !std::mem::take(&mut passed_over) {
                supervisor
                    .stop
                    .run_until_cancelled(shared.events_queued.notified())
                    .await;
            }
        }
    }
}

pub async fn watch_queue(shared: WorkerContext, pulse: Pulse) {
    let look = async || {
        let start = shared.floor.start_of_next_search();
        let context = shared.context(&shared.booking_db);
        let ready = db::within(DEADLINE, chores::requeue_due(&context, start)).await?;
        shared.floor.note(start, &ready);

        if ready.oldest_event.is_some() {
            shared.events_queued.notify_one();
        }
        if ready.lookups {
            shared.lookups_due.notify_one();
        }
        Ok::<_, db::Error>(())
    };
    while shared.supervisor.pause(POLL).await {
        shared.supervisor.attempt(&pulse, look()).await;
    }
}
