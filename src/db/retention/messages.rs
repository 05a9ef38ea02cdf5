//! Removing old messages, with their deliveries.

use crate::db::{Result, Session, Tx};
use crate::domain::{InboxId, Timestamp};

/// The position up to which the feed is older than `cutoff`, and passed by every destination. A
/// destination that has not been heard of since the cutoff is taken to be gone.
pub async fn prunable_feed(conn: &mut Session, cutoff: Timestamp) -> Result<i64> {
    // A message's position is at least the microsecond at which it was published.
    let position = sqlx::query_scalar!(
        r#"SELECT least(
               (extract(epoch FROM $1::timestamptz) * 1e6)::bigint,
               (SELECT min(position) FROM hookledger.destinations WHERE seen_at > $1)
           ) AS "position!""#,
        cutoff,
    )
    .fetch_one(conn)
    .await?;
    Ok(position)
}

/// One row of the feed that has been pruned.
pub struct PrunedBatch {
    pub position: i64,
    /// How many of its messages were deleted.
    pub deleted: i64,
}

/// Deletes the finished messages of the next feed row between the positions `after` and `last`.
/// The feed's horizon moves to the last message deleted.
pub async fn prune_messages(tx: &mut Tx, after: i64, last: i64) -> Result<Option<PrunedBatch>> {
    let pruned = sqlx::query!(
        r#"WITH batch AS (
               SELECT * FROM hookledger.feed
               WHERE position > $1 AND position <= $2
               ORDER BY position
               LIMIT 1
           ), gone AS (
               DELETE FROM hookledger.messages m
               WHERE id = ANY ((SELECT message_ids FROM batch)::bigint[])
                 AND (SELECT count(*) FILTER (WHERE status IN ('pending', 'failed'))
                      FROM hookledger.deliveries WHERE outbox_id = m.id) = 0
               RETURNING id
           ), deliveries AS (
               DELETE FROM hookledger.deliveries
               WHERE outbox_id = ANY (ARRAY(TABLE gone))
                 -- One that was retried just now can head its lane. Its sender will cancel it.
                 AND status <> 'pending'
               RETURNING id
           ), attempts AS (
               DELETE FROM hookledger.delivery_attempts
               WHERE delivery_id = ANY (ARRAY(TABLE deliveries))
           ), last_gone AS (
               SELECT max(position - cardinality(message_ids) + n) AS position
               FROM batch, unnest(message_ids) WITH ORDINALITY AS ids (id, n)
               WHERE id = ANY (ARRAY(TABLE gone))
           ), horizon AS (
               UPDATE hookledger.feed_horizon
               SET position = (TABLE last_gone)
               WHERE position < (TABLE last_gone)
           ), emptied AS (
               -- The feed row goes with the last of its messages.
               DELETE FROM hookledger.feed
               WHERE position = (SELECT position FROM batch)
                 AND (SELECT count(*) FROM gone)
                     = (SELECT count(*) FROM hookledger.messages
                        WHERE id = ANY ((SELECT message_ids FROM batch)::bigint[]))
           )
           SELECT position, (SELECT count(*) FROM gone) AS "deleted!" FROM batch"#,
        after,
        last,
    )
    .map(|row| PrunedBatch {
        position: row.position,
        deleted: row.deleted,
    })
    .fetch_optional(&mut **tx)
    .await?;
    Ok(pruned)
}

/// The events whose bodies are needed by old messages that outlast the pruning of the feed up to
/// `last`. A dry run keeps all messages, so this does not go by which are left.
pub async fn needed_by_messages(tx: &mut Tx, cutoff: Timestamp, last: i64) -> Result<Vec<InboxId>> {
    let needed_by_messages = sqlx::query_scalar!(
        r#"SELECT inbox_id AS "inbox_id!"
           FROM hookledger.messages m
           LEFT JOIN (SELECT unnest(message_ids) AS id FROM hookledger.feed WHERE position <= $2)
               passed USING (id)
           -- A message without data forwards its event's body.
           WHERE data IS NULL
             -- Old messages all stand before the first that is clearly younger than the cutoff.
             AND m.id < coalesce((SELECT id FROM hookledger.messages
                                  WHERE created_at > $1::timestamptz + interval '1 minute'
                                  ORDER BY id
                                  LIMIT 1),
                                 9223372036854775807)
             AND (passed.id IS NULL
                  OR (SELECT bool_or(status IN ('pending', 'failed'))
                      FROM hookledger.deliveries WHERE outbox_id = m.id))"#,
        cutoff,
        last,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(needed_by_messages)
}
