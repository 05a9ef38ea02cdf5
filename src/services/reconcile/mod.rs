//! Compares an account with its provider, records what differs, and mends it through the inbox.
//!
//! The files of this folder do what any reconciliation needs: they lease and resume a run, page
//! the provider's lists, record coverage, and import what was found. [`payments`] and [`billing`]
//! hold the rules by which each subject is compared and mended, and [`stages`] takes a run through
//! both. [`report`] applies the rules of payments to a file.

mod billing;
mod error;
mod importer;
mod lost_events;
mod payments;
mod progress;
pub mod report;
mod request;
mod run;
pub mod schedule;
mod stages;
mod summary;

use std::time::Duration;

pub use error::Error;
pub(super) use importer::Importer;
pub use payments::DifferenceKind;
pub(super) use payments::preflight::provider_knows_any;
pub use progress::{Progress, RunCounts};
pub use request::{ReconcileRequest, Sweep};
pub use summary::AccountSummary;

pub use crate::db::reconciliations::IfLeased;

use super::Context;
use super::provider_api::ApiClient;
use crate::db::{self, reconciliations};
use crate::domain::account::Account;
use crate::domain::time_span::TimeSpan;
use crate::providers::endpoint::Endpoint;
use run::{ActiveRun, LEASE};

/// The endpoint's own account, then each of its sub-accounts that is known here.
pub async fn accounts(context: &Context, endpoint: &Endpoint) -> db::Result<Vec<Account>> {
    let mut conn = context.db.conn().await?;
    let sub_accounts = reconciliations::sub_accounts(&mut conn, &endpoint.account).await?;

    let mut accounts = vec![endpoint.account.clone()];
    for sub_account in &sub_accounts {
        accounts.push(endpoint.account.with_sub_account(Some(sub_account)));
    }
    Ok(accounts)
}

/// The accounts that the endpoint's key can read.
pub async fn readable_accounts(
    context: &Context,
    endpoint: &Endpoint,
) -> Result<Vec<Account>, Error> {
    let client = ApiClient::with_retries(context, endpoint, &endpoint.account)?;
    match client.key_holder().await? {
        Some(sub_account) => Ok(vec![endpoint.account.with_sub_account(Some(&sub_account))]),
        None => Ok(accounts(context, endpoint).await?),
    }
}

/// Reconciles one account over the span of the request.
///
/// If an interrupted run has the same label, that run is finished first. A second run then covers
/// the time that has passed since.
pub async fn reconcile(
    context: &Context,
    endpoint: &Endpoint,
    account: &Account,
    request: &ReconcileRequest<'_>,
) -> Result<AccountSummary, Error> {
    let client = ApiClient::with_retries(context, endpoint, account)?;
    let now = db::now(&mut *context.db.conn().await?).await?;
    let until = request.until.unwrap_or(now).min(now);
    let label = request.stored_label();

    let mut since = request.since;
    let mut fresh_progress = Progress::default();
    let mut resumed = false;
    loop {
        let mut conn = context.db.conn().await?;
        let span = TimeSpan { from: since, until };
        let begun =
            reconciliations::begin(&mut conn, account, &label, span, LEASE, request.if_leased)
                .await?;
        drop(conn);
        let Some((row, saved_progress)) = begun else {
            return Err(Error::TakenOver);
        };

        let progress = saved_progress.unwrap_or(fresh_progress);
        let run = ActiveRun::new(context, &client, request, row, progress);
        let counts = stages::reconcile(run, Duration::ZERO).await?;
        if row.until >= until {
            let summary = AccountSummary::read(context, account, counts).await?;
            return Ok(AccountSummary { resumed, ..summary });
        }

        // That was an interrupted run, which kept its own end.
        since = row.until;
        fresh_progress = Progress::following_a_run(counts);
        resumed = true;
    }
}
