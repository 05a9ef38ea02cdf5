//! Reconciliation at intervals, from where each account is known to be complete.

use std::time::Duration;

use super::pass::Pass;
use super::{Error, LEASE, Progress, Request, client};
use crate::db::{self, reconciliations};
use crate::domain::account::Account;
use crate::providers;
use crate::providers::endpoint::Endpoint;
use crate::services::Context;

/// The newest payments are left for the next run, as their webhooks may still be on the way.
const SETTLING: Duration = Duration::from_secs(300);
/// Each run reads again the end of the last, since a provider's lists can lag.
const OVERLAP: Duration = Duration::from_secs(3600);

/// How often a replica looks for a run that is due, unless runs are closer than that.
pub const POLL: Duration = Duration::from_secs(60);

/// Coverage that is older than this has missed a whole turn.
pub fn longest_coverage_age(provider: &str, every: Duration) -> Duration {
    let list_lag = providers::api_of(provider).and_then(|api| api.longest_list_lag().to_std().ok());
    2 * every + SETTLING + POLL + list_lag.unwrap_or_default()
}

/// Runs the account's reconciliation if it is due and no other replica has it. An account that has had
/// no webhook, fruitful hint or reconciliation is left alone, since nothing could show that the API key is its own.
pub async fn run_if_due(
    context: &Context,
    endpoint: &Endpoint,
    account: &Account,
    every: Duration,
    on_progress: &(dyn Fn(&Account, &Progress) + Sync),
) -> Result<(), Error> {
    let mut conn = context.db.conn().await?;
    db::schema::require_own(&mut conn).await?;
    let until = db::now(&mut conn).await? - SETTLING.min(every);
    let covered = match reconciliations::coverage(&mut conn, account).await? {
        Some(span) => Some(span),
        None => {
            // Webhooks can be lost before the first one arrives.
            let served_since = db::accounts::served_since(&mut conn, account).await?;
            let first_event = reconciliations::first_event_at(&mut conn, account).await?;
            let start = first_event.map(|first| first.min(served_since.unwrap_or(first)));
            start.map(|start| (start, start))
        }
    };
    let Some((from, done)) = covered.filter(|(_, done)| *done <= until - every) else {
        return Ok(());
    };
    let since = (done - OVERLAP).max(from);
    let client = client(context, endpoint, account)?;
    let Some((run, saved)) =
        reconciliations::begin(&mut conn, account, "schedule", (since, until), LEASE, false)
            .await?
    else {
        return Ok(());
    };
    drop(conn);

    let request = Request {
        since,
        until: None,
        label: String::new(),
        quiet: false,
        trust_key: false,
        asks_about_all_open: false,
        takes_over: false,
        on_progress,
    };
    let counts = Pass::new(context, &client, run, saved.unwrap_or_default(), &request)
        .run(every)
        .await?;
    let super::Counts {
        compared,
        missing,
        wrong,
        unknown_to_provider,
        mended,
        events_recovered,
    } = counts;
    tracing::info!(%account, compared, missing, wrong, unknown_to_provider, mended, events_recovered, "reconciled");
    Ok(())
}
