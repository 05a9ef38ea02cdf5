//! What a sync and an import do before and after they read an account: set its start, hold its
//! lease, and record how far it is complete.

use std::collections::BTreeSet;
use std::time::Duration;

use chrono::SubsecRound;

use super::error::Error;
use crate::db::settlement::accounts::{self, Lease};
use crate::db::settlement::payouts;
use crate::db::settlement::work::{self, WHOLE_ACCOUNT, Work};
use crate::db::{self, Db};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::settlement::start::Start;
use crate::domain::time_span::TimeSpan;
use crate::providers::settlement::Settlement;
use crate::services::{Context, journal, mismatches};

/// A run that gives no sign of life for this long counts as dead.
pub const LEASE: Duration = Duration::from_secs(60);
const RENEW_LEASE_EVERY: Duration = Duration::from_secs(LEASE.as_secs() / 3);

/// Gives the account a start no later than `since`, and takes its lease from whoever has it. While
/// it is leased, its checks wait: they would take lines that are on their way for missing.
pub async fn begin(
    context: &Context,
    account: &Account,
    provider: &dyn Settlement,
    since: Timestamp,
) -> db::Result<Lease> {
    let start = Start {
        at: since.trunc_subsecs(0),
        has_opening_balance: provider.tells_balance(),
    };

    // It may have to queue every line of the account.
    let mut tx = context.db.begin_long().await?;
    db::schema::require_own(&mut tx).await?;
    journal::lock(&mut tx, account).await?;

    let old_start = accounts::start_of(&mut tx, account)
        .await?
        .map(|old| old.at);
    if old_start.is_none_or(|old| start.at < old) {
        accounts::start_by(&mut tx, account, start).await?;
        work::add_stored_records(&mut tx, account, old_start).await?;
    }

    let lease = Lease::take(&mut tx, account, LEASE).await?;
    tx.commit().await?;
    Ok(lease)
}

/// Does `work`, and keeps the lease meanwhile, since one page can outlast it. Then gives it up, and
/// records how the work has ended.
pub async fn under_lease<T>(
    db: &Db,
    lease: &Lease,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let renew_for_ever = async {
        loop {
            tokio::time::sleep(RENEW_LEASE_EVERY).await;
            let renew = async {
                lease
                    .renew(&mut *db.conn().await?, None::<&()>, LEASE)
                    .await
            };
            // If the lease is lost, the next checkpoint notices.
            _ = db::within(RENEW_LEASE_EVERY, renew).await;
        }
    };
    let result = tokio::select! {
        result = work => result,
        never = renew_for_ever => never,
    };

    let cause = result.as_ref().err().map(Error::to_string);
    let storable_cause = cause.as_deref().map(mismatches::storable);
    let error = storable_cause.as_ref().and_then(|cause| cause.as_str());
    lease.release(&mut *db.conn().await?, error).await?;
    result
}

/// Records that all lines of the span are booked, and queues the checks that have waited for that.
pub async fn complete(
    db: &Db,
    lease: &Lease,
    provider: &dyn Settlement,
    span: TimeSpan,
) -> db::Result<()> {
    let account = &lease.account;
    let mut span = TimeSpan {
        from: span.from.trunc_subsecs(0),
        ..span
    };

    let mut tx = db.begin_long().await?;
    // Or a check could begin to wait for a time that has just passed.
    journal::lock(&mut tx, account).await?;
    lease.complete(&mut tx, span).await?;

    // Reports come in any order, and the user can leave one out.
    if provider.api().is_none() {
        let last_lines = payouts::last_lines(&mut tx, account).await?;
        if let Some(until) = end_of_unbroken_batches(provider, last_lines) {
            lease.end_coverage_at(&mut tx, until).await?;
            span.until = until;
        }
    }

    work::wake(&mut tx, account, span.until).await?;
    work::add(&mut tx, account, &[(Work::Balance, WHOLE_ACCOUNT)]).await?;
    tx.commit().await
}

/// The time of the last line before the first batch that is missing.
fn end_of_unbroken_batches(
    provider: &dyn Settlement,
    last_lines: Vec<(String, Timestamp)>,
) -> Option<Timestamp> {
    let numbered = |(payout_id, at): (String, _)| Some((provider.batch_number(&payout_id)?, at));
    let batches: BTreeSet<(i64, Timestamp)> = last_lines.into_iter().filter_map(numbered).collect();

    let (mut last_number, mut until) = *batches.first()?;
    for (number, at) in batches {
        if number > last_number.saturating_add(1) {
            break;
        }
        last_number = number;
        until = until.max(at);
    }
    Some(until)
}
