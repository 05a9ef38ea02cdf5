//! A reconciliation's lease: beginning a run, keeping it, and ending it.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::db::columns::json_text;
use crate::db::rows::unreadable_column;
use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::time_span::TimeSpan;

/// A reconciliation that this process has leased.
#[derive(Clone, Copy)]
pub struct RunRow {
    pub(super) id: i64,
    lease: i64,
    pub since: Timestamp,
    pub until: Timestamp,
}

/// What to do about a run with the same request that another process still has.
#[derive(Clone, Copy, PartialEq)]
pub enum IfLeased {
    Leave,
    /// Its holder then stops at its next checkpoint.
    TakeOver,
}

/// Begins a run, or takes up the unfinished one with the same `request`, with the progress that it
/// saved. Returns `None` if that run is still leased, and is left to its holder.
pub async fn begin<Progress: DeserializeOwned>(
    conn: &mut Session,
    account: &Account,
    request: &str,
    span: TimeSpan,
    lease_time: Duration,
    if_leased: IfLeased,
) -> Result<Option<(RunRow, Option<Progress>)>> {
    let lease: i64 = rand::random();
    let leased = sqlx::query!(
        "INSERT INTO hookledger.reconciliations AS r
             (provider, account, mode, request, since, until, lease, due_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, now() + $8::interval)
         ON CONFLICT (provider, account, mode, request) DO UPDATE
         SET lease = $7,
             due_at = now() + $8,
             since = CASE WHEN r.progress IS NULL THEN $5 ELSE r.since END,
             until = CASE WHEN r.progress ->> 'stage' <> '' THEN r.until ELSE $6 END
         WHERE $9 OR r.due_at <= now()
         RETURNING id, since, until, progress::text",
        account.provider,
        account.name,
        account.mode.into_str(),
        request,
        span.from,
        span.until,
        lease,
        lease_time as _,
        if_leased == IfLeased::TakeOver,
    )
    .fetch_optional(conn)
    .await?;
    let Some(row) = leased else {
        return Ok(None);
    };

    let run = RunRow {
        id: row.id,
        lease,
        since: row.since,
        until: row.until,
    };
    let progress = match row.progress {
        Some(json) => Some(read_progress(&json)?),
        None => None,
    };
    Ok(Some((run, progress)))
}

/// A checked statement cannot name a generic type, so the column comes as text.
fn read_progress<Progress: DeserializeOwned>(json: &str) -> Result<Progress> {
    serde_json::from_str(json).map_err(|error| unreadable_column("progress", error.into()))
}

impl RunRow {
    /// Saves the progress with the payments that it covers, and renews the lease. False if the
    /// lease was lost.
    pub async fn checkpoint(
        &self,
        conn: &mut Session,
        progress: &impl Serialize,
        compared: &[String],
        lease_time: Duration,
    ) -> Result<bool> {
        let is_still_leased = sqlx::query_scalar!(
            r#"WITH run AS (
                   UPDATE hookledger.reconciliations
                   SET progress = $3::text::jsonb, last_error = NULL, due_at = now() + $5::interval
                   WHERE id = $1 AND lease = $2
                   RETURNING id
               ), compared AS (
                   INSERT INTO hookledger.reconciled_payments (run_id, payment_id)
                   SELECT id, unnest($4::text[]) FROM run
                   ON CONFLICT DO NOTHING
               )
               SELECT EXISTS (TABLE run) AS "exists!""#,
            self.id,
            self.lease,
            json_text(progress),
            compared,
            lease_time as _,
        )
        .fetch_one(conn)
        .await?;
        Ok(is_still_leased)
    }

    /// Renews the lease, unless it was lost.
    pub async fn renew(&self, conn: &mut Session, lease_time: Duration) -> Result<()> {
        sqlx::query!(
            "UPDATE hookledger.reconciliations
             SET due_at = now() + $3::interval
             WHERE id = $1 AND lease = $2",
            self.id,
            self.lease,
            lease_time as _,
        )
        .execute(conn)
        .await?;
        Ok(())
    }

    /// Keeps the progress, and says why the run stopped. The schedule leaves it alone for `pause`.
    pub async fn suspend(&self, conn: &mut Session, error: &str, pause: Duration) -> Result<()> {
        sqlx::query!(
            "UPDATE hookledger.reconciliations
             SET last_error = $3, due_at = now() + $4::interval
             WHERE id = $1 AND lease = $2",
            self.id,
            self.lease,
            error,
            pause as _,
        )
        .execute(conn)
        .await?;
        Ok(())
    }

    /// Ends the run, and keeps the next one with its request from beginning for `pause`.
    pub async fn finish_and_pause(&self, conn: &mut Session, pause: Duration) -> Result<()> {
        sqlx::query!(
            "WITH run AS (
                 UPDATE hookledger.reconciliations
                 SET progress = NULL, due_at = now() + $3::interval
                 WHERE id = $1 AND lease = $2
                 RETURNING id
             )
             DELETE FROM hookledger.reconciled_payments WHERE run_id = (TABLE run)",
            self.id,
            self.lease,
            pause as _,
        )
        .execute(conn)
        .await?;
        Ok(())
    }

    /// Ends the run, and leaves no trace of it.
    pub async fn delete(&self, conn: &mut Session) -> Result<()> {
        sqlx::query!(
            "WITH run AS (
                 DELETE FROM hookledger.reconciliations WHERE id = $1 AND lease = $2 RETURNING id
             )
             DELETE FROM hookledger.reconciled_payments WHERE run_id = (TABLE run)",
            self.id,
            self.lease,
        )
        .execute(conn)
        .await?;
        Ok(())
    }
}
