//! The loops that report on this replica, look for problems, remove old data, finish an upgrade,
//! and follow up on settlement.

use std::sync::Arc;
use std::time::Duration;

use super::WorkerContext;
use super::supervisor::{DEFAULT_HANG_TIMEOUT, Supervisor};
use crate::config::{LiveConfig, LoadedConfig};
use crate::db::{self, Db};
use crate::services::booking::billing_upgrade::{self, Page};
use crate::services::heartbeat::{HEARTBEAT, HeartbeatSender};
use crate::services::recovery::retention;
use crate::services::{Context, settlement, status};
use crate::telemetry::loop_health::LoopHealth;

const HEARTBEAT_PERIOD: Duration = Duration::from_secs(1);
const ACTIVITY_PERIOD: Duration = Duration::from_secs(1);
const UPGRADE_PERIOD: Duration = Duration::from_secs(5);
const SETTLE_PERIOD: Duration = Duration::from_secs(2);
const MIN_PRUNE_PERIOD: Duration = Duration::from_secs(1);
const MAX_PRUNE_PERIOD: Duration = Duration::from_hours(1);

/// Starts the heartbeat and the record of activity, which run in every role.
pub fn start_reporting(
    supervisor: &Supervisor,
    context: Context,
    heartbeat_sender: Arc<HeartbeatSender>,
) {
    supervisor.every(HEARTBEAT, HEARTBEAT_PERIOD, move || {
        let heartbeat_sender = heartbeat_sender.clone();
        async move { heartbeat_sender.beat().await }
    });

    let own_supervisor = supervisor.clone();
    supervisor.spawn(
        "record activity",
        DEFAULT_HANG_TIMEOUT,
        move |loop_health| record_activity(own_supervisor.clone(), context.clone(), loop_health),
    );
}

/// Writes the activity to the database each period, and once more at shutdown.
async fn record_activity(supervisor: Supervisor, context: Context, loop_health: LoopHealth) {
    let mut is_running = true;
    while is_running {
        is_running = supervisor.pause(ACTIVITY_PERIOD).await;
        // A failure is not logged: the other loops report an outage, and the activity is kept.
        _ = loop_health.round(status::flush_activity(&context)).await;
    }
}

/// Starts the check for problems. It runs in every role, since each sees some that others cannot.
pub fn start_checking_attention(supervisor: &Supervisor, config: LiveConfig, db: Db) {
    let own_supervisor = supervisor.clone();
    supervisor.spawn(
        "check attention",
        DEFAULT_HANG_TIMEOUT,
        move |loop_health| {
            check_attention(
                own_supervisor.clone(),
                config.clone(),
                db.clone(),
                loop_health,
            )
        },
    );
}

async fn check_attention(
    supervisor: Supervisor,
    live: LiveConfig,
    db: Db,
    loop_health: LoopHealth,
) {
    let rounds = async {
        loop {
            wait_for_next_check(&live).await;

            let LoadedConfig { config, keys } = live.current();
            let context = Context {
                config,
                db: db.clone(),
            };
            let round = status::check_attention(&context, &keys);
            supervisor.attempt(&loop_health, round).await;
        }
    };
    supervisor.stop.run_until_cancelled(rounds).await;
}

/// A reload that changes the period ends the wait.
async fn wait_for_next_check(live: &LiveConfig) {
    let period_in_force = || live.current().config.attention.check_every;
    let period = period_in_force();
    let until_changed = async {
        while period_in_force() == period {
            live.next_change().await;
        }
    };
    _ = tokio::time::timeout(period, until_changed).await;
}

/// Reads older events for billing, page after page, until none is left or one has to wait.
pub(super) async fn upgrade_billing(workers: WorkerContext, loop_health: LoopHealth) {
    let round = || upgrade_pages(&workers, &loop_health);
    let supervisor = &workers.supervisor;
    supervisor
        .repeat(&loop_health, Duration::ZERO, UPGRADE_PERIOD, round)
        .await;
}

async fn upgrade_pages(workers: &WorkerContext, loop_health: &LoopHealth) -> db::Result<()> {
    let context = workers.context(&workers.chore_db);
    while !workers.is_stopping() && billing_upgrade::next_page(&context).await? == Page::Done {
        loop_health.note_progress();
    }
    Ok(())
}

/// Posts and checks what has changed in each account's settlement.
pub(super) async fn settle(workers: WorkerContext, loop_health: LoopHealth) {
    let round = || settle_once(&workers, &loop_health);
    let supervisor = &workers.supervisor;
    let repeat = supervisor.repeat(&loop_health, Duration::ZERO, SETTLE_PERIOD, round);
    // What it has not done stays queued, so shutdown need not wait for a long round.
    supervisor.stop.run_until_cancelled(repeat).await;
}

async fn settle_once(workers: &WorkerContext, loop_health: &LoopHealth) -> db::Result<()> {
    let context = workers.context(&workers.chore_db);
    settlement::settle(&context, || loop_health.note_progress()).await
}

/// Applies `[retention]` each hour, or more often if bodies are kept for less than that.
pub(super) async fn prune(workers: WorkerContext, loop_health: LoopHealth) {
    let period = match workers.config.current().config.retention.bodies.0 {
        Some(kept_for) => kept_for.clamp(MIN_PRUNE_PERIOD, MAX_PRUNE_PERIOD),
        None => MAX_PRUNE_PERIOD,
    };
    // A replica that is restarted often must get its turn too.
    let first_wait = period / 10;

    let round = || prune_once(&workers, &loop_health);
    let supervisor = &workers.supervisor;
    supervisor
        .repeat(&loop_health, first_wait, period, round)
        .await;
}

async fn prune_once(workers: &WorkerContext, loop_health: &LoopHealth) -> db::Result<()> {
    let context = workers.context(&workers.chore_db);
    status::forget_old_activity(&context).await?;

    let dry_run = false;
    let pruned = retention::prune(&context, dry_run, || loop_health.note_progress()).await?;
    if !pruned.is_empty() {
        tracing::info!(
            bodies = pruned.bodies_removed,
            evidence = pruned.bodies_expired,
            messages = pruned.messages_removed,
            "pruned"
        );
    }
    Ok(())
}
