//! Turning messages into deliveries.

use futures_util::{Stream, TryStreamExt};

use crate::db::columns::column;
use crate::db::destinations::LockedDestination;
use crate::db::feed::like_patterns;
use crate::db::fragments::query_with_message_data;
use crate::db::{Result, Session, Tx};
use crate::domain::message::Pattern;
use crate::domain::message_filter::Heading;

/// A message as far as filters look at it.
pub struct MessageToRoute {
    pub id: i64,
    pub heading: Heading,
    pub data: Option<Vec<u8>>,
}

/// These messages one at a time, since some may be large. Only those of `types_to_read` come with
/// their data.
pub fn to_route<'t>(
    tx: &'t mut Tx,
    message_ids: &[i64],
    types_to_read: &[Pattern],
) -> impl Stream<Item = Result<MessageToRoute>> + Unpin + use<'t> {
    query_with_message_data!(
        r#"SELECT id, type AS kind, provider, account, mode, payment_id, predates_modes,
                  CASE WHEN type LIKE ANY ($2) THEN "#
            + MESSAGE_DATA
            + r#"END AS data
           FROM hookledger.messages m
           WHERE id = ANY ($1)"#,
        message_ids,
        &like_patterns(types_to_read),
    )
    .map(|row| MessageToRoute {
        id: row.id,
        heading: Heading {
            kind: row.kind,
            provider: row.provider,
            account: row.account,
            mode: row.mode,
            entity_id: row.payment_id,
            predates_modes: row.predates_modes,
        },
        data: row.data,
    })
    .fetch(&mut **tx)
    .err_into()
}

/// The destinations that have a delivery of any message about the same entity as this one.
pub async fn destinations_told_of(conn: &mut Session, message: &Heading) -> Result<Vec<String>> {
    let destinations = sqlx::query_scalar!(
        "SELECT DISTINCT destination
         FROM hookledger.deliveries
         WHERE outbox_id = ANY (ARRAY(
             SELECT id FROM hookledger.messages
             WHERE (payment_id, provider, account, mode) = ($1, $2, $3, $4)))",
        message.entity_id,
        message.provider,
        message.account,
        message.mode,
    )
    .fetch_all(conn)
    .await?;
    Ok(destinations)
}

pub struct NewDelivery<'a> {
    pub destination: &'a str,
    pub message_id: i64,
}

/// Makes deliveries of those of these messages that the destination has none for. Returns how many.
pub async fn add(tx: &mut Tx, destination: &LockedDestination, message_ids: &[i64]) -> Result<u64> {
    let new_deliveries = column(message_ids, |&message_id| NewDelivery {
        destination: &destination.name,
        message_id,
    });
    add_each(tx, &new_deliveries).await
}

/// Like [`add`], for several destinations. The caller holds all their locks.
pub async fn add_each(tx: &mut Tx, new_deliveries: &[NewDelivery<'_>]) -> Result<u64> {
    if new_deliveries.is_empty() {
        return Ok(0);
    }

    let destinations = column(new_deliveries, |new| new.destination);
    let message_ids = column(new_deliveries, |new| new.message_id);
    let added = sqlx::query!(
        "INSERT INTO hookledger.deliveries (outbox_id, destination, lane, due_at)
         SELECT n.outbox_id, n.name, n.lane,
                -- It is due if it has no lane, or is the first to join an empty one.
                CASE WHEN n.lane IS NULL
                       OR (row_number() OVER (PARTITION BY n.lane ORDER BY n.outbox_id) = 1
                           AND (SELECT min(outbox_id) FROM hookledger.deliveries
                                WHERE lane = n.lane AND status = 'pending') IS NULL)
                     THEN now() END
         FROM unnest($1::text[], $2::bigint[]) AS wanted (name, message_id),
         LATERAL (
             -- A forwarded event has no entity. If it has no object either, its lane is null.
             SELECT id AS outbox_id, name,
                    encode(substr(sha256(convert_to(coalesce(
                        name || ':' || provider || ':' || account || ':' || mode || ':' || payment_id,
                        name || ' object ' || (SELECT object_hash FROM hookledger.events
                                               WHERE id = m.inbox_id)
                    ), 'UTF8')), 1, 16), 'hex')::uuid AS lane
             FROM hookledger.messages m
             WHERE id = wanted.message_id
               AND NOT withdrawn
               AND (SELECT id FROM hookledger.deliveries
                    WHERE (outbox_id, destination) = (m.id, name)) IS NULL
             -- So that each lane is computed once.
             OFFSET 0
         ) n
         ORDER BY n.outbox_id",
        destinations as _,
        &message_ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(added.rows_affected())
}

/// The newest message's ID, or 0.
pub async fn last_message_id(conn: &mut Session) -> Result<i64> {
    let id =
        sqlx::query_scalar!(r#"SELECT coalesce(max(id), 0) AS "id!" FROM hookledger.messages"#)
            .fetch_one(conn)
            .await?;
    Ok(id)
}
