//! Each destination has a loop and a budget of requests of its own, so none delays another.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::WorkerContext;
use crate::config::Loaded;
use crate::db;
use crate::services::delivery::dispatch::{self, Finished};
use crate::services::{Context, delivery};
use crate::telemetry::pulse::Pulse;

/// How soon retries, and messages that another replica wrote, are noticed.
const POLL: Duration = Duration::from_millis(250);
/// How long a finished attempt waits for others, to be recorded with them.
const GATHER: Duration = Duration::from_millis(5);
const TURN_DEADLINE: Duration = Duration::from_secs(20);

pub async fn publish(shared: WorkerContext, pulse: Pulse) {
    while !shared.is_stopping() {
        let context = shared.context(&shared.delivery_db);
        let publish = db::within(TURN_DEADLINE, delivery::publish_if_needed(&context));
        if shared.supervisor.attempt(&pulse, publish).await == Some(true) {
            shared.feed_grown.send_replace(());
        }
        tokio::select! {
            () = shared.messages_written.notified() => {}
            _ = shared.supervisor.pause(POLL) => {}
        }
    }
}

pub async fn deliver(shared: WorkerContext, pulse: Pulse, name: String) {
    let (mut sending, mut finished) = (JoinSet::<Finished>::new(), Vec::new());
    let mut feed_grown = shared.feed_grown.subscribe();
    loop {
        // At shutdown the requests in flight are finished and recorded, so that they are not sent twice.
        let stopping = shared.is_stopping();
        if stopping && sending.is_empty() && finished.is_empty() {
            return;
        }
        finished.extend(std::iter::from_fn(|| sending.try_join_next()).flatten());

        let Loaded { config, keys } = shared.config.current();
        let destination = config.destinations[&name].clone();
        let context = Context {
            config,
            db: shared.delivery_db.clone(),
        };
        let concurrency = if stopping {
            0
        } else {
            usize::from(destination.concurrency.get())
        };
        let free = concurrency.saturating_sub(sending.len());
        let turn = db::within(
            TURN_DEADLINE,
            dispatch::take_turn(&context, &destination, &finished, free),
        );
        let turn = match shared.supervisor.attempt(&pulse, turn).await {
            Some(turn) => turn,
            None if stopping => return,
            None => continue,
        };
        finished.clear();

        let now = chrono::Utc::now();
        let valid = keys.destinations[&name]
            .iter()
            .filter(|key| key.is_valid_at(now));
        let secrets: Arc<[_]> = valid.map(|key| key.secret.clone()).collect();
        for (lease, message) in turn.leased {
            let (destination, secrets) = (destination.clone(), secrets.clone());
            sending
                .spawn(async move { dispatch::send(&destination, &secrets, lease, message).await });
        }

        if !turn.behind {
            tokio::select! {
                Some(first) = sending.join_next() => finished.extend(first),
                _ = feed_grown.changed() => {}
                () = tokio::time::sleep(POLL) => {}
                () = shared.supervisor.stop.cancelled(), if !stopping => {}
            }
        }
        let gather = async {
            while let Some(next) = sending.join_next().await {
                finished.extend(next);
            }
        };
        _ = tokio::time::timeout(GATHER, gather).await;
    }
}
