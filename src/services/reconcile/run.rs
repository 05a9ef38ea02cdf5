//! One run over one span of time: its lease, its checkpoints, and the coverage that it earns.
//!
//! A run reads a series of stages, page by page. A stage is one of the provider's lists, or a list
//! of our own. The caller says which stages there are, and compares what each page shows.

use std::time::Duration;

use super::error::Error;
use super::importer::Importer;
use super::progress::{Progress, RunCounts};
use super::request::ReconcileRequest;
use crate::db::reconciliations::{self, RunRow};
use crate::db::{self, Db};
use crate::domain::time_span::TimeSpan;
use crate::providers::api::{ListPage, ListQuery};
use crate::services::provider_api::ApiClient;
use crate::services::provider_api::allowance::ReadAllowance;
use crate::services::{Context, lookups};

/// A run that gives no sign of life for this long can be taken up by another replica.
pub const LEASE: Duration = Duration::from_secs(90);
const RENEW_LEASE_EVERY: Duration = Duration::from_secs(LEASE.as_secs() / 3);
/// An error of the database is soon over, so after one the schedule waits no longer than this.
const LONGEST_PAUSE_AFTER_OUTAGE: Duration = Duration::from_secs(30);

/// A page that has been compared and mended.
#[derive(Default)]
pub struct FinishedPage {
    /// The names under which the run remembers what was compared.
    pub compared: Vec<String>,
    /// `None` after the stage's last page.
    pub next_cursor: Option<String>,
}

/// A run whose lease this process holds.
pub struct ActiveRun<'a> {
    pub context: &'a Context,
    pub client: &'a ApiClient<'a>,
    pub request: &'a ReconcileRequest<'a>,
    /// Its row in `reconciliations`, which has the span.
    pub row: RunRow,
    pub progress: Progress,
    allowance: ReadAllowance,
}

impl<'a> ActiveRun<'a> {
    pub fn new(
        context: &'a Context,
        client: &'a ApiClient<'a>,
        request: &'a ReconcileRequest<'a>,
        row: RunRow,
        progress: Progress,
    ) -> Self {
        Self {
            context,
            client,
            request,
            row,
            progress,
            allowance: ReadAllowance::new(client.api.provider, client.api.monthly_reads),
        }
    }

    pub fn importer(&self) -> Importer<'a> {
        Importer {
            context: self.context,
            endpoint: self.client.endpoint,
            account: &self.client.account,
            quiet: self.request.quiet,
        }
    }

    /// Fails if the account has used up its reads.
    pub async fn check_allowance(&mut self) -> Result<(), Error> {
        let mut conn = self.context.db.conn().await?;
        let granted = self
            .allowance
            .grant(&mut conn, &self.client.account, 1)
            .await?;
        if granted == 0 {
            return Err(Error::AllowanceUsed(self.allowance.limit()));
        }
        Ok(())
    }

    /// Fetches the page of one of the provider's lists at which the run stands.
    pub async fn fetch_page(&mut self, listing: &str) -> Result<ListPage, Error> {
        let query = ListQuery {
            listing,
            since: self.row.since,
            until: self.row.until,
            after: self.progress.cursor.as_deref(),
            journal_start: None,
        };
        let page = self.client.list(&query).await?;
        self.progress.note_listed(&page);
        Ok(page)
    }

    /// Where a stage that pages by row IDs goes on.
    pub fn cursor_as_row_id(&self) -> Option<i64> {
        self.progress.cursor.as_ref()?.parse().ok()
    }

    /// Saves that a page is done, and that its stage goes on at `cursor`.
    pub async fn finish_page(&mut self, compared: &[String], cursor: String) -> Result<(), Error> {
        self.progress.cursor = Some(cursor);
        self.checkpoint(compared).await
    }

    /// Saves that a stage's last page is done, and which stage comes next, if any does.
    pub async fn finish_stage(
        &mut self,
        compared: &[String],
        next_stage: Option<&str>,
    ) -> Result<(), Error> {
        self.progress.cursor = None;
        if let Some(next_stage) = next_stage {
            self.progress.stage = next_stage.to_owned();
        }
        self.checkpoint(compared).await
    }

    /// Fails if nothing so far has shown that the API key is this account's.
    pub async fn require_working_key(&mut self) -> Result<(), Error> {
        if self.progress.key_works {
            return Ok(());
        }

        // The next try must read the lists again, since it may have another key.
        self.progress = Progress::default();
        self.checkpoint(&[]).await?;
        Err(Error::NothingSeen)
    }

    /// Saves the progress, and fails if the run may not go on.
    async fn checkpoint(&mut self, compared: &[String]) -> Result<(), Error> {
        let mut conn = self.context.db.conn().await?;
        db::schema::require_own(&mut conn).await?;
        let holds_lease = self
            .row
            .checkpoint(&mut conn, &self.progress, compared, LEASE)
            .await?;
        drop(conn);
        if !holds_lease {
            return Err(Error::TakenOver);
        }

        (self.request.on_progress)(&self.client.account, &self.progress);
        self.check_allowance().await
    }

    /// Records how the run has ended. After a failure its progress is kept, and the schedule waits
    /// for `pause` before it resumes.
    pub async fn end(self, result: Result<(), Error>, pause: Duration) -> Result<RunCounts, Error> {
        let mut conn = self.context.db.conn().await?;
        if let Err(error) = result {
            let pause = match error {
                Error::Database(_) => pause.min(LONGEST_PAUSE_AFTER_OUTAGE),
                _ => pause,
            };
            let cause = error.to_string();
            self.row.suspend(&mut conn, &cause, pause).await?;
            return Err(error);
        }

        self.record_coverage(&mut conn).await?;
        self.release(&mut conn, pause).await?;
        Ok(self.progress.counts)
    }

    async fn record_coverage(&self, conn: &mut db::Session) -> db::Result<()> {
        let Some(span) = self.complete_span() else {
            return Ok(());
        };

        let account = &self.client.account;
        reconciliations::extend_coverage(conn, account, span).await?;
        // The lists have made up for any hint of that time whose look-up failed.
        db::mismatches::close_if_found_in(conn, &lookups::lost_hints(account), span).await?;
        Ok(())
    }

    /// The part of the run's span that every list has shown.
    fn complete_span(&self) -> Option<TimeSpan> {
        let RunRow { since, until, .. } = self.row;
        let complete_from = self.progress.complete_from.unwrap_or(since).max(since);
        let complete_until = self.progress.complete_until.unwrap_or(until).min(until);
        if complete_from > complete_until {
            return None;
        }
        Some(TimeSpan {
            from: complete_from,
            until: complete_until,
        })
    }

    /// Deletes the finished run's row. If coverage still lags, the schedule would then begin again
    /// at once, so in that case the row stays and holds it off for `pause`.
    async fn release(&self, conn: &mut db::Session, pause: Duration) -> db::Result<()> {
        let coverage = reconciliations::coverage(conn, &self.client.account).await?;
        let coverage_lags = coverage.is_none_or(|covered| covered.until < self.row.until);
        if coverage_lags && !pause.is_zero() {
            return self.row.finish_and_pause(conn, pause).await;
        }
        self.row.delete(conn).await
    }
}

/// Renews a run's lease for as long as `work` takes, since one page can outlast the lease.
pub async fn while_leased<T>(db: &Db, row: RunRow, work: impl Future<Output = T>) -> T {
    let renew_for_ever = async {
        loop {
            tokio::time::sleep(RENEW_LEASE_EVERY).await;
            let renew = async { row.renew(&mut *db.conn().await?, LEASE).await };
            // If the lease is lost, the next checkpoint notices.
            _ = db::within(RENEW_LEASE_EVERY, renew).await;
        }
    };
    tokio::select! {
        result = work => result,
        never = renew_for_ever => never,
    }
}
