//! The events that are ready for a worker.

use super::{Conn, Result, Tx, column};
use crate::domain::outcome::Source;
use crate::domain::{InboxId, Timestamp};

#[derive(Clone, sqlx::FromRow)]
pub struct Queued {
    pub inbox_id: InboxId,
    pub bytes: i32,
    /// A worker that held it did not finish.
    pub suspect: bool,
    /// The transaction's time.
    pub now: Timestamp,
    /// How many events the transaction could take.
    pub batch_size: i64,
}

/// Locks as many queued events as the transaction may book. `$after` is below each of them.
///
/// An event locks up to two names, in a table of locks that the whole server shares. So half of that table is
/// split into shares of 100 events, and a batch takes up to four. Without a share it has 16 events, whose locks
/// fit the room that Postgres keeps for any transaction.
macro_rules! lock_queued {
    ($condition:literal, $after:literal) => {
        concat!(
            "WITH batch_size AS MATERIALIZED (
                 SELECT greatest(100 * count(*), 16) FROM (
                     SELECT FROM generate_series(1, current_setting('max_locks_per_transaction')::int
                                                    * current_setting('max_connections')::int / 2 / 200) AS share
                     WHERE pg_try_advisory_xact_lock(hashtext('hookledger batch'), share) LIMIT 4) taken
             )
             SELECT inbox_id, bytes, now(), (TABLE batch_size) AS batch_size, coalesce(inbox_id <@ (
                 SELECT range_agg(ids) FROM hookledger.claims, unnest(inbox_ids) ids WHERE upper(inbox_ids) > ",
            $after,
            "), false) AS suspect
             FROM hookledger.queue q WHERE ",
            $condition,
            " ORDER BY inbox_id LIMIT (TABLE batch_size) FOR UPDATE OF q SKIP LOCKED"
        )
    };
}

/// Locks these endpoints' oldest events after `after` that no other worker holds.
pub async fn lock_next(tx: &mut Tx, endpoints: &[&str], after: InboxId) -> Result<Vec<Queued>> {
    let next = sqlx::query_as(lock_queued!(
        "inbox_id > $1 AND (SELECT endpoint FROM hookledger.events WHERE id = q.inbox_id) = ANY ($2)",
        "$1"
    ));
    Ok(next
        .bind(after)
        .bind(endpoints)
        .fetch_all(&mut **tx)
        .await?)
}

/// Locks those of `ids` that are still queued and that no other worker holds.
pub async fn lock_these(tx: &mut Tx, ids: &[InboxId]) -> Result<Vec<Queued>> {
    let these = sqlx::query_as(lock_queued!("inbox_id = ANY ($1)", "$2"));
    Ok(these
        .bind(ids)
        .bind(ids.iter().min())
        .fetch_all(&mut **tx)
        .await?)
}

/// Those of `ids` that are still queued.
pub async fn among(conn: &mut Conn, ids: &[InboxId]) -> Result<Vec<InboxId>> {
    let queued = sqlx::query_scalar(
        "SELECT inbox_id FROM hookledger.queue WHERE inbox_id = ANY ($1) ORDER BY 1",
    );
    Ok(queued.bind(ids).fetch_all(conn).await?)
}

/// Locks these events' queue rows, queueing those that have none, and waits for any worker that has one.
pub async fn seize(tx: &mut Tx, ids: &[InboxId]) -> Result<()> {
    let seize = sqlx::query(
        "INSERT INTO hookledger.queue AS q (inbox_id, bytes)
         SELECT id, coalesce(octet_length(payload), 0) FROM hookledger.inbox WHERE id = ANY ($1) ORDER BY id
         ON CONFLICT (inbox_id) DO UPDATE SET bytes = q.bytes",
    );
    seize.bind(ids).execute(&mut **tx).await?;
    Ok(())
}

/// Waits for any worker that has one of these events, and keeps workers from those that stay queued.
pub async fn wait_for(tx: &mut Tx, ids: &[InboxId]) -> Result<()> {
    let lock = sqlx::query(
        "SELECT FROM hookledger.queue WHERE inbox_id = ANY ($1) ORDER BY inbox_id FOR UPDATE",
    );
    lock.bind(ids).execute(&mut **tx).await?;
    Ok(())
}

/// The newest queued event, or 0.
pub async fn newest(conn: &mut Conn) -> Result<InboxId> {
    Ok(
        sqlx::query_scalar("SELECT coalesce(max(inbox_id), 0) FROM hookledger.queue")
            .fetch_one(conn)
            .await?,
    )
}

/// Some of the queue.
pub struct Part<'a> {
    pub endpoints: &'a [&'a str],
    pub sources: &'a [Source],
    /// Later events are not part of it, so it comes to an end under live traffic too.
    pub newest: InboxId,
}

pub async fn oldest_of(conn: &mut Conn, part: &Part<'_>, limit: i64) -> Result<Vec<InboxId>> {
    let oldest = sqlx::query_scalar(
        "SELECT inbox_id FROM hookledger.queue q
         WHERE inbox_id <= $3 AND (SELECT endpoint = ANY ($1) AND source = ANY ($2) FROM hookledger.events WHERE id = q.inbox_id)
         ORDER BY inbox_id LIMIT $4",
    );
    let oldest = oldest
        .bind(part.endpoints)
        .bind(column(part.sources, |source| source.into_str()));
    Ok(oldest.bind(part.newest).bind(limit).fetch_all(conn).await?)
}

/// How many events are ready for a worker or overdue, by endpoint. It counts among the oldest 10,000 of each kind.
pub async fn waiting_by_endpoint(conn: &mut Conn) -> Result<Vec<(String, i64)>> {
    let waiting = sqlx::query_as(
        "SELECT (SELECT endpoint FROM hookledger.events WHERE id = inbox_id), count(*) FROM (
             (SELECT inbox_id FROM hookledger.queue ORDER BY inbox_id LIMIT 10000)
             UNION ALL (SELECT inbox_id FROM hookledger.outcomes
                        WHERE status IN ('retrying', 'waiting') AND due_at <= now() LIMIT 10000)
         ) ready GROUP BY 1 ORDER BY 1",
    );
    Ok(waiting.fetch_all(conn).await?)
}

/// The work that is waiting.
#[derive(sqlx::FromRow)]
pub struct Ready {
    /// The oldest queued event that was seen.
    pub oldest_event: Option<InboxId>,
    /// The newest event of the inbox.
    pub newest_event: InboxId,
    pub lookups: bool,
    /// What the search cost the server.
    pub took_seconds: f64,
}

/// Queues these endpoints' retries that are due, and their waiting events whose time the queue has passed: until
/// then, the capture may be among the events still queued. It looks at the queue from `after` on.
pub async fn requeue_due(conn: &mut Conn, endpoints: &[&str], after: InboxId) -> Result<Ready> {
    let work = sqlx::query_as(
        "WITH head AS (
             SELECT inbox_id, received_at FROM hookledger.queue q,
                 LATERAL (SELECT endpoint, received_at FROM hookledger.events WHERE id = q.inbox_id OFFSET 0) e
             WHERE inbox_id > $3 AND endpoint = ANY ($2) ORDER BY inbox_id LIMIT 1
         ), retries AS (
             SELECT inbox_id FROM hookledger.outcomes WHERE status = 'retrying' AND due_at <= now()
                 AND (SELECT endpoint FROM hookledger.events WHERE id = inbox_id) = ANY ($2)
             ORDER BY due_at LIMIT 1000 FOR UPDATE SKIP LOCKED
         ), waits AS (
             SELECT inbox_id FROM hookledger.outcomes
             WHERE status = 'waiting' AND due_at <= least(now(), (SELECT received_at FROM head))
                 AND (SELECT endpoint FROM hookledger.events WHERE id = inbox_id) = ANY ($2)
             ORDER BY due_at LIMIT 1000 FOR UPDATE SKIP LOCKED
         ), due AS (
             UPDATE hookledger.outcomes SET due_at = NULL
             WHERE inbox_id = ANY (ARRAY(TABLE retries UNION ALL TABLE waits)) RETURNING inbox_id
         ), queued AS (
             INSERT INTO hookledger.queue (inbox_id, bytes)
             SELECT inbox_id, coalesce((SELECT octet_length(payload) FROM hookledger.inbox WHERE id = due.inbox_id), 0)
             FROM due ON CONFLICT DO NOTHING
         )
         SELECT least((SELECT inbox_id FROM head), (SELECT min(inbox_id) FROM due)) AS oldest_event,
                (SELECT coalesce(max(id), 0) FROM hookledger.events) AS newest_event,
                EXISTS (SELECT FROM hookledger.lookups WHERE due_at <= now()) AS lookups,
                extract(epoch FROM clock_timestamp() - statement_timestamp())::float8 AS took_seconds
         FROM hookledger.require_schema($1)",
    );
    Ok(work
        .bind(*super::schema::NEWEST_KNOWN)
        .bind(endpoints)
        .bind(after)
        .fetch_one(conn)
        .await?)
}
