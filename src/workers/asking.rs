//! The loops that ask providers: look-ups as they are needed, reconciliation on its schedule, and after a restore.

use std::time::Duration;

use super::WorkerContext;
use crate::domain::account::Account;
use crate::services::reconcile::{self, Error, Progress, schedule};
use crate::services::{Context, lookups, restore};
use crate::telemetry::pulse::Pulse;

pub const LOOKUPS_AT_ONCE: usize = 4;
const RESTORE_POLL: Duration = Duration::from_secs(2);
/// So that a restore whose provider refuses the key does not ask it all the time.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(15);

pub async fn look_up(shared: WorkerContext, pulse: Pulse) {
    let supervisor = &shared.supervisor;
    while supervisor
        .stop
        .run_until_cancelled(shared.lookups_due.notified())
        .await
        .is_some()
    {
        while !shared.is_stopping() {
            let context = shared.context(&shared.asking_db);
            match supervisor
                .attempt(&pulse, lookups::run_next(&context))
                .await
            {
                Some(false) => break,
                Some(true) => {
                    shared.events_queued.notify_one();
                    shared.lookups_due.notify_one();
                }
                None => {}
            }
        }
    }
}

/// Shutdown cuts a run off. Its progress is saved, so a replica resumes it when the lease ends.
pub async fn reconcile(shared: WorkerContext, pulse: Pulse, endpoint: String) {
    let supervisor = &shared.supervisor;
    while !shared.is_stopping() {
        let every = shared.config.current().config.reconcile_every(&endpoint);
        let wait = every.map_or(schedule::POLL, |every| every.min(schedule::POLL));
        tokio::select! {
            _ = supervisor.pause(wait) => {}
            // It may have another schedule now.
            () = shared.config.next_change() => continue,
        }

        let context = shared.context(&shared.asking_db);
        let round = supervisor.attempt(&pulse, reconcile_what_is_due(&context, &pulse, &endpoint));
        supervisor.stop.run_until_cancelled(round).await;
    }
}

/// What a provider says stands with its account's run. Any other error is the loop's own.
async fn reconcile_what_is_due(
    context: &Context,
    pulse: &Pulse,
    endpoint: &str,
) -> Result<(), Error> {
    let Some(every) = context.config.reconcile_every(endpoint) else {
        return Ok(());
    };
    let endpoint = context.config.endpoint(endpoint)?;
    let on_progress = |_: &Account, _: &Progress| pulse.note_progress();

    let mut own_error = None;
    for account in reconcile::accounts(context, endpoint).await? {
        match schedule::run_if_due(context, endpoint, &account, every, &on_progress).await {
            Ok(()) => {}
            Err(error @ (Error::Database(_) | Error::Config(_))) => own_error = Some(error),
            Err(error) => {
                tracing::error!(%account, %error, "reconciliation stopped, and will resume at its next turn")
            }
        }
    }
    own_error.map_or(Ok(()), Err)
}

pub async fn finish_restore(shared: WorkerContext, pulse: Pulse) {
    let supervisor = &shared.supervisor;
    let on_progress = |_: &Account, _: &Progress| pulse.note_progress();
    let mut wait = Duration::ZERO;
    while supervisor.pause(wait).await {
        let context = shared.context(&shared.asking_db);
        let mut was_refused = false;
        let round = async {
            let result = restore::carry_on(&context, &on_progress).await;
            was_refused =
                matches!(&result, Err(error) if !matches!(error, restore::Error::Database(_)));
            result
        };
        supervisor
            .stop
            .run_until_cancelled(supervisor.attempt(&pulse, round))
            .await;
        wait = if was_refused {
            PAUSE_AFTER_REFUSAL
        } else {
            RESTORE_POLL
        };
    }
}
