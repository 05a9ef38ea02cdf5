//! Messages in an order that a cursor can follow.

use futures_util::TryStreamExt;
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::{Conn, Result, Tx, column};
use crate::domain::message::{Outgoing, Pattern, Subscription};

/// A page ends with the message that fills this.
const PAGE_BYTES: usize = 4 << 20;

/// The columns that [`outgoing`] reads, of the message `m`. A withdrawn one has no data, and
/// neither has a discarded event.
macro_rules! outgoing_columns {
    () => {
        "'msg_' || replace(m.message_id::text, '-', '') AS message_id, m.type, m.happened_at,
         CASE WHEN m.withdrawn THEN NULL
              WHEN m.payment_id IS NOT NULL THEN convert_to(coalesce(m.corrected_data, m.data)::text, 'UTF8')
              ELSE (SELECT coalesce(convert_to(m.data::text, 'UTF8'), payload) FROM hookledger.inbox
                    WHERE id = m.inbox_id AND status <> 'discarded') END AS data"
    };
}
pub(super) use outgoing_columns;

/// `None` if there is no data to send any more.
pub(super) fn outgoing(row: &PgRow) -> Result<Option<Outgoing>> {
    let Some(data) = row.try_get("data")? else {
        return Ok(None);
    };
    Ok(Some(Outgoing {
        id: row.try_get("message_id")?,
        kind: row.try_get("type")?,
        timestamp: row.try_get("happened_at")?,
        data: Outgoing::as_json(data),
        event: row.try_get("event").unwrap_or_default(),
    }))
}

/// The place of the newest message.
pub async fn end(conn: &mut Conn) -> Result<i64> {
    Ok(
        sqlx::query_scalar("SELECT coalesce(max(position), 0) FROM hookledger.feed")
            .fetch_one(conn)
            .await?,
    )
}

pub(super) fn like(patterns: &[Pattern]) -> Vec<String> {
    let like = |Pattern(pattern): &Pattern| {
        pattern
            .replace('\\', "\\\\")
            .replace('%', "\\%")
            .replace('_', "\\_")
            .replace('*', "%")
    };
    patterns.iter().map(like).collect()
}

pub async fn has_unpublished(conn: &mut Conn) -> Result<bool> {
    Ok(
        sqlx::query_scalar("SELECT EXISTS (TABLE hookledger.unpublished)")
            .fetch_one(conn)
            .await?,
    )
}

/// Gives up to `batches` committed batches their places, after all that have one. Returns how many.
/// Places are at least the clock's microseconds, so a cursor stays good across a restore from backup.
/// Until such a restore is finished, nothing gets one.
pub async fn publish(tx: &mut Tx, batches: i64) -> Result<i64> {
    sqlx::query("SELECT pg_advisory_xact_lock(hashtext('hookledger'), 1)")
        .execute(&mut **tx)
        .await?;
    let publish = sqlx::query(
        "WITH taken AS (
             DELETE FROM hookledger.unpublished
             WHERE first_id = ANY (ARRAY(SELECT first_id FROM hookledger.unpublished ORDER BY first_id LIMIT $1))
                 AND NOT EXISTS (SELECT FROM hookledger.restores WHERE finished_at IS NULL)
             RETURNING *
         )
         INSERT INTO hookledger.feed
         SELECT greatest((SELECT max(position) FROM hookledger.feed), (extract(epoch FROM now()) * 1e6)::bigint)
                + sum(cardinality(message_ids)) OVER (ORDER BY first_id), message_ids
         FROM taken",
    );
    Ok(publish
        .bind(batches)
        .execute(&mut **tx)
        .await?
        .rows_affected() as i64)
}

/// The oldest cursor after which retention has removed no message.
pub async fn horizon(conn: &mut Conn) -> Result<i64> {
    Ok(
        sqlx::query_scalar("SELECT max(position) FROM hookledger.feed_horizon")
            .fetch_one(conn)
            .await?,
    )
}

/// Up to `limit` matching messages among the `span` after `cursor`, and the cursor after them.
pub async fn read(
    tx: &mut Tx,
    mut cursor: i64,
    subscription: &Subscription,
    span: usize,
    limit: usize,
) -> Result<(Vec<Outgoing>, i64)> {
    let query = sqlx::query(concat!(
        "WITH RECURSIVE batches AS (
             -- Only as many as hold the span. Each can hold hundreds of messages.
             SELECT $1::bigint AS position, '{}'::bigint[] AS message_ids, 0::bigint AS messages
             UNION ALL
             SELECT next.position, next.message_ids, messages + least(cardinality(next.message_ids), next.position - last.position)
             FROM batches last,
                  LATERAL (SELECT * FROM hookledger.feed WHERE position > last.position ORDER BY position LIMIT 1) next
             WHERE messages < $3
         )
         SELECT f.position, sent.* FROM (
             SELECT position - cardinality(message_ids) + n AS position, id
             FROM batches,
                  unnest(message_ids) WITH ORDINALITY AS ids (id, n)
             WHERE position - cardinality(message_ids) + n > $1 ORDER BY 1 LIMIT $3
         ) f LEFT JOIN LATERAL (SELECT ",
        outgoing_columns!(),
        " FROM hookledger.messages m WHERE m.id = f.id AND m.type LIKE ANY ($2)
             AND (m.mode = ANY ($4) OR (m.predates_modes AND NOT $5)) OFFSET 0) sent ON true ORDER BY 1",
    ));
    let mut rows = query
        .bind(cursor)
        .bind(like(&subscription.types))
        .bind(span as i64)
        .bind(column(&subscription.modes, |mode| mode.into_str()))
        .bind(subscription.names_modes)
        .fetch(&mut **tx);
    let (mut messages, mut size) = (Vec::new(), 0);
    while size < PAGE_BYTES
        && messages.len() < limit
        && let Some(row) = rows.try_next().await?
    {
        cursor = row.try_get("position")?;
        messages.extend(outgoing(&row)?.inspect(|message| size += message.data.len()));
    }
    Ok((messages, cursor))
}
