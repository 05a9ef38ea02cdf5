//! The loops that read providers' APIs: for look-ups, for reconciliation, and after a restore.

use std::time::Duration;

use super::WorkerContext;
use crate::domain::account::Account;
use crate::services::reconcile::{self, Error, Progress, schedule};
use crate::services::{Context, lookups, restore, settlement};
use crate::telemetry::loop_health::LoopHealth;

pub const CONCURRENT_LOOKUPS: usize = 4;
const RESTORE_POLL: Duration = Duration::from_secs(2);
/// So that a restore whose provider refuses the key does not ask it all the time.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(15);

/// Waits until look-ups are due, and runs them until none is.
pub async fn look_up(workers: WorkerContext, loop_health: LoopHealth) {
    let stop = &workers.supervisor.stop;
    loop {
        let woken = stop.run_until_cancelled(workers.lookups_due.notified());
        if woken.await.is_none() {
            return;
        }
        run_due_lookups(&workers, &loop_health).await;
    }
}

async fn run_due_lookups(workers: &WorkerContext, loop_health: &LoopHealth) {
    while !workers.is_stopping() {
        let context = workers.context(&workers.provider_api_db);
        let round = lookups::run_next(&context);
        let Some(found_one) = workers.supervisor.attempt(loop_health, round).await else {
            continue;
        };
        if !found_one {
            return;
        }

        // The answer is now an event in the queue, and another loop can help with the rest.
        workers.events_queued.notify_one();
        workers.lookups_due.notify_one();
    }
}

/// Reconciles one endpoint on its schedule, and syncs its settlement.
/// Shutdown cuts a run off. Its progress is saved, so a
/// replica resumes it when the lease ends.
pub async fn reconcile(workers: WorkerContext, loop_health: LoopHealth, endpoint: String) {
    let supervisor = &workers.supervisor;
    while !workers.is_stopping() {
        let period = workers.config.current().config.reconcile_every(&endpoint);
        let wait = period.unwrap_or(schedule::POLL).min(schedule::POLL);
        tokio::select! {
            _ = supervisor.pause(wait) => {}
            // The endpoint may have another schedule now.
            () = workers.config.next_change() => continue,
        }

        let context = workers.context(&workers.provider_api_db);
        let round = reconcile_due_accounts(&context, &loop_health, &endpoint);
        let attempt = supervisor.attempt(&loop_health, round);
        supervisor.stop.run_until_cancelled(attempt).await;
    }
}

/// An error from the provider is recorded with its account's run, and does not fail the round. An
/// error of our own does, once every account has had its turn.
async fn reconcile_due_accounts(
    context: &Context,
    loop_health: &LoopHealth,
    endpoint_name: &str,
) -> Result<(), Error> {
    let Some(period) = context.config.reconcile_every(endpoint_name) else {
        return Ok(());
    };
    let endpoint = context.config.endpoint(endpoint_name)?;
    let on_progress = |_: &Account, _: &Progress| loop_health.note_progress();

    let mut result = Ok(());
    for account in reconcile::accounts(context, endpoint).await? {
        match schedule::run_if_due(context, endpoint, &account, period, &on_progress).await {
            Ok(()) => {}
            Err(error @ (Error::Database(_) | Error::Config(_))) => result = Err(error),
            Err(error) => tracing::error!(
                %account,
                %error,
                "reconciliation stopped, and will resume at its next turn"
            ),
        }
    }

    if context.config.reads_settlement(endpoint_name) {
        let on_progress = |_: &Account, _: &settlement::sync::Progress| loop_health.note_progress();
        settlement::schedule::sync_due_accounts(context, endpoint, period, &on_progress).await?;
    }
    result
}

/// Watches for a restore that was left unfinished, and carries it on.
pub async fn finish_restore(workers: WorkerContext, loop_health: LoopHealth) {
    let supervisor = &workers.supervisor;
    let on_progress = |_: &Account, _: &Progress| loop_health.note_progress();

    let mut wait = Duration::ZERO;
    while supervisor.pause(wait).await {
        wait = RESTORE_POLL;
        let context = workers.context(&workers.provider_api_db);
        let round = async {
            let result = restore::continue_in_worker(&context, &on_progress).await;
            match &result {
                Ok(_) | Err(restore::Error::Database(_)) => {}
                Err(_) => wait = PAUSE_AFTER_REFUSAL,
            }
            result
        };
        let attempt = supervisor.attempt(&loop_health, round);
        supervisor.stop.run_until_cancelled(attempt).await;
    }
}
