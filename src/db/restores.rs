//! Noticing that the database is a copy, and the record of each restore.

use serde::Serialize;

use super::{Conn, Result, Tx};
use crate::domain::Timestamp;

#[derive(Clone, Serialize, schemars::JsonSchema, sqlx::FromRow)]
pub struct Restore {
    #[serde(skip)]
    pub id: i64,
    pub began_at: Timestamp,
    /// Until then, no message is handed out.
    pub finished_at: Option<Timestamp>,
    /// `hookledger restore` began it. Otherwise a replica noticed the loss.
    pub by_command: bool,
    /// From when the providers are asked.
    pub since: Timestamp,
    /// The ids after this one, and before `first_new_number`, may have named transfers that were lost.
    pub last_transfer_id: i64,
    /// Where the numbers of all rows go on.
    pub first_new_number: i64,
    /// The endpoints whose payments have been compared with their provider.
    pub verified: Vec<String>,
    /// Those whose provider could not be asked.
    pub unverified: Vec<String>,
}

/// Newest first.
pub async fn all(conn: &mut Conn) -> Result<Vec<Restore>> {
    Ok(
        sqlx::query_as("SELECT * FROM hookledger.restores ORDER BY id DESC")
            .fetch_all(conn)
            .await?,
    )
}

pub async fn latest(conn: &mut Conn) -> Result<Option<Restore>> {
    Ok(
        sqlx::query_as("SELECT * FROM hookledger.restores ORDER BY id DESC LIMIT 1")
            .fetch_optional(conn)
            .await?,
    )
}

macro_rules! mark_installation {
    ($on_conflict:literal) => {
        concat!(
            "INSERT INTO hookledger.installation (database, written_by)
             SELECT oid, pg_current_xact_id()::xid FROM pg_database WHERE datname = current_database()
             ON CONFLICT (only_row) DO ",
            $on_conflict
        )
    };
}

/// Whether the database was loaded from a dump, or made from another one, since it was last marked. Whoever asks
/// next waits until this transaction ends.
pub async fn is_copy(tx: &mut Tx) -> Result<bool> {
    sqlx::query(mark_installation!("NOTHING"))
        .execute(&mut **tx)
        .await?;
    let is_copy = sqlx::query_scalar(
        "SELECT NOT (xmin = written_by AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
         FROM hookledger.installation FOR UPDATE",
    );
    Ok(is_copy.fetch_one(&mut **tx).await?)
}

/// The last moment of which the database has a trace.
pub async fn last_trace(tx: &mut Tx) -> Result<Timestamp> {
    let last = sqlx::query_scalar(
        "SELECT least(now(), greatest((SELECT max(seen_at) FROM hookledger.replicas),
                                      (SELECT received_at FROM hookledger.events ORDER BY id DESC LIMIT 1)))",
    );
    Ok(last.fetch_one(&mut **tx).await?)
}

/// What a restore has to make up for.
pub struct Loss {
    /// From when the providers are asked.
    pub since: Timestamp,
    /// The last transfer that was booked before the loss.
    pub last_transfer_id: i64,
}

/// The last transfer that was booked by this time, or the last of all.
pub async fn last_transfer(tx: &mut Tx, booked_by: Option<Timestamp>) -> Result<i64> {
    let last = sqlx::query_scalar(
        "SELECT coalesce(max(id), 0) FROM hookledger.ledger_transfers WHERE created_at <= coalesce($1, 'infinity')",
    );
    Ok(last.bind(booked_by).fetch_one(&mut **tx).await?)
}

/// Begins a restore, in place of any that is unfinished, and moves every sequence past all numbers that the lost
/// rows can have had.
///
/// Nothing here knows how many those were, or whether an earlier restore had moved on already. So numbers go on
/// from the clock, which counts 100,000 a second: more than any sequence does.
pub async fn begin(tx: &mut Tx, loss: &Loss, by_command: bool) -> Result<Restore> {
    sqlx::query(mark_installation!(
        "UPDATE SET database = excluded.database, written_by = excluded.written_by"
    ))
    .execute(&mut **tx)
    .await?;
    sqlx::query("UPDATE hookledger.restores SET finished_at = now() WHERE finished_at IS NULL")
        .execute(&mut **tx)
        .await?;

    let begin = sqlx::query_as(
        "WITH first AS MATERIALIZED (
             SELECT (extract(epoch FROM clock_timestamp() - '2026-01-01 00:00Z') * 100000)::bigint AS number
         ), moved AS MATERIALIZED (
             SELECT setval(oid, greatest(nextval(oid), (TABLE first) - 1)) FROM pg_class
             WHERE relnamespace = 'hookledger'::regnamespace AND relkind = 'S'
         )
         INSERT INTO hookledger.restores (by_command, since, last_transfer_id, first_new_number)
         SELECT $1, $2, $3, (TABLE first) FROM (SELECT count(*) FROM moved) all_moved
         RETURNING *",
    );
    Ok(begin
        .bind(by_command)
        .bind(loss.since)
        .bind(loss.last_transfer_id)
        .fetch_one(&mut **tx)
        .await?)
}

/// Has the command go on with an unfinished restore. What was compared stays so, unless `since` is earlier.
pub async fn take_over(tx: &mut Tx, restore: &Restore, loss: &Loss) -> Result<Restore> {
    let take_over = sqlx::query_as(
        "UPDATE hookledger.restores
         SET by_command = true, since = least(since, $2), last_transfer_id = least(last_transfer_id, $3),
             verified = CASE WHEN $2 < since THEN '{}' ELSE verified END
         WHERE id = $1 RETURNING *",
    );
    Ok(take_over
        .bind(restore.id)
        .bind(loss.since)
        .bind(loss.last_transfer_id)
        .fetch_one(&mut **tx)
        .await?)
}

pub async fn note_verified(conn: &mut Conn, restore: &Restore, endpoints: &[&str]) -> Result<()> {
    let note = sqlx::query(
        "UPDATE hookledger.restores SET verified = ARRAY(SELECT DISTINCT unnest(verified || $3) ORDER BY 1)
         WHERE id = $1 AND since = $2",
    );
    note.bind(restore.id)
        .bind(restore.since)
        .bind(endpoints)
        .execute(conn)
        .await?;
    Ok(())
}

/// Some of the payments that their provider does not confirm, and whose sale may yet be announced: it is pending, or
/// has no delivery by which to tell.
pub async fn unconfirmed_sales(conn: &mut Conn) -> Result<Vec<String>> {
    let unconfirmed = sqlx::query_scalar(
        "SELECT DISTINCT payment_id FROM hookledger.mismatches JOIN hookledger.messages m USING (payment_id, provider, account, mode)
         WHERE resolved_at IS NULL AND kind IN ('unknown_to_provider', 'wrong_amount')
             AND type = 'payment.captured' AND NOT withdrawn AND corrected_data IS NULL
             AND (SELECT coalesce(bool_or(status = 'pending'), true) FROM hookledger.deliveries WHERE outbox_id = m.id)
         ORDER BY 1 LIMIT 10",
    );
    Ok(unconfirmed.fetch_all(conn).await?)
}

/// `None` if another restore, or the command, has taken its place.
pub async fn finish(
    conn: &mut Conn,
    restore: &Restore,
    unverified: &[String],
) -> Result<Option<Restore>> {
    let finish = sqlx::query_as(
        "UPDATE hookledger.restores SET finished_at = now(), unverified = $3
         WHERE id = $1 AND by_command = $2 AND finished_at IS NULL RETURNING *",
    );
    Ok(finish
        .bind(restore.id)
        .bind(restore.by_command)
        .bind(unverified)
        .fetch_optional(conn)
        .await?)
}

/// The endpoints that have had a webhook since a time.
pub async fn endpoints_in_use(conn: &mut Conn, since: Timestamp) -> Result<Vec<String>> {
    let in_use = sqlx::query_scalar(
        "SELECT DISTINCT endpoint FROM hookledger.key_uses WHERE last_used_at >= $1",
    );
    Ok(in_use.bind(since).fetch_all(conn).await?)
}
