//! Which accounts are reconciled, and in what span each is known to be complete.

use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::time_span::TimeSpan;

/// The sub-accounts that have money in the ledger, or that were reconciled before. Each is named
/// without its parent account.
pub async fn sub_accounts(conn: &mut Session, account: &Account) -> Result<Vec<String>> {
    let names = sqlx::query_scalar!(
        r#"SELECT substr(account, length($2) + 2) AS "name!"
           FROM (
               SELECT provider, account, mode FROM hookledger.ledger_balances WHERE balance <> 0
               UNION
               SELECT provider, account, mode FROM hookledger.coverage
           ) known
           WHERE provider = $1 AND starts_with(account, $2 || '/') AND mode = $3
           ORDER BY 1"#,
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .fetch_all(conn)
    .await?;
    Ok(names)
}

/// Forgets the runs and the coverage of a sub-account that has turned out to be none, so that the
/// schedule does not fill it again.
pub async fn forget_account(conn: &mut Session, account: &Account) -> Result<()> {
    sqlx::query!(
        "WITH runs AS (
             DELETE FROM hookledger.reconciliations
             WHERE (provider, account, mode) = ($1, $2, $3)
             RETURNING id
         ), compared AS (
             DELETE FROM hookledger.reconciled_payments WHERE run_id IN (TABLE runs)
         )
         DELETE FROM hookledger.coverage WHERE (provider, account, mode) = ($1, $2, $3)",
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// The span in which the account is known to be complete.
pub async fn coverage(conn: &mut Session, account: &Account) -> Result<Option<TimeSpan>> {
    let span = sqlx::query!(
        "SELECT complete_from, complete_until
         FROM hookledger.coverage
         WHERE (provider, account, mode) = ($1, $2, $3)",
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .map(|row| TimeSpan {
        from: row.complete_from,
        until: row.complete_until,
    })
    .fetch_optional(conn)
    .await?;
    Ok(span)
}

/// Adds a span to the coverage, unless that would leave a gap.
pub async fn extend_coverage(conn: &mut Session, account: &Account, span: TimeSpan) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.coverage AS c
             (provider, account, mode, complete_from, complete_until)
         VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (provider, account, mode) DO UPDATE
         SET complete_from = least(c.complete_from, $4),
             complete_until = greatest(c.complete_until, $5)
         WHERE $4 <= c.complete_until AND $5 >= c.complete_from",
        account.provider,
        account.name,
        account.mode.into_str(),
        span.from,
        span.until,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// When the account's first event came. Look-ups count, since an endpoint that gets only hints
/// stores nothing else.
pub async fn first_event_at(conn: &mut Session, account: &Account) -> Result<Option<Timestamp>> {
    let received_at = sqlx::query_scalar!(
        "SELECT received_at
         FROM hookledger.events
         WHERE (provider, mode) = ($1, $3)
           AND source <> 'recovered'
           -- An event's key has the account, or a member's name for it.
           AND account = ANY ($2::text || ARRAY(
               SELECT account FROM hookledger.member_accounts
               WHERE split_part(account, '/', 1) = $2))
         ORDER BY id
         LIMIT 1",
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .fetch_optional(conn)
    .await?;
    Ok(received_at)
}
