use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Crew;
use crate::services::recovery::retention;
use crate::services::{Context, status};

const FLUSH: Duration = Duration::from_secs(1);
const PRUNE: Duration = Duration::from_secs(3600);

/// Runs in every role.
pub async fn flush_activity(context: Context, stop: CancellationToken) {
    loop {
        let stopping = stop.run_until_cancelled(tokio::time::sleep(FLUSH)).await.is_none();
        // An outage is reported by those who cannot work, and what was noted is kept.
        _ = status::flush_activity(&context).await;
        if stopping {
            return;
        }
    }
}

pub(super) async fn prune(crew: Crew) {
    let every = crew.context.config.retention.bodies.0.map_or(PRUNE, |kept_for| kept_for.clamp(FLUSH, PRUNE));
    // A replica that is restarted often must get its turn too.
    let mut wait = every / 10;
    while crew.pause(std::mem::replace(&mut wait, every)).await {
        let prune = async {
            status::forget_old_activity(&crew.context).await?;
            retention::prune(&crew.context, false).await
        };
        match crew.stop.run_until_cancelled(prune).await {
            Some(Ok(pruned)) if !pruned.is_empty() => {
                tracing::info!(bodies = pruned.bodies_removed, messages = pruned.messages_removed, "pruned")
            }
            Some(Err(error)) => crew.pause_after(&error).await,
            _ => {}
        }
    }
}
