//! The events that are ready for a worker.

mod locking;
mod predecessors;
mod requeueing;

pub use locking::{LockedEvent, enqueue_and_lock, lock_next, lock_these, wait_for};
pub use predecessors::{Successors, queued_predecessors, unconfirmed_predecessors};
pub use requeueing::{PendingWork, requeue_due};

use super::columns::column;
use super::{Result, Session};
use crate::domain::InboxId;
use crate::domain::outcome::Source;

/// Which of `ids` are still queued.
pub async fn still_queued(conn: &mut Session, ids: &[InboxId]) -> Result<Vec<InboxId>> {
    let queued = sqlx::query_scalar!(
        "SELECT inbox_id FROM hookledger.queue WHERE inbox_id = ANY ($1) ORDER BY 1",
        ids,
    )
    .fetch_all(conn)
    .await?;
    Ok(queued)
}

/// The newest queued event, or 0.
pub async fn newest(conn: &mut Session) -> Result<InboxId> {
    let newest = sqlx::query_scalar!(
        r#"SELECT coalesce(max(inbox_id), 0) AS "inbox_id!" FROM hookledger.queue"#
    )
    .fetch_one(conn)
    .await?;
    Ok(newest)
}

/// The queued events that came to these endpoints from these sources.
pub struct QueueFilter<'a> {
    pub endpoints: &'a [&'a str],
    pub sources: &'a [Source],
    /// Later events are not part of it, so it comes to an end under live traffic too.
    pub newest: InboxId,
}

/// The oldest `limit` events of a part of the queue.
pub async fn oldest_of(
    conn: &mut Session,
    filter: &QueueFilter<'_>,
    limit: i64,
) -> Result<Vec<InboxId>> {
    let sources = column(filter.sources, |source| source.into_str());
    let oldest = sqlx::query_scalar!(
        "SELECT inbox_id
         FROM hookledger.queue q
         WHERE inbox_id <= $3
           AND (SELECT endpoint = ANY ($1) AND source = ANY ($2)
                FROM hookledger.events WHERE id = q.inbox_id)
         ORDER BY inbox_id
         LIMIT $4",
        filter.endpoints as _,
        sources as _,
        filter.newest,
        limit,
    )
    .fetch_all(conn)
    .await?;
    Ok(oldest)
}

/// How many events are ready for a worker or overdue, by endpoint. It counts among the oldest
/// 10,000 of each kind.
pub async fn waiting_by_endpoint(conn: &mut Session) -> Result<Vec<(String, i64)>> {
    let counts = sqlx::query!(
        r#"SELECT (SELECT endpoint FROM hookledger.events WHERE id = inbox_id) AS "endpoint!",
                  count(*) AS "events!"
           FROM (
               (SELECT inbox_id FROM hookledger.queue ORDER BY inbox_id LIMIT 10000)
               UNION ALL
               (SELECT inbox_id FROM hookledger.outcomes
                WHERE status IN ('retrying', 'waiting') AND due_at <= now()
                LIMIT 10000)
           ) ready
           GROUP BY 1
           ORDER BY 1"#
    )
    .map(|row| (row.endpoint, row.events))
    .fetch_all(conn)
    .await?;
    Ok(counts)
}
