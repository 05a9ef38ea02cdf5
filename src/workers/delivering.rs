//! Each destination has a loop, a connection and a budget of requests of its own, so none delays another.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::Crew;
use crate::config::Destination;
use crate::db;
use crate::services::delivery::dispatch::{self, Finished};

/// How soon retries, and messages that another replica wrote, are noticed.
const POLL: Duration = Duration::from_millis(250);
/// How long a finished attempt waits for others, to be recorded with them.
const GATHER: Duration = Duration::from_millis(5);
const TURN_DEADLINE: Duration = Duration::from_secs(20);

pub async fn deliver(crew: Crew, destination: Arc<Destination>) {
    let (mut sending, mut finished) = (JoinSet::<Finished>::new(), Vec::new());
    let mut booked = crew.messages_written.subscribe();
    loop {
        // At shutdown the requests in flight are finished and recorded, so that they are not sent twice.
        let stopping = crew.stop.is_cancelled();
        if stopping && sending.is_empty() && finished.is_empty() {
            return;
        }
        finished.extend(std::iter::from_fn(|| sending.try_join_next()).flatten());
        let free = if stopping { 0 } else { usize::from(destination.concurrency.get()) - sending.len() };
        let turn = match db::within(
            TURN_DEADLINE,
            dispatch::take_turn(&crew.context, &destination, &finished, free),
        )
        .await
        {
            Ok(turn) => turn,
            Err(_) if stopping => return,
            Err(error) => {
                crew.pause_after(&error).await;
                continue;
            }
        };
        finished.clear();

        let (keys, now) = (crew.keyring.current(), chrono::Utc::now());
        let valid = keys.destinations[&destination.name].iter().filter(|key| key.is_valid_at(now));
        let secrets: Arc<[_]> = valid.map(|key| key.secret.clone()).collect();
        for (lease, message) in turn.leased {
            let (destination, secrets) = (destination.clone(), secrets.clone());
            sending.spawn(async move { dispatch::send(&destination, &secrets, lease, message).await });
        }

        if !turn.behind {
            tokio::select! {
                Some(first) = sending.join_next() => finished.extend(first),
                _ = booked.changed() => {}
                () = tokio::time::sleep(POLL) => {}
                () = crew.stop.cancelled(), if !stopping => {}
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
