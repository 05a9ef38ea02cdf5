//! The events that are ready for a worker.

use super::{Conn, Result, Tx};
use crate::domain::{InboxId, Timestamp};

#[derive(Clone, sqlx::FromRow)]
pub struct Queued {
    pub inbox_id: InboxId,
    pub bytes: i32,
    /// A worker that held it did not finish.
    pub suspect: bool,
    /// The transaction's time.
    pub now: Timestamp,
}

macro_rules! lock_queued {
    ($condition:literal) => {
        concat!(
            "SELECT inbox_id, bytes, now(), coalesce(
                 inbox_id <@ (SELECT range_agg(ids) FROM hookledger.claims, unnest(inbox_ids) ids), false) AS suspect
             FROM hookledger.queue WHERE ",
            $condition,
            " FOR UPDATE SKIP LOCKED"
        )
    };
}

/// Locks the oldest events after `after` that no other worker holds.
pub async fn lock_next(tx: &mut Tx, after: InboxId, limit: usize) -> Result<Vec<Queued>> {
    let next = sqlx::query_as(lock_queued!("inbox_id > $1 ORDER BY inbox_id LIMIT $2"));
    Ok(next.bind(after).bind(limit as i64).fetch_all(&mut **tx).await?)
}

/// Locks those of `ids` that are still queued and that no other worker holds.
pub async fn lock_these(tx: &mut Tx, ids: &[InboxId]) -> Result<Vec<Queued>> {
    let these = sqlx::query_as(lock_queued!("inbox_id = ANY ($1) ORDER BY inbox_id"));
    Ok(these.bind(ids).fetch_all(&mut **tx).await?)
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
    let lock =
        sqlx::query("SELECT FROM hookledger.queue WHERE inbox_id = ANY ($1) ORDER BY inbox_id FOR UPDATE");
    lock.bind(ids).execute(&mut **tx).await?;
    Ok(())
}

/// The oldest and the newest queued event.
pub async fn span(conn: &mut Conn) -> Result<(Option<InboxId>, Option<InboxId>)> {
    Ok(sqlx::query_as("SELECT min(inbox_id), max(inbox_id) FROM hookledger.queue").fetch_one(conn).await?)
}

/// The kinds of work that are waiting.
#[derive(sqlx::FromRow)]
pub struct Ready {
    pub events: bool,
    pub lookups: bool,
    pub messages: bool,
}

/// Queues the retries that are due, and the waiting events whose time the queue has passed: until
/// then, the capture may be among the events still queued. Returns what is ready.
pub async fn requeue_due(conn: &mut Conn) -> Result<Ready> {
    let work = sqlx::query_as(
        "WITH head AS (
             SELECT (SELECT received_at FROM hookledger.events WHERE id = q.inbox_id)
             FROM hookledger.queue q ORDER BY inbox_id LIMIT 1
         ), retries AS (
             SELECT inbox_id FROM hookledger.outcomes WHERE status = 'retrying' AND due_at <= now()
             ORDER BY due_at LIMIT 1000 FOR UPDATE SKIP LOCKED
         ), waits AS (
             SELECT inbox_id FROM hookledger.outcomes
             WHERE status = 'waiting' AND due_at <= least(now(), (SELECT received_at FROM head))
             ORDER BY due_at LIMIT 1000 FOR UPDATE SKIP LOCKED
         ), due AS (
             UPDATE hookledger.outcomes SET due_at = NULL
             WHERE inbox_id = ANY (ARRAY(TABLE retries UNION ALL TABLE waits)) RETURNING inbox_id
         ), queued AS (
             INSERT INTO hookledger.queue (inbox_id, bytes)
             SELECT inbox_id, coalesce((SELECT octet_length(payload) FROM hookledger.inbox WHERE id = due.inbox_id), 0)
             FROM due ON CONFLICT DO NOTHING
         )
         SELECT EXISTS (TABLE head) OR EXISTS (TABLE due) AS events,
                EXISTS (SELECT FROM hookledger.lookups WHERE due_at <= now()) AS lookups,
                EXISTS (TABLE hookledger.unpublished) AS messages
         FROM hookledger.require_schema($1)",
    );
    Ok(work.bind(*super::schema::NEWEST_KNOWN).fetch_one(conn).await?)
}
