//! Reconciliation at intervals, from where each account is known to be complete.

use std::time::Duration;

use chrono::Datelike;

use super::error::Error;
use super::progress::Progress;
use super::request::{ReconcileRequest, Sweep};
use super::run::{ActiveRun, LEASE};
use super::stages;
use crate::db;
use crate::db::reconciliations::{self, IfLeased};
use crate::domain::account::Account;
use crate::domain::time_span::TimeSpan;
use crate::providers;
use crate::providers::endpoint::Endpoint;
use crate::services::Context;
use crate::services::provider_api::ApiClient;

/// The label of a scheduled run's row.
const LABEL: &str = "schedule";
/// Payments newer than this are left for the next run, as their webhooks may still be on the way.
const WEBHOOK_GRACE: Duration = Duration::from_secs(300);
/// Each run reads again the end of the last, since a provider's lists can lag.
const OVERLAP: Duration = Duration::from_secs(3600);

/// How often a replica looks for a run that is due, unless runs are closer than that.
pub const POLL: Duration = Duration::from_secs(60);

/// Coverage that is older than this has missed a whole run.
pub fn longest_coverage_age(provider: &str, every: Duration) -> Duration {
    let list_lag = match providers::api_of(provider) {
        Some(api) => api.longest_list_lag().to_std().unwrap_or_default(),
        None => Duration::ZERO,
    };
    2 * every + WEBHOOK_GRACE + POLL + list_lag
}

/// Runs the account's reconciliation if it is due and no other replica has it.
pub async fn run_if_due(
    context: &Context,
    endpoint: &Endpoint,
    account: &Account,
    every: Duration,
    on_progress: &(dyn Fn(&Account, &Progress) + Sync),
) -> Result<(), Error> {
    let mut conn = context.db.conn().await?;
    db::schema::require_own(&mut conn).await?;
    let until = db::now(&mut conn).await? - WEBHOOK_GRACE.min(every);
    let Some(covered) = covered_so_far(&mut conn, account).await? else {
        return Ok(());
    };
    let is_due = covered.until <= until - every;
    if !is_due {
        return Ok(());
    }

    let since = (covered.until - OVERLAP).max(covered.from);
    let is_first_run_of_day = covered.until.date_naive() != until.date_naive();
    let sweep = if is_first_run_of_day {
        Sweep::Daily(until.weekday())
    } else {
        Sweep::None
    };
    let request = ReconcileRequest {
        since,
        until: None,
        label: String::new(),
        quiet: false,
        trust_key: false,
        asks_about_all_open: false,
        sweep,
        if_leased: IfLeased::Leave,
        on_progress,
    };
    let client = ApiClient::with_retries(context, endpoint, account)?;
    let span = TimeSpan { from: since, until };
    let begun =
        reconciliations::begin(&mut conn, account, LABEL, span, LEASE, request.if_leased).await?;
    drop(conn);
    let Some((row, saved_progress)) = begun else {
        return Ok(());
    };

    let progress = saved_progress.unwrap_or_default();
    let run = ActiveRun::new(context, &client, &request, row, progress);
    let counts = stages::reconcile(run, every).await?;
    tracing::info!(
        %account,
        compared = counts.compared,
        missing = counts.missing,
        wrong = counts.wrong,
        unknown_to_provider = counts.unknown_to_provider,
        mended = counts.mended,
        events_recovered = counts.events_recovered,
        billing_compared = counts.billing_compared,
        billing_mended = counts.billing_mended,
        "reconciled"
    );
    Ok(())
}

/// The span that needs no more reconciling: the account's coverage or, before its first run, an
/// empty span at the time when it came into use.
///
/// `None` for an account that has had no webhook, fruitful hint or reconciliation. It is left
/// alone, since nothing could show that the API key is its own.
async fn covered_so_far(conn: &mut db::Session, account: &Account) -> db::Result<Option<TimeSpan>> {
    if let Some(coverage) = reconciliations::coverage(conn, account).await? {
        return Ok(Some(coverage));
    }

    let served_since = db::accounts::served_since(conn, account).await?;
    let Some(first_event_at) = reconciliations::first_event_at(conn, account).await? else {
        return Ok(None);
    };
    // Webhooks can be lost before the first one arrives.
    let start = served_since.unwrap_or(first_event_at).min(first_event_at);
    Ok(Some(TimeSpan {
        from: start,
        until: start,
    }))
}
