//! Messages in an order that a cursor can follow.

use futures_util::TryStreamExt;

use super::columns::column;
use super::{Result, Session, Tx};
use crate::db::fragments::query_with_message_data;
use crate::domain::Timestamp;
use crate::domain::message::{Outgoing, Pattern};
use crate::domain::message_filter::MessageFilter;

/// A page ends with the message that fills this.
const PAGE_BYTES: usize = 4 << 20;

/// A message as a statement gives it for sending. Every column is null if the statement's outer
/// join found no message.
pub(super) struct MessageRow {
    pub message_id: Option<String>,
    pub message_type: Option<String>,
    pub happened_at: Option<Timestamp>,
    /// A withdrawn message has none, and neither has one that forwards a discarded event.
    pub data: Option<Vec<u8>>,
    /// The key of the event that caused it, if the statement reads that.
    pub event: Option<String>,
}

impl MessageRow {
    /// `None` if there is nothing to send.
    pub fn into_outgoing(self) -> Option<Outgoing> {
        Some(Outgoing {
            data: Outgoing::as_json(self.data?),
            id: self.message_id?,
            kind: self.message_type?,
            timestamp: self.happened_at?,
            event: self.event,
            replay_of: None,
        })
    }
}

/// The same patterns in the syntax of `LIKE`.
pub(super) fn like_patterns(patterns: &[Pattern]) -> Vec<String> {
    column(patterns, |Pattern(pattern)| like_pattern(pattern))
}

/// A text in which `*` stands for any text, in the syntax of `LIKE`.
pub(super) fn like_pattern(with_stars: &str) -> String {
    with_stars
        .replace('\\', r"\\")
        .replace('%', r"\%")
        .replace('_', r"\_")
        .replace('*', "%")
}

/// The position of the newest message, or 0.
pub async fn end(conn: &mut Session) -> Result<i64> {
    let position = sqlx::query_scalar!(
        r#"SELECT coalesce(max(position), 0) AS "position!" FROM hookledger.feed"#
    )
    .fetch_one(conn)
    .await?;
    Ok(position)
}

/// The oldest cursor after which retention has removed no message.
pub async fn horizon(conn: &mut Session) -> Result<i64> {
    // The table always has one row.
    let position =
        sqlx::query_scalar!(r#"SELECT max(position) AS "position!" FROM hookledger.feed_horizon"#)
            .fetch_one(conn)
            .await?;
    Ok(position)
}

/// Whether any committed message has no position yet.
pub async fn has_unpublished(conn: &mut Session) -> Result<bool> {
    let has_unpublished =
        sqlx::query_scalar!(r#"SELECT EXISTS (TABLE hookledger.unpublished) AS "exists!""#)
            .fetch_one(conn)
            .await?;
    Ok(has_unpublished)
}

/// Gives up to `batches` committed batches their positions, after all that have one. Returns how
/// many.
///
/// Positions are at least the clock's microseconds, so a cursor stays good across a restore from
/// backup. Until such a restore is finished, nothing is published.
pub async fn publish(tx: &mut Tx, batches: i64) -> Result<i64> {
    // One publisher at a time.
    sqlx::query!("SELECT pg_advisory_xact_lock(hashtext('hookledger'), 1)")
        .execute(&mut **tx)
        .await?;

    let published = sqlx::query!(
        "WITH taken AS (
             DELETE FROM hookledger.unpublished
             WHERE first_id = ANY (ARRAY(SELECT first_id FROM hookledger.unpublished
                                         ORDER BY first_id
                                         LIMIT $1))
               AND NOT EXISTS (SELECT FROM hookledger.restores WHERE finished_at IS NULL)
             RETURNING *
         )
         INSERT INTO hookledger.feed (position, message_ids)
         SELECT greatest((SELECT max(position) FROM hookledger.feed),
                         (extract(epoch FROM now()) * 1e6)::bigint)
                    + sum(cardinality(message_ids)) OVER (ORDER BY first_id),
                message_ids
         FROM taken",
        batches,
    )
    .execute(&mut **tx)
    .await?;
    Ok(published.rows_affected() as i64)
}

/// The messages that one transaction wrote, or up to some hundreds of them.
pub struct FeedRow {
    /// That of its last message.
    pub position: i64,
    pub message_ids: Vec<i64>,
}

pub async fn rows_after(tx: &mut Tx, position: i64, limit: usize) -> Result<Vec<FeedRow>> {
    let rows = sqlx::query_as!(
        FeedRow,
        "SELECT position, message_ids
         FROM hookledger.feed
         WHERE position > $1
         ORDER BY position
         LIMIT $2",
        position,
        limit as i64,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(rows)
}

pub struct FeedPage {
    pub messages: Vec<Outgoing>,
    /// Where the next page begins.
    pub cursor: i64,
}

/// Looks at the `span` messages after `cursor`. Returns up to `limit` of them whose type and mode
/// the filter wants, by the same rules as [`MessageFilter::takes`].
pub async fn read(
    tx: &mut Tx,
    mut cursor: i64,
    filter: &MessageFilter,
    span: usize,
    limit: usize,
) -> Result<FeedPage> {
    let patterns = like_patterns(&filter.types);
    let attention_patterns = column(filter.attention_types(), |Pattern(text)| like_pattern(text));
    let modes = column(&filter.modes, |mode| mode.into_str());
    let mut rows = query_with_message_data!(
        r#"WITH RECURSIVE batches AS (
               -- Only as many as hold the span. Each can hold hundreds of messages.
               SELECT $1::bigint AS position, '{}'::bigint[] AS message_ids, 0::bigint AS messages
               UNION ALL
               SELECT next.position, next.message_ids,
                      messages + least(cardinality(next.message_ids), next.position - last.position)
               FROM batches last,
               LATERAL (SELECT * FROM hookledger.feed
                        WHERE position > last.position
                        ORDER BY position
                        LIMIT 1) next
               WHERE messages < $3
           )
           SELECT f.position AS "position!", sent.message_id, sent.type AS "message_type?",
                  sent.happened_at AS "happened_at?", sent.data
           FROM (
               -- A batch's position is that of its last message.
               SELECT position - cardinality(message_ids) + n AS position, id
               FROM batches, unnest(message_ids) WITH ORDINALITY AS ids (id, n)
               WHERE position - cardinality(message_ids) + n > $1
               ORDER BY 1
               LIMIT $3
           ) f
           -- A message that is not wanted still gives a row, which moves the cursor past it.
           LEFT JOIN LATERAL (
               SELECT 'msg_' || replace(m.message_id::text, '-', '') AS message_id,
                      m.type, m.happened_at,
                      "#
            + MESSAGE_DATA
            + r#"AS data
               FROM hookledger.messages m
               WHERE m.id = f.id
                 AND CASE WHEN starts_with(m.type, 'attention.') THEN m.type LIKE ANY ($6)
                          ELSE m.type LIKE ANY ($2)
                               AND (m.mode = ANY ($4) OR (m.predates_modes AND NOT $5)) END
               OFFSET 0
           ) sent ON true
           ORDER BY 1"#,
        cursor,
        &patterns,
        span as i64,
        modes as _,
        filter.names_modes,
        &attention_patterns,
    )
    .fetch(&mut **tx);

    let mut messages = Vec::new();
    let mut bytes = 0;
    while bytes < PAGE_BYTES && messages.len() < limit {
        let Some(row) = rows.try_next().await? else {
            break;
        };
        cursor = row.position;

        let message_row = MessageRow {
            message_id: row.message_id,
            message_type: row.message_type,
            happened_at: row.happened_at,
            data: row.data,
            event: None,
        };
        if let Some(message) = message_row.into_outgoing() {
            bytes += message.data.len();
            messages.push(message);
        }
    }
    Ok(FeedPage { messages, cursor })
}
