//! Taking turns at a provider's API, and counting the requests to it.

use std::time::Duration;

use crate::db::{Result, Session};
use crate::domain::account::Account;

/// Counts one read, and returns how long to wait for its turn. The next turn comes `spacing` later.
///
/// If the wait would be over `longest_wait`, this takes no turn and returns `None`.
pub async fn take_turn(
    conn: &mut Session,
    account: &Account,
    spacing: Duration,
    longest_wait: Option<Duration>,
) -> Result<Option<Duration>> {
    let seconds_to_wait = sqlx::query_scalar!(
        r#"INSERT INTO hookledger.api_reads AS r (provider, account, mode, day, reads, next_at)
           VALUES ($1, $2, $3, (now() AT TIME ZONE 'UTC')::date, 1, now() + $4::interval)
           ON CONFLICT (provider, account, mode, day) DO UPDATE
           SET reads = r.reads + 1, next_at = greatest(r.next_at, now()) + $4
           WHERE $5::interval IS NULL OR r.next_at <= clock_timestamp() + $5
           RETURNING extract(epoch FROM next_at - $4 - clock_timestamp())::float8 AS "seconds!""#,
        account.provider,
        account.name,
        account.mode.into_str(),
        spacing as _,
        longest_wait as _,
    )
    .fetch_optional(conn)
    .await?;
    Ok(seconds_to_wait.map(|seconds| Duration::from_secs_f64(seconds.max(0.0))))
}

/// Gives the account no turn for this long.
pub async fn hold_off(conn: &mut Session, account: &Account, pause: Duration) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.api_reads
         SET next_at = greatest(next_at, now() + $4::interval)
         WHERE (provider, account, mode, day) = ($1, $2, $3, (now() AT TIME ZONE 'UTC')::date)",
        account.provider,
        account.name,
        account.mode.into_str(),
        pause as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

pub async fn reads_in_30_days(conn: &mut Session, account: &Account) -> Result<i64> {
    let reads = sqlx::query_scalar!(
        r#"SELECT coalesce(sum(reads), 0)::bigint AS "reads!"
           FROM hookledger.api_reads
           WHERE (provider, account, mode) = ($1, $2, $3) AND day > current_date - 30"#,
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .fetch_one(conn)
    .await?;
    Ok(reads)
}

/// The captures of the account and its sub-accounts, counted only as far as it can matter.
pub async fn captures_in_30_days(conn: &mut Session, account: &Account) -> Result<i64> {
    let captures = sqlx::query_scalar!(
        r#"SELECT count(*) AS "captures!"
           FROM (SELECT FROM hookledger.ledger_transfers
                 WHERE (provider, split_part(account, '/', 1), mode) = ($1, $2, $3)
                   AND kind = 'capture'
                   AND effective_at > now() - interval '30 days'
                 LIMIT 100000) recent"#,
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .fetch_one(conn)
    .await?;
    Ok(captures)
}
