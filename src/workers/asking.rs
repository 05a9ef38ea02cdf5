//! The loops that ask providers: look-ups as they are needed, and reconciliation on its schedule.

use std::sync::Arc;
use std::time::Duration;

use super::Crew;
use crate::providers::endpoint::Endpoint;
use crate::services::lookups;
use crate::services::reconcile::{self, schedule};

pub const LOOKUPS_AT_ONCE: usize = 4;
const SCHEDULE_POLL: Duration = Duration::from_secs(60);

pub async fn look_up(crew: Crew) {
    while crew.stop.run_until_cancelled(crew.lookups_due.notified()).await.is_some() {
        while !crew.stop.is_cancelled() {
            match lookups::run_next(&crew.context).await {
                Ok(false) => break,
                Ok(true) => {
                    crew.events_queued.notify_one();
                    crew.lookups_due.notify_one();
                }
                Err(error) => crew.pause_after(&error).await,
            }
        }
    }
}

/// Shutdown cuts a run off. Its progress is saved, so a replica resumes it when the lease ends.
pub async fn reconcile(crew: Crew, endpoint: Arc<Endpoint>, every: Duration) {
    while crew.pause(SCHEDULE_POLL.min(every)).await {
        let round = async {
            for account in reconcile::accounts(&crew.context, &endpoint).await.unwrap_or_default() {
                if let Err(error) = schedule::run_if_due(&crew.context, &endpoint, &account, every).await {
                    tracing::error!(%account, %error, "reconciliation stopped, and will resume at its next turn");
                }
            }
        };
        crew.stop.run_until_cancelled(round).await;
    }
}
