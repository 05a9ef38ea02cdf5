//! Syncs at the intervals of reconciliation, from where each account is known to be complete.

use std::time::Duration;

use super::error::Error;
use super::sync::{self, OVERLAP, OnProgress, SyncRequest};
use crate::db::settlement::accounts::{self, SettledAccount};
use crate::db::{self, reconciliations};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::providers::endpoint::Endpoint;
use crate::services::Context;

/// A sync that has failed is tried again after this long, unless its turn comes sooner.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_mins(15);

/// Syncs each of the endpoint's accounts that is due. An error from the provider is recorded with
/// its account. One of our own is returned, once every account has had its turn.
pub async fn sync_due_accounts(
    context: &Context,
    endpoint: &Endpoint,
    every: Duration,
    on_progress: OnProgress<'_>,
) -> db::Result<()> {
    let mut result = Ok(());
    for account in sync::known_accounts(context, endpoint).await? {
        match sync_if_due(context, endpoint, &account, every, on_progress).await {
            Ok(()) | Err(Error::TakenOver) => {}
            Err(Error::Database(error)) => result = Err(error),
            Err(error) => tracing::error!(
                %account,
                %error,
                "the sync of settlement stopped, and will resume at its next turn"
            ),
        }
    }
    result
}

async fn sync_if_due(
    context: &Context,
    endpoint: &Endpoint,
    account: &Account,
    every: Duration,
    on_progress: OnProgress<'_>,
) -> Result<(), Error> {
    let mut conn = context.db.conn().await?;
    db::schema::require_own(&mut conn).await?;
    let now = db::now(&mut conn).await?;

    let since = match accounts::read(&mut conn, account).await? {
        Some(stored) if is_due(&stored, every, now) => None,
        Some(_) => return Ok(()),
        // Reconciliation has shown that the key is this account's. How far back the journal goes
        // is for the operator to say, since a start never moves forward.
        None if reconciliations::coverage(&mut conn, account)
            .await?
            .is_some() =>
        {
            Some(now - OVERLAP)
        }
        None => return Ok(()),
    };
    drop(conn);

    let request = SyncRequest {
        since,
        trust_key: false,
        on_progress,
    };
    let counts = Box::pin(sync::sync(context, endpoint, account, &request)).await?;
    tracing::info!(
        %account,
        lines = counts.lines_new,
        payouts = counts.payouts_new,
        "synced settlement"
    );
    Ok(())
}

fn is_due(stored: &SettledAccount, every: Duration, now: Timestamp) -> bool {
    let is_unfinished = stored.progress.is_some() || stored.complete_until.is_none();
    let pause = if is_unfinished {
        every.min(PAUSE_AFTER_FAILURE)
    } else {
        every
    };
    !stored.is_leased && stored.last_read_at.is_none_or(|last| last + pause <= now)
}
