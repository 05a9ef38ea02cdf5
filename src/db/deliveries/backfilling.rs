//! Finding the earlier messages that a backfill asks for.

use std::ops::RangeInclusive;

use crate::db::destinations::LockedDestination;
use crate::db::feed::like_patterns;
use crate::db::fragments::query_with_message_data;
use crate::db::{Result, Tx};
use crate::domain::Timestamp;
use crate::domain::message::Pattern;

/// Which messages a backfill asks for.
pub struct Selection<'a> {
    /// When they were written. `until` itself is left out.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub types: Vec<Pattern>,
    /// The entity that they are about.
    pub entity_id: Option<&'a str>,
}

/// The first `limit` of the selected messages in this range of IDs.
pub async fn selected_messages(
    tx: &mut Tx,
    selection: &Selection<'_>,
    ids: RangeInclusive<i64>,
    limit: i64,
) -> Result<Vec<i64>> {
    // Only one half of the union runs. They are apart so that the first can use an index.
    let message_ids = sqlx::query_scalar!(
        r#"WITH in_range AS NOT MATERIALIZED (
               SELECT id, payment_id
               FROM hookledger.messages
               WHERE id BETWEEN $1 AND $2
                 AND created_at >= coalesce($3::timestamptz, '-infinity')
                 AND created_at < coalesce($4::timestamptz, 'infinity')
                 AND type LIKE ANY ($5)
           )
           SELECT id AS "id!"
           FROM ((SELECT id FROM in_range WHERE payment_id = $6 OFFSET 0)
                 UNION ALL
                 (SELECT id FROM in_range WHERE $6 IS NULL ORDER BY id LIMIT $7)) selected
           ORDER BY id
           LIMIT $7"#,
        ids.start(),
        ids.end(),
        selection.since,
        selection.until,
        &like_patterns(&selection.types),
        selection.entity_id,
        limit,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(message_ids)
}

/// These messages, without those that are withdrawn or whose events are discarded or erased.
pub async fn sendable_messages(tx: &mut Tx, message_ids: &[i64]) -> Result<Vec<i64>> {
    let sendable = query_with_message_data!(
        "SELECT id FROM hookledger.messages m WHERE id = ANY ($1) AND "
            + MESSAGE_DATA
            + "IS NOT NULL ORDER BY id",
        message_ids,
    )
    .map(|row| row.id)
    .fetch_all(&mut **tx)
    .await?;
    Ok(sendable)
}

/// The destination's deliveries of these messages, in order.
pub async fn of_messages(
    tx: &mut Tx,
    destination: &LockedDestination,
    message_ids: &[i64],
) -> Result<Vec<i64>> {
    let ids = sqlx::query_scalar!(
        "SELECT id
         FROM hookledger.deliveries
         WHERE outbox_id = ANY ($2) AND destination = $1
         ORDER BY id",
        destination.name,
        message_ids,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(ids)
}
