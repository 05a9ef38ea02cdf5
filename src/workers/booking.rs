use std::time::Duration;

use tokio::time::Instant;

use super::Crew;
use crate::db;
use crate::services::booking::isolation::Booker;
use crate::services::booking::{requeue_due, sweep};
use crate::services::delivery;

/// How soon events that another replica stored, and retries that have come due, are noticed.
const POLL: Duration = Duration::from_millis(250);
/// Under steady traffic, batches begin at least this far apart, so that they are worth their fixed cost.
const GATHER: Duration = Duration::from_millis(10);
/// The same after a batch of more than a few events.
const GATHER_IN_A_CROWD: Duration = Duration::from_millis(60);
const CROWD: usize = 16;
/// How long a worker moves on through a backlog before it looks again at what it passed over.
const REWIND: Duration = Duration::from_secs(1);
const SWEEP: Duration = Duration::from_secs(5);
const DEADLINE: Duration = Duration::from_secs(5);

pub async fn book(crew: Crew) {
    let mut booker = Booker::new(crew.context.clone());
    let (mut after, mut rewound_at, mut passed_over) = (0, Instant::now(), false);
    while !crew.stop.is_cancelled() {
        let began = Instant::now();
        let progress = match booker.work(after).await {
            Ok(progress) => progress,
            Err(error) => {
                crew.pause_after(&error).await;
                continue;
            }
        };
        if progress.last.is_some() {
            crew.messages_written.send_replace(());
        }
        passed_over |= progress.deferred;
        if progress.more {
            crew.events_queued.notify_one();
        }
        let had_rewound = after == 0;
        after = progress
            .last
            .filter(|_| progress.more && (had_rewound || rewound_at.elapsed() < REWIND))
            .unwrap_or(0);
        if had_rewound {
            rewound_at = began;
        }
        if !progress.more {
            let gather = if progress.taken > CROWD { GATHER_IN_A_CROWD } else { GATHER };
            crew.pause(gather.saturating_sub(began.elapsed())).await;
            if had_rewound && !std::mem::take(&mut passed_over) {
                crew.stop.run_until_cancelled(crew.events_queued.notified()).await;
            }
        }
    }
}

pub async fn watch_queue(crew: Crew) {
    let mut swept_at = Instant::now();
    while crew.pause(POLL).await {
        let look = async {
            if swept_at.elapsed() > SWEEP {
                swept_at = Instant::now();
                sweep(&crew.context).await?;
            }
            let ready = requeue_due(&crew.context).await?;
            if ready.messages {
                delivery::publish(&crew.context).await?;
            }
            Ok::<_, db::Error>(ready)
        };
        match db::within(DEADLINE, look).await {
            Ok(ready) => {
                let wakers = [(ready.events, &crew.events_queued), (ready.lookups, &crew.lookups_due)];
                wakers.into_iter().filter(|(ready, _)| *ready).for_each(|(_, waker)| waker.notify_one());
            }
            Err(error) => crew.pause_after(&error).await,
        }
    }
}
