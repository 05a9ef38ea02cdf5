//! The loops that publish messages to the feed, route them and deliver them. Each destination has
//! a loop and a budget of requests of its own, so none delays another.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;

use super::WorkerContext;
use super::attempts::Attempts;
use crate::db;
use crate::services::delivery::dispatch::{self, DueDelivery};
use crate::services::delivery::routing;
use crate::services::{Context, delivery};
use crate::telemetry::loop_health::LoopHealth;

/// How soon retries, and messages that another replica wrote, are noticed.
const POLL: Duration = Duration::from_millis(250);
/// A sender is woken when it has work. Should that fail, it finds the work itself after this long.
const SENDER_POLL: Duration = Duration::from_secs(5);
/// The first wait for a destination that was too busy to be routed to. It doubles up to [`POLL`].
const BUSY_WAIT: Duration = Duration::from_millis(2);
/// How long a finished attempt waits for others, to be recorded with them.
const BATCHING_WAIT: Duration = Duration::from_millis(5);
const TURN_DEADLINE: Duration = Duration::from_secs(20);

/// What wakes each destination's sender, by the destination's name.
#[derive(Default)]
pub struct SenderBells(Mutex<HashMap<String, Arc<Notify>>>);

impl SenderBells {
    fn of(&self, destination: &str) -> Arc<Notify> {
        let mut bells = self.0.lock().expect("nothing panics under this lock");
        bells.entry(destination.to_owned()).or_default().clone()
    }
}

/// Numbers the messages that have committed, and wakes the loop that routes them.
pub async fn publish(workers: WorkerContext, loop_health: LoopHealth) {
    while !workers.is_stopping() {
        let context = workers.context(&workers.delivery_db);
        let round = db::within(TURN_DEADLINE, delivery::publish_if_needed(&context));
        let published = workers.supervisor.attempt(&loop_health, round).await;
        if published == Some(true) {
            workers.routing_due.notify_one();
        }

        tokio::select! {
            () = workers.messages_written.notified() => {}
            _ = workers.supervisor.pause(POLL) => {}
        }
    }
}

/// Makes deliveries of the feed's new messages, and wakes each sender that has work. So a
/// destination that gets nothing costs next to nothing.
pub async fn route(workers: WorkerContext, loop_health: LoopHealth) {
    let mut busy_wait = BUSY_WAIT;
    while !workers.is_stopping() {
        let context = workers.context(&workers.delivery_db);
        let round = db::within(TURN_DEADLINE, routing::route(&context));
        let Some(routed) = workers.supervisor.attempt(&loop_health, round).await else {
            continue;
        };
        for destination in &routed.with_work {
            workers.sender_bells.of(destination).notify_one();
        }

        let is_stuck = routed.is_behind_feed && !routed.has_advanced;
        let wait = match (routed.is_behind_feed, is_stuck) {
            (false, _) => POLL,
            (true, true) => busy_wait,
            (true, false) => Duration::ZERO,
        };
        busy_wait = if is_stuck {
            (busy_wait * 2).min(POLL)
        } else {
            BUSY_WAIT
        };
        tokio::select! {
            () = workers.routing_due.notified() => {}
            _ = workers.supervisor.pause(wait) => {}
        }
    }
}

/// Delivers to one destination, in turns. A turn records the attempts that have finished, and
/// leases as many deliveries as there is room for.
pub async fn deliver(workers: WorkerContext, loop_health: LoopHealth, destination_name: String) {
    let mut attempts = Attempts::default();
    let bell = workers.sender_bells.of(&destination_name);

    loop {
        // At shutdown the attempts in flight are finished and recorded, so none is sent twice.
        let is_stopping = workers.is_stopping();
        if is_stopping && attempts.is_empty() {
            return;
        }
        attempts.collect_finished();

        let loaded = workers.config.current();
        let destination = &loaded.config.destinations[&destination_name];
        let context = Context {
            config: loaded.config.clone(),
            db: workers.delivery_db.clone(),
        };
        let room = if is_stopping {
            attempts.give_back_waiting();
            0
        } else {
            attempts.room_at(destination)
        };

        let report = attempts.take_report();
        let record_and_lease = dispatch::record_and_lease(&context, destination, &report, room);
        let round = db::within(TURN_DEADLINE, record_and_lease);
        let supervised = workers.supervisor.attempt(&loop_health, round);
        let Some(turn) = attempts.send_during(supervised).await else {
            if is_stopping {
                return;
            }
            attempts.keep(report);
            continue;
        };
        // A busy sender holds its lock nearly all the time, so the router may have given up on it.
        if turn.awaits_routing {
            workers.routing_due.notify_one();
        }

        let channel = &loaded.keys.destinations[&destination_name];
        for DueDelivery { delivery, wait } in turn.leased {
            let destination = destination.clone();
            let channel = channel.clone();
            let lease = delivery.lease;
            let attempt = async move {
                if !wait.is_zero() {
                    tokio::time::sleep(wait).await;
                }
                dispatch::send(&destination, &channel, delivery).await
            };
            attempts.add(lease, Box::pin(attempt));
        }

        let awaits_last_attempts = is_stopping && !attempts.is_empty();
        let next_look = turn.limited_for.unwrap_or(SENDER_POLL).min(SENDER_POLL);
        tokio::select! {
            () = attempts.wait_for_news() => {}
            () = bell.notified() => {}
            () = tokio::time::sleep(next_look) => {}
            () = workers.supervisor.stop.cancelled(), if !awaits_last_attempts => {}
        }
        _ = tokio::time::timeout(BATCHING_WAIT, attempts.wait_for_full_report()).await;
    }
}
