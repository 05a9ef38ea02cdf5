//! The poll for work, which also puts events back into the queue when their time has come.

use crate::db::{Result, Session, schema};
use crate::domain::InboxId;

/// The work that is waiting.
pub struct PendingWork {
    /// The oldest queued event that was seen.
    pub oldest_event: Option<InboxId>,
    /// The newest event of the inbox.
    pub newest_event: InboxId,
    /// Some look-up is due.
    pub has_due_lookups: bool,
    /// What the search cost the server.
    pub took_seconds: f64,
}

/// Queues these endpoints' retries that are due, and their waiting events whose time the queue has
/// passed: until then, the capture may be among the events still queued. It looks at the queue from
/// `after` on.
pub async fn requeue_due(
    conn: &mut Session,
    endpoints: &[&str],
    after: InboxId,
) -> Result<PendingWork> {
    let pending = sqlx::query_as!(
        PendingWork,
        r#"WITH head AS (
               SELECT inbox_id, received_at
               FROM hookledger.queue q,
               LATERAL (SELECT endpoint, received_at FROM hookledger.events
                        WHERE id = q.inbox_id
                        OFFSET 0) e
               WHERE inbox_id > $3 AND endpoint = ANY ($2)
               ORDER BY inbox_id
               LIMIT 1
           ), retries AS (
               SELECT inbox_id
               FROM hookledger.outcomes
               WHERE status = 'retrying'
                 AND due_at <= now()
                 AND (SELECT endpoint FROM hookledger.events WHERE id = inbox_id) = ANY ($2)
               ORDER BY due_at
               LIMIT 1000
               FOR UPDATE SKIP LOCKED
           ), waits AS (
               SELECT inbox_id
               FROM hookledger.outcomes
               WHERE status = 'waiting'
                 AND due_at <= least(now(), (SELECT received_at FROM head))
                 AND (SELECT endpoint FROM hookledger.events WHERE id = inbox_id) = ANY ($2)
               ORDER BY due_at
               LIMIT 1000
               FOR UPDATE SKIP LOCKED
           ), due AS (
               UPDATE hookledger.outcomes
               SET due_at = NULL
               WHERE inbox_id = ANY (ARRAY(TABLE retries UNION ALL TABLE waits))
               RETURNING inbox_id
           ), queued AS (
               INSERT INTO hookledger.queue (inbox_id, bytes)
               SELECT inbox_id,
                      coalesce((SELECT octet_length(payload) FROM hookledger.inbox
                                WHERE id = due.inbox_id), 0)
               FROM due
               ON CONFLICT DO NOTHING
           )
           SELECT least((SELECT inbox_id FROM head), (SELECT min(inbox_id) FROM due))
                      AS oldest_event,
                  (SELECT coalesce(max(id), 0) FROM hookledger.events) AS "newest_event!",
                  EXISTS (SELECT FROM hookledger.lookups WHERE due_at <= now())
                      AS "has_due_lookups!",
                  extract(epoch FROM clock_timestamp() - statement_timestamp())::float8
                      AS "took_seconds!"
           -- This fails the statement if a later release has migrated the database.
           FROM hookledger.require_schema($1)"#,
        *schema::NEWEST_KNOWN,
        endpoints as _,
        after,
    )
    .fetch_one(conn)
    .await?;
    Ok(pending)
}
