//! What an operator's action does to deliveries: finding, canceling and retrying them.
//!
//! A delivery is open while it is pending or failed.

use super::replaying::{disown_attempts, mark_as_replays};
use crate::db::columns::column;
use crate::db::destinations::LockedDestination;
use crate::db::fragments::query_with_message_data;
use crate::db::{Result, Tx};
use crate::domain::delivery::DeliveryStatus;

/// The open deliveries of these messages, by the name of their destination.
pub async fn open_of_messages(tx: &mut Tx, message_ids: &[i64]) -> Result<Vec<(String, Vec<i64>)>> {
    let by_destination = sqlx::query!(
        r#"SELECT destination, array_agg(id) AS "ids!"
           FROM (SELECT * FROM hookledger.deliveries WHERE outbox_id = ANY ($1) OFFSET 0) d
           WHERE status IN ('pending', 'failed')
           GROUP BY 1
           ORDER BY 1"#,
        message_ids,
    )
    .map(|row| (row.destination, row.ids))
    .fetch_all(&mut **tx)
    .await?;
    Ok(by_destination)
}

/// Up to `limit` of a destination's open deliveries after the number `after`.
pub async fn open_of_destination(
    tx: &mut Tx,
    destination: &LockedDestination,
    after: i64,
    limit: i64,
) -> Result<Vec<i64>> {
    // One search for each status, so that each reads the index `deliveries_open` in its order.
    let ids = sqlx::query_scalar!(
        "SELECT id
         FROM unnest('{pending, failed}'::text[]) AS open (status),
         LATERAL (SELECT id FROM hookledger.deliveries
                  WHERE status = open.status AND status IN ('pending', 'failed')
                    AND destination = $1 AND id > $2
                  ORDER BY status, destination, id
                  LIMIT $3) d
         ORDER BY id
         LIMIT $3",
        destination.name,
        after,
        limit,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(ids)
}

/// Takes up to `limit` of a destination's pending deliveries after the number `after`, and returns
/// them in order. Those that wait for a later attempt become due. They get a fresh schedule, or
/// trying early would use their retries up.
pub async fn make_due(
    tx: &mut Tx,
    destination: &LockedDestination,
    after: i64,
    limit: i64,
) -> Result<Vec<i64>> {
    let ids = sqlx::query_scalar!(
        "SELECT id
         FROM hookledger.deliveries
         WHERE (status, destination) = ('pending', $1) AND id > $2
         ORDER BY status, destination, id
         LIMIT $3",
        destination.name,
        after,
        limit,
    )
    .fetch_all(&mut **tx)
    .await?;

    sqlx::query!(
        "UPDATE hookledger.deliveries
         SET due_at = now(), failures = 0
         WHERE id = ANY ($1) AND lease IS NULL AND due_at > now()",
        &ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(ids)
}

/// Ends these deliveries' leases. This is for a destination whose senders are all gone.
pub async fn end_leases(tx: &mut Tx, _: &LockedDestination, ids: &[i64]) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.deliveries SET lease = NULL WHERE id = ANY ($1) AND lease IS NOT NULL",
        ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Cancels these deliveries if they are open and not being sent just now, and lets the next of each
/// lane go. Returns how many it canceled.
pub async fn cancel(tx: &mut Tx, _: &LockedDestination, ids: &[i64], why: &str) -> Result<u64> {
    let canceled = sqlx::query_scalar!(
        "UPDATE hookledger.deliveries
         SET status = 'canceled', last_error = $2, finished_at = now(), due_at = NULL, lease = NULL
         WHERE id = ANY ($1)
           AND status IN ('pending', 'failed')
           AND (lease IS NULL OR due_at <= now())
         RETURNING id",
        ids,
        why,
    )
    .fetch_all(&mut **tx)
    .await?;

    // In each of their lanes that has nothing due any more, the oldest becomes due.
    sqlx::query!(
        "UPDATE hookledger.deliveries
         SET due_at = now()
         WHERE id = ANY (ARRAY(
             SELECT (SELECT (array_agg(id ORDER BY outbox_id))[1] FROM hookledger.deliveries
                     WHERE lane = l.lane AND status = 'pending'
                     HAVING count(due_at) = 0)
             FROM (SELECT DISTINCT lane FROM hookledger.deliveries WHERE id = ANY ($1)) l))",
        &canceled,
    )
    .execute(&mut **tx)
    .await?;
    Ok(canceled.len() as u64)
}

/// What a [`retry`] is held to, and under which IDs it sends.
#[derive(Clone, Copy)]
pub struct RetryTerms<'a> {
    /// The status by which the deliveries were chosen. That was before the destination was locked,
    /// so any that has another by now is left alone.
    pub only_status: Option<DeliveryStatus>,
    pub new_id_suffix: Option<&'a str>,
}

/// Gives these deliveries a fresh schedule. Finished ones go out again as replays, and pending ones
/// that are due later become due now. New IDs make replays of the pending ones too. Returns how
/// many.
pub async fn retry(
    tx: &mut Tx,
    destination: &LockedDestination,
    ids: &[i64],
    terms: RetryTerms<'_>,
) -> Result<u64> {
    // An open delivery with nothing left to send is taken, so that the sender cancels it.
    let retriable = query_with_message_data!(
        "SELECT id, status
         FROM hookledger.deliveries d
         WHERE id = ANY ($1)
           AND status = coalesce($2, status)
           AND (SELECT NOT withdrawn AND (d.status IN ('pending', 'failed') OR "
            + MESSAGE_DATA
            + "IS NOT NULL) FROM hookledger.messages m WHERE id = d.outbox_id)",
        ids,
        terms.only_status.map(<&str>::from),
    )
    .fetch_all(&mut **tx)
    .await?;
    let ids = column(&retriable, |row| row.id);

    let has_new_ids = terms.new_id_suffix.is_some();
    let replays = retriable
        .iter()
        .filter(|row| has_new_ids || row.status != "pending");
    let replay_ids = column(replays, |row| row.id);
    mark_as_replays(tx, destination, &replay_ids, terms.new_id_suffix).await?;

    let message_ids = reschedule(tx, destination, &ids).await?;
    if has_new_ids {
        disown_attempts(tx, destination, &ids).await?;
    }
    put_oldest_first(tx, destination, &message_ids).await?;
    Ok(message_ids.len() as u64)
}

/// Makes these deliveries pending, with no failures. Returns the IDs of their messages.
async fn reschedule(tx: &mut Tx, destination: &LockedDestination, ids: &[i64]) -> Result<Vec<i64>> {
    let message_ids = sqlx::query_scalar!(
        "WITH reopened AS (
             SELECT n.id,
                    -- It is due if it has no lane, or is the first to join an empty one.
                    CASE WHEN n.lane IS NULL
                           OR (row_number() OVER (PARTITION BY n.lane ORDER BY n.outbox_id) = 1
                               AND (SELECT min(outbox_id) FROM hookledger.deliveries
                                    WHERE lane = n.lane AND status = 'pending') IS NULL)
                         THEN now() END AS due_at
             FROM hookledger.deliveries n
             WHERE id = ANY ($2) AND destination = $1 AND status <> 'pending'
         )
         UPDATE hookledger.deliveries d
         SET status = 'pending', failures = 0, finished_at = NULL,
             due_at = CASE
                 WHEN status <> 'pending' THEN (SELECT due_at FROM reopened WHERE id = d.id)
                 WHEN lease IS NULL AND due_at > now() THEN now()
                 ELSE due_at
             END
         WHERE id = ANY ($2) AND destination = $1
         RETURNING outbox_id",
        destination.name,
        ids,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(message_ids)
}

/// Makes the oldest delivery in each of these messages' lanes the next to go, unless a newer one is
/// being sent. This is needed after older messages have joined their lanes.
pub async fn put_oldest_first(
    tx: &mut Tx,
    destination: &LockedDestination,
    message_ids: &[i64],
) -> Result<()> {
    sqlx::query!(
        "WITH swaps AS (
             SELECT oldest.id AS oldest, head.id AS head
             FROM (SELECT DISTINCT lane FROM hookledger.deliveries
                   WHERE outbox_id = ANY ($2) AND destination = $1) l,
             LATERAL (SELECT id, due_at FROM hookledger.deliveries
                      WHERE lane = l.lane AND status = 'pending'
                      ORDER BY outbox_id
                      LIMIT 1) oldest,
             LATERAL (SELECT id, lease FROM hookledger.deliveries
                      WHERE lane = l.lane AND status = 'pending' AND due_at IS NOT NULL
                      ORDER BY outbox_id
                      LIMIT 1) head
             WHERE oldest.due_at IS NULL AND head.lease IS NULL
         )
         -- The oldest becomes due, and the one that was due waits.
         UPDATE hookledger.deliveries
         SET due_at = CASE WHEN due_at IS NULL THEN now() END
         WHERE id = ANY (ARRAY(SELECT unnest(ARRAY[oldest, head]) FROM swaps))",
        destination.name,
        message_ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
