use std::sync::Arc;
use std::time::Duration;

use super::{Supervisor, USUAL_PATIENCE, WorkerContext};
use crate::db;
use crate::services::presence::{HEARTBEAT, Presence};
use crate::services::recovery::retention;
use crate::services::{Context, status};
use crate::telemetry::pulse::Pulse;

const HEARTBEAT_PERIOD: Duration = Duration::from_secs(1);
const FLUSH: Duration = Duration::from_secs(1);
const PRUNE: Duration = Duration::from_secs(3600);

/// These run in every role.
pub fn start_reporting(supervisor: &Supervisor, context: Context, presence: Arc<Presence>) {
    supervisor.every(HEARTBEAT, HEARTBEAT_PERIOD, move || {
        let presence = presence.clone();
        async move { presence.beat().await }
    });

    let own_supervisor = supervisor.clone();
    supervisor.spawn("record activity", USUAL_PATIENCE, move |pulse| {
        record_activity(own_supervisor.clone(), context.clone(), pulse)
    });
}

async fn record_activity(supervisor: Supervisor, context: Context, pulse: Pulse) {
    loop {
        let goes_on = supervisor.pause(FLUSH).await;
        // An outage is reported by those who cannot work, and what was noted is kept.
        _ = pulse.round(status::flush_activity(&context)).await;
        if !goes_on {
            return;
        }
    }
}

pub(super) async fn prune(shared: WorkerContext, pulse: Pulse) {
    let kept_for = shared.config.current().config.retention.bodies.0;
    let period = kept_for.map_or(PRUNE, |kept_for| kept_for.clamp(FLUSH, PRUNE));
    let round = || async {
        let context = shared.context(&shared.chore_db);
        status::forget_old_activity(&context).await?;
        let pruned = retention::prune(&context, false, || pulse.note_progress()).await?;
        if !pruned.is_empty() {
            tracing::info!(
                bodies = pruned.bodies_removed,
                messages = pruned.messages_removed,
                "pruned"
            );
        }
        Ok::<_, db::Error>(())
    };
    // A replica that is restarted often must get its turn too.
    shared
        .supervisor
        .repeat(&pulse, period / 10, period, round)
        .await;
}
