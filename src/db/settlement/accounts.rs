//! Each account's start, how far its lines are complete, and the lease of whoever reads them.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::db::columns::json_text;
use crate::db::rows::account_of;
use crate::db::{Result, Session, Tx};
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::settlement::start::{Opening, Start};
use crate::domain::time_span::TimeSpan;

/// An account whose settlement is read.
pub struct SettledAccount {
    pub account: Account,
    pub start: Start,
    /// `None` until its lines have been read from the start.
    pub complete_until: Option<Timestamp>,
    /// Its payments from before the start have yet to be queued.
    pub has_old_payments_to_queue: bool,
    pub opening: Option<Opening>,
    /// How far an unfinished sync has got.
    pub progress: Option<Value>,
    /// A sync or an import is running.
    pub is_leased: bool,
    pub last_read_at: Option<Timestamp>,
}

/// `None` for an account that has no start.
pub async fn read(conn: &mut Session, account: &Account) -> Result<Option<SettledAccount>> {
    let found = sqlx::query!(
        r#"SELECT start_at, has_opening_balance, queued_from, opening AS "opening: Opening",
                  CASE WHEN complete_from <= start_at THEN complete_until END AS complete_until,
                  progress, coalesce(leased_until > now(), false) AS "is_leased!", last_read_at
           FROM hookledger.settlement_accounts
           WHERE (provider, account, mode) = ($1, $2, $3)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .map(|row| SettledAccount {
        account: account.clone(),
        start: Start {
            at: row.start_at,
            has_opening_balance: row.has_opening_balance,
        },
        complete_until: row.complete_until,
        has_old_payments_to_queue: row.queued_from != Some(row.start_at),
        opening: row.opening,
        progress: row.progress,
        is_leased: row.is_leased,
        last_read_at: row.last_read_at,
    })
    .fetch_optional(conn)
    .await?;
    Ok(found)
}

pub async fn start_of(conn: &mut Session, account: &Account) -> Result<Option<Start>> {
    Ok(read(conn, account).await?.map(|settled| settled.start))
}

/// The accounts that have a start.
pub async fn all(conn: &mut Session) -> Result<Vec<Account>> {
    let accounts = sqlx::query!(
        r#"SELECT provider, account, mode AS "mode: Mode" FROM hookledger.settlement_accounts
           ORDER BY 1, 2, 3"#
    )
    .map(|row| account_of!(row))
    .fetch_all(conn)
    .await?;
    Ok(accounts)
}

/// The accounts that have something to post or check, and that nobody is reading just now.
pub async fn with_work(conn: &mut Session) -> Result<Vec<Account>> {
    let accounts = sqlx::query!(
        r#"SELECT provider, account, mode AS "mode: Mode"
           FROM hookledger.settlement_accounts a
           WHERE complete_from <= start_at AND NOT coalesce(leased_until > now(), false)
             AND (queued_from IS DISTINCT FROM start_at
                  OR (SELECT true FROM hookledger.settlement_work w
                      WHERE (w.provider, w.account, w.mode) = (a.provider, a.account, a.mode)
                        AND kind IN ('line', 'payment', 'payout', 'balance') AND waits_for IS NULL
                      LIMIT 1))
           ORDER BY 1, 2, 3"#
    )
    .map(|row| account_of!(row))
    .fetch_all(conn)
    .await?;
    Ok(accounts)
}

/// Gives the account this start, unless it has an earlier one.
pub async fn start_by(tx: &mut Tx, account: &Account, start: Start) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.settlement_accounts AS a
             (provider, account, mode, start_at, has_opening_balance)
         VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (provider, account, mode) DO UPDATE
         SET start_at = least(a.start_at, excluded.start_at)",
        account.provider,
        account.name,
        account.mode.into_str(),
        start.at,
        start.has_opening_balance,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub async fn save_opening(tx: &mut Tx, account: &Account, opening: Option<&Opening>) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.settlement_accounts SET opening = $4::text::jsonb
         WHERE (provider, account, mode) = ($1, $2, $3)",
        account.provider,
        account.name,
        account.mode.into_str(),
        opening.map(json_text),
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The right to read an account's settlement. Whoever takes it last has it.
pub struct Lease {
    pub account: Account,
    number: i64,
}

impl Lease {
    /// The account must have a start.
    pub async fn take(tx: &mut Tx, account: &Account, lasts: Duration) -> Result<Self> {
        let number = sqlx::query_scalar!(
            "UPDATE hookledger.settlement_accounts
             SET lease = lease + 1, leased_until = now() + $4::interval
             WHERE (provider, account, mode) = ($1, $2, $3)
             RETURNING lease",
            account.provider,
            account.name,
            account.mode.into_str(),
            lasts as _,
        )
        .fetch_one(&mut **tx)
        .await?;

        Ok(Self {
            account: account.clone(),
            number,
        })
    }

    /// Renews it, and saves `progress` if there is any. False if somebody else has taken over.
    pub async fn renew(
        &self,
        conn: &mut Session,
        progress: Option<&impl Serialize>,
        lasts: Duration,
    ) -> Result<bool> {
        let renewed = sqlx::query!(
            "UPDATE hookledger.settlement_accounts
             SET leased_until = now() + $5::interval, progress = coalesce($6::text::jsonb, progress)
             WHERE (provider, account, mode, lease) = ($1, $2, $3, $4)",
            self.account.provider,
            self.account.name,
            self.account.mode.into_str(),
            self.number,
            lasts as _,
            progress.map(json_text),
        )
        .execute(conn)
        .await?;
        Ok(renewed.rows_affected() > 0)
    }

    /// Notes that all lines of the span are read. It must touch what was complete before.
    ///
    /// This holds even if another run has taken the lease meanwhile. The saved progress is then that
    /// run's, so it is kept.
    pub async fn complete(&self, tx: &mut Tx, span: TimeSpan) -> Result<()> {
        sqlx::query!(
            "UPDATE hookledger.settlement_accounts
             SET complete_from = least(complete_from, $5),
                 complete_until = greatest(complete_until, $6),
                 progress = CASE WHEN lease <> $4 THEN progress END
             WHERE (provider, account, mode) = ($1, $2, $3)",
            self.account.provider,
            self.account.name,
            self.account.mode.into_str(),
            self.number,
            span.from,
            span.until,
        )
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    /// Notes that a line may be missing after this time, whatever was complete before.
    pub async fn end_coverage_at(&self, tx: &mut Tx, until: Timestamp) -> Result<()> {
        sqlx::query!(
            "UPDATE hookledger.settlement_accounts SET complete_until = $4
             WHERE (provider, account, mode) = ($1, $2, $3)",
            self.account.provider,
            self.account.name,
            self.account.mode.into_str(),
            until,
        )
        .execute(&mut **tx)
        .await?;
        Ok(())
    }

    /// Gives it up. After an `error`, the progress stays for the next sync.
    pub async fn release(&self, conn: &mut Session, error: Option<&str>) -> Result<()> {
        sqlx::query!(
            "UPDATE hookledger.settlement_accounts
             SET leased_until = NULL, last_read_at = now(), last_error = $5
             WHERE (provider, account, mode, lease) = ($1, $2, $3, $4)",
            self.account.provider,
            self.account.name,
            self.account.mode.into_str(),
            self.number,
            error,
        )
        .execute(conn)
        .await?;
        Ok(())
    }
}
