//! Noticing that the database is a copy, and the record of each restore.

use serde::Serialize;

use super::{Result, Session, Tx};
use crate::domain::Timestamp;

#[derive(Clone, Serialize, schemars::JsonSchema)]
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
    #[doc = "The ids after this one, and before `first_new_number`, may have named transfers that \
             were lost."]
    pub last_transfer_id: i64,
    /// Where the numbers of all rows go on.
    pub first_new_number: i64,
    /// The endpoints whose payments have been compared with their provider.
    pub verified: Vec<String>,
    /// Those whose provider could not be asked.
    pub unverified: Vec<String>,
}

/// Every restore, newest first.
pub async fn all(conn: &mut Session) -> Result<Vec<Restore>> {
    let restores = sqlx::query_as!(
        Restore,
        "SELECT id, began_at, finished_at, by_command, since, last_transfer_id, first_new_number,
                verified, unverified
         FROM hookledger.restores
         ORDER BY id DESC"
    )
    .fetch_all(conn)
    .await?;
    Ok(restores)
}

pub async fn latest(conn: &mut Session) -> Result<Option<Restore>> {
    let restore = sqlx::query_as!(
        Restore,
        "SELECT id, began_at, finished_at, by_command, since, last_transfer_id, first_new_number,
                verified, unverified
         FROM hookledger.restores
         ORDER BY id DESC
         LIMIT 1"
    )
    .fetch_optional(conn)
    .await?;
    Ok(restore)
}

/// Whether the database was loaded from a dump, or made from another one, since it was last marked.
/// Whoever asks next waits until this transaction ends.
pub async fn is_copy(tx: &mut Tx) -> Result<bool> {
    // A database that has no mark yet is the original.
    sqlx::query!(
        "INSERT INTO hookledger.installation (database, written_by)
         SELECT oid, pg_current_xact_id()::xid FROM pg_database WHERE datname = current_database()
         ON CONFLICT (only_row) DO NOTHING"
    )
    .execute(&mut **tx)
    .await?;

    // In a copy, the mark was written by another transaction, or names another database.
    let is_copy = sqlx::query_scalar!(
        r#"SELECT NOT (xmin = written_by
                       AND database = (SELECT oid FROM pg_database
                                       WHERE datname = current_database())) AS "is_copy!"
           FROM hookledger.installation
           FOR UPDATE"#
    )
    .fetch_one(&mut **tx)
    .await?;
    Ok(is_copy)
}

/// After this, [`is_copy`] is false.
async fn mark_as_original(tx: &mut Tx) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.installation (database, written_by)
         SELECT oid, pg_current_xact_id()::xid FROM pg_database WHERE datname = current_database()
         ON CONFLICT (only_row) DO UPDATE
         SET database = excluded.database, written_by = excluded.written_by"
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The last moment of which the database has a trace.
pub async fn last_trace(tx: &mut Tx) -> Result<Timestamp> {
    let last_trace = sqlx::query_scalar!(
        r#"SELECT least(now(), greatest(
               (SELECT max(seen_at) FROM hookledger.replicas),
               (SELECT received_at FROM hookledger.events ORDER BY id DESC LIMIT 1)
           )) AS "last_trace!""#
    )
    .fetch_one(&mut **tx)
    .await?;
    Ok(last_trace)
}

/// What a restore has to make up for.
pub struct Loss {
    /// From when the providers are asked.
    pub since: Timestamp,
    /// The last transfer that was booked before the loss.
    pub last_transfer_id: i64,
}

/// The last transfer that was booked by this time, or the last of all. 0 if there is none.
pub async fn last_transfer(tx: &mut Tx, booked_by: Option<Timestamp>) -> Result<i64> {
    let id = sqlx::query_scalar!(
        r#"SELECT coalesce(max(id), 0) AS "id!"
           FROM hookledger.ledger_transfers
           WHERE created_at <= coalesce($1::timestamptz, 'infinity')"#,
        booked_by,
    )
    .fetch_one(&mut **tx)
    .await?;
    Ok(id)
}

/// Begins a restore, in place of any that is unfinished, and moves every sequence past all numbers
/// that the lost rows can have had.
///
/// Nothing here knows how many those were, or whether an earlier restore had moved on already. So
/// numbers go on from the clock, which counts 100,000 a second: more than any sequence does.
pub async fn begin(tx: &mut Tx, loss: &Loss, by_command: bool) -> Result<Restore> {
    mark_as_original(tx).await?;

    // Someone may have logged out, or confirmed a preview, since the backup.
    sqlx::query!("DELETE FROM hookledger.sessions")
        .execute(&mut **tx)
        .await?;
    sqlx::query!("DELETE FROM hookledger.previews")
        .execute(&mut **tx)
        .await?;

    sqlx::query!("UPDATE hookledger.restores SET finished_at = now() WHERE finished_at IS NULL")
        .execute(&mut **tx)
        .await?;

    let restore = sqlx::query_as!(
        Restore,
        "WITH first AS MATERIALIZED (
             SELECT (extract(epoch FROM clock_timestamp() - '2026-01-01 00:00Z') * 100000)::bigint
                 AS number
         ), moved AS MATERIALIZED (
             SELECT setval(oid, greatest(nextval(oid), (TABLE first) - 1))
             FROM pg_class
             WHERE relnamespace = 'hookledger'::regnamespace AND relkind = 'S'
         )
         INSERT INTO hookledger.restores (by_command, since, last_transfer_id, first_new_number)
         SELECT $1, $2, $3, (TABLE first)
         -- The count has every sequence moved before this row takes its own number.
         FROM (SELECT count(*) FROM moved) all_moved
         RETURNING id, began_at, finished_at, by_command, since, last_transfer_id, first_new_number,
                   verified, unverified",
        by_command,
        loss.since,
        loss.last_transfer_id,
    )
    .fetch_one(&mut **tx)
    .await?;
    Ok(restore)
}

/// Has the command go on with an unfinished restore. What was compared stays so, unless the loss
/// begins earlier than the restore assumed.
pub async fn take_over(tx: &mut Tx, restore: &Restore, loss: &Loss) -> Result<Restore> {
    let taken_over = sqlx::query_as!(
        Restore,
        "UPDATE hookledger.restores
         SET by_command = true,
             since = least(since, $2),
             last_transfer_id = least(last_transfer_id, $3),
             verified = CASE WHEN $2 < since THEN '{}' ELSE verified END
         WHERE id = $1
         RETURNING id, began_at, finished_at, by_command, since, last_transfer_id, first_new_number,
                   verified, unverified",
        restore.id,
        loss.since,
        loss.last_transfer_id,
    )
    .fetch_one(&mut **tx)
    .await?;
    Ok(taken_over)
}

/// Notes that these endpoints have been compared, unless the restore's `since` has moved meanwhile.
pub async fn note_verified(
    conn: &mut Session,
    restore: &Restore,
    endpoints: &[&str],
) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.restores
         SET verified = ARRAY(SELECT DISTINCT unnest(verified || $3::text[]) ORDER BY 1)
         WHERE id = $1 AND since = $2",
        restore.id,
        restore.since,
        endpoints as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Some of the payments that their provider does not confirm, and whose sale may yet be announced:
/// its own message or its order's is pending, or has no delivery by which to tell.
pub async fn unconfirmed_sales(conn: &mut Session) -> Result<Vec<String>> {
    let payment_ids = sqlx::query_scalar!(
        r#"WITH unconfirmed AS (
               SELECT payment_id, provider, account, mode
               FROM hookledger.mismatches
               WHERE resolved_at IS NULL AND kind IN ('unknown_to_provider', 'wrong_amount')
           ), announcing AS (
               SELECT payment_id, m.id
               FROM unconfirmed
               JOIN hookledger.messages m USING (payment_id, provider, account, mode)
               WHERE type = 'payment.captured' AND NOT withdrawn AND corrected_data IS NULL
               UNION ALL
               SELECT p.payment_id, m.id
               FROM unconfirmed
               JOIN hookledger.payments p USING (payment_id, provider, account, mode)
               JOIN hookledger.messages m ON (m.payment_id, m.mode) = (p.reference, p.mode)
               WHERE type = 'order.paid' AND NOT withdrawn AND p.captured > 0
           )
           SELECT DISTINCT payment_id AS "payment_id!"
           FROM announcing a
           WHERE (SELECT coalesce(bool_or(status = 'pending'), true)
                  FROM hookledger.deliveries WHERE outbox_id = a.id)
           ORDER BY 1
           LIMIT 10"#
    )
    .fetch_all(conn)
    .await?;
    Ok(payment_ids)
}

/// Ends the restore. `None` if another restore, or the command, has taken its place.
pub async fn finish(
    conn: &mut Session,
    restore: &Restore,
    unverified: &[String],
) -> Result<Option<Restore>> {
    let finished = sqlx::query_as!(
        Restore,
        "UPDATE hookledger.restores
         SET finished_at = now(), unverified = $3
         WHERE id = $1 AND by_command = $2 AND finished_at IS NULL
         RETURNING id, began_at, finished_at, by_command, since, last_transfer_id, first_new_number,
                   verified, unverified",
        restore.id,
        restore.by_command,
        unverified,
    )
    .fetch_optional(conn)
    .await?;
    Ok(finished)
}

/// The endpoints that have had a webhook since a time.
pub async fn endpoints_in_use(conn: &mut Session, since: Timestamp) -> Result<Vec<String>> {
    let endpoints = sqlx::query_scalar!(
        "SELECT DISTINCT endpoint FROM hookledger.key_uses WHERE last_used_at >= $1",
        since,
    )
    .fetch_all(conn)
    .await?;
    Ok(endpoints)
}
