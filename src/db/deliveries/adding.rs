//! Turning messages into deliveries.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::db::columns::column;
use crate::db::destinations::LockedDestination;
use crate::db::feed::like_patterns;
use crate::db::{Result, Session, Tx};
use crate::domain::Timestamp;
use crate::domain::message::MessageFilter;

/// How messages come to a destination.
#[derive(Clone, Copy, PartialEq)]
pub enum MessageOrigin {
    /// A message that was written before there were modes is owed to the destination, whatever its
    /// default mode is now.
    Feed,
    Backfill,
}

/// One kind of message that a destination wants.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WantedKind {
    /// For `LIKE`.
    type_pattern: String,
    mode: &'static str,
    /// It also takes messages of the other mode, if they were written before there were modes.
    takes_older: bool,
}

fn wanted_kinds(filters: &[MessageFilter], origin: MessageOrigin) -> BTreeSet<WantedKind> {
    let mut kinds = BTreeSet::new();
    for filter in filters {
        let takes_older = origin == MessageOrigin::Feed && !filter.names_modes;
        for pattern in like_patterns(&filter.types) {
            for mode in &filter.modes {
                kinds.insert(WantedKind {
                    type_pattern: pattern.clone(),
                    mode: mode.into_str(),
                    takes_older,
                });
            }
        }
    }
    kinds
}

/// Makes deliveries of the messages that any of the filters wants, and that the destination
/// has none for. Returns how many.
pub async fn add(
    tx: &mut Tx,
    destination: &LockedDestination,
    filters: &[MessageFilter],
    message_ids: &[i64],
    origin: MessageOrigin,
) -> Result<u64> {
    let kinds = wanted_kinds(filters, origin);
    let patterns = column(&kinds, |kind| kind.type_pattern.as_str());
    let modes = column(&kinds, |kind| kind.mode);
    let takes_older = column(&kinds, |kind| kind.takes_older);

    let added = sqlx::query!(
        "INSERT INTO hookledger.deliveries (outbox_id, destination, lane, due_at)
         SELECT n.outbox_id, $1, n.lane,
                -- It is due if it has no lane, or is the first to join an empty one.
                CASE WHEN n.lane IS NULL
                       OR (row_number() OVER (PARTITION BY n.lane ORDER BY n.outbox_id) = 1
                           AND (SELECT min(outbox_id) FROM hookledger.deliveries
                                WHERE lane = n.lane AND status = 'pending') IS NULL)
                     THEN now() END
         FROM (
             -- A forwarded event has no entity. If it has no object either, its lane is null.
             SELECT id AS outbox_id,
                    encode(substr(sha256(convert_to(coalesce(
                        $1 || ':' || provider || ':' || account || ':' || mode || ':' || payment_id,
                        $1 || ' object ' || (SELECT object_hash FROM hookledger.events
                                             WHERE id = m.inbox_id)
                    ), 'UTF8')), 1, 16), 'hex')::uuid AS lane
             FROM hookledger.messages m
             WHERE id = ANY ($2)
               AND NOT withdrawn
               AND (SELECT bool_or(m.type LIKE pattern
                                   AND (m.mode = wanted.mode OR (m.predates_modes AND takes_older)))
                    FROM unnest($3::text[], $4::text[], $5::bool[])
                        AS wanted (pattern, mode, takes_older))
               AND (SELECT id FROM hookledger.deliveries
                    WHERE (outbox_id, destination) = (m.id, $1)) IS NULL
             -- So that each lane is computed once.
             OFFSET 0
         ) n
         ORDER BY n.outbox_id",
        destination.name,
        message_ids,
        patterns as _,
        modes as _,
        &takes_older,
    )
    .execute(&mut **tx)
    .await?;
    Ok(added.rows_affected())
}

/// Adds the messages of the next `batches` rows of the feed, and moves the destination's position
/// past them.
pub async fn follow_feed(
    tx: &mut Tx,
    destination: &mut LockedDestination,
    filters: &[MessageFilter],
    batches: i64,
) -> Result<()> {
    let rows = sqlx::query!(
        "SELECT position, message_ids
         FROM hookledger.feed
         WHERE position > $1
         ORDER BY position
         LIMIT $2",
        destination.position,
        batches,
    )
    .fetch_all(&mut **tx)
    .await?;

    if let Some(last) = rows.last() {
        destination.position = last.position;
    }
    destination.is_behind_feed = rows.len() as i64 == batches;

    let message_ids: Vec<i64> = rows.into_iter().flat_map(|row| row.message_ids).collect();
    add(tx, destination, filters, &message_ids, MessageOrigin::Feed).await?;
    Ok(())
}

/// The newest message's ID, or 0.
pub async fn last_message_id(conn: &mut Session) -> Result<i64> {
    let id =
        sqlx::query_scalar!(r#"SELECT coalesce(max(id), 0) AS "id!" FROM hookledger.messages"#)
            .fetch_one(conn)
            .await?;
    Ok(id)
}

/// The first `limit` messages in this range of IDs that were written since a time.
pub async fn messages_since(
    tx: &mut Tx,
    since: Timestamp,
    ids: RangeInclusive<i64>,
    limit: i64,
) -> Result<Vec<i64>> {
    let message_ids = sqlx::query_scalar!(
        "SELECT id
         FROM hookledger.messages
         WHERE id BETWEEN $1 AND $2 AND created_at >= $3
         ORDER BY id
         LIMIT $4",
        ids.start(),
        ids.end(),
        since,
        limit,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(message_ids)
}
