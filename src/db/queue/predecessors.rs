//! Finds the earlier events of a batch's objects, which must be forwarded before the batch's own.
//!
//! No index leads from an object to its events, since every webhook would pay for it. Each search
//! reads the unfinished events before the batch instead, which are few.
//!
//! `IN (SELECT …)` is written so that Postgres hashes the list. With `= ANY`, or as a join, it would
//! compare each row with each element.

use crate::db::{Result, Tx};
use crate::domain::InboxId;
use crate::providers::ObjectHash;

/// The batch whose predecessors are wanted.
pub struct Successors<'a> {
    /// All its own events, and any others that are known to be no predecessors.
    pub ruled_out: &'a [InboxId],
    pub objects: &'a [ObjectHash],
    /// The newest of its events that is about one of those objects.
    pub newest: InboxId,
    /// An event of another endpoint does not count, since nobody may ever book it.
    pub endpoints: &'a [&'a str],
}

/// Unfinished events of one object.
pub struct Predecessors {
    pub object: ObjectHash,
    /// Oldest first, and at least one. There may be more than these.
    pub ids: Vec<InboxId>,
}

/// The predecessors that are queued after `after`, whether or not a worker has them.
pub async fn queued_predecessors(
    tx: &mut Tx,
    successors: &Successors<'_>,
    after: InboxId,
) -> Result<Vec<Predecessors>> {
    let predecessors = sqlx::query_as!(
        Predecessors,
        r#"SELECT object_hash AS "object!", (array_agg(id ORDER BY id))[:400] AS "ids!"
           FROM hookledger.events
           WHERE id = ANY (ARRAY(SELECT inbox_id FROM hookledger.queue
                                 WHERE inbox_id > $5 AND inbox_id < $3
                                   AND inbox_id NOT IN (SELECT unnest($1::bigint[]))
                                 -- This leaves nothing out. It keeps the planner from a bitmap
                                 -- scan, which would read the same dead rows each time.
                                 ORDER BY inbox_id
                                 LIMIT greatest($3 - $5, 0)))
             AND (object_hash IN (SELECT unnest($2::bigint[]))) IS TRUE
             AND endpoint = ANY ($4)
           GROUP BY object_hash"#,
        successors.ruled_out,
        successors.objects,
        successors.newest,
        successors.endpoints as _,
        after,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(predecessors)
}

/// The oldest predecessor of each object that a look-up keeps from being forwarded.
///
/// Of a long backlog of look-ups it reads only the two ends. An event that has just been confirmed
/// has its predecessors among the oldest, and one that has just come among the newest.
pub async fn unconfirmed_predecessors(
    tx: &mut Tx,
    successors: &Successors<'_>,
) -> Result<Vec<Predecessors>> {
    let predecessors = sqlx::query_as!(
        Predecessors,
        r#"WITH unconfirmed AS NOT MATERIALIZED (
               SELECT status, inbox_id
               FROM hookledger.outcomes
               -- As a range of `outcomes_open`. With `status =`, the planner may walk the primary
               -- key instead, through every event that ever succeeded.
               WHERE status <> 'succeeded'
                 AND (status, inbox_id) > ('waiting', 0) AND (status, inbox_id) < ('waiting', $3)
                 AND NOT forwarded AND outcome IS DISTINCT FROM 'awaits_capture'
                 AND inbox_id NOT IN (SELECT unnest($1::bigint[]))
           ), ends AS (
               (TABLE unconfirmed ORDER BY status, inbox_id LIMIT 1000)
               UNION ALL
               (TABLE unconfirmed ORDER BY status DESC, inbox_id DESC LIMIT 1000)
           )
           SELECT object_hash AS "object!", ARRAY[min(id)] AS "ids!"
           FROM hookledger.events
           WHERE id = ANY (ARRAY(SELECT inbox_id FROM ends))
             AND (object_hash IN (SELECT unnest($2::bigint[]))) IS TRUE
             AND endpoint = ANY ($4)
           GROUP BY object_hash"#,
        successors.ruled_out,
        successors.objects,
        successors.newest,
        successors.endpoints as _,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(predecessors)
}
