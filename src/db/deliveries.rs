//! Deliveries. In each lane (one payment at one destination) exactly one pending delivery has a
//! `due_at`; when it is finished, the oldest of the rest takes its place.

use std::time::Duration;

use sqlx::Row;

use super::destinations::Locked;
use super::feed::{outgoing, outgoing_columns};
use super::{Result, Tx, column};
use crate::domain::Timestamp;
use crate::domain::delivery::{Attempt, DeliveryStatus};
use crate::domain::message::Outgoing;

/// The `due_at` of a delivery that joins its lane. Needs `lane` and `outbox_id` of the joining rows `n`.
macro_rules! due_on_joining {
    () => {
        "CASE WHEN n.lane IS NULL OR (row_number() OVER (PARTITION BY n.lane ORDER BY n.outbox_id) = 1 AND (
             SELECT min(outbox_id) FROM hookledger.deliveries WHERE lane = n.lane AND status = 'pending') IS NULL)
         THEN now() END"
    };
}

/// How messages come to a destination.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// One that was written before there were modes is owed to it, whatever its default is now.
    Feed,
    Backfill,
}

/// Makes deliveries of those messages that the destination wants and has none for. Returns how many.
pub async fn add(tx: &mut Tx, destination: &Locked, message_ids: &[i64], route: Route) -> Result<u64> {
    let add = sqlx::query(concat!(
        "INSERT INTO hookledger.deliveries (outbox_id, destination, lane, due_at)
         SELECT n.outbox_id, $1, n.lane, ",
        due_on_joining!(),
        " FROM (
             SELECT id AS outbox_id,
                    encode(substr(sha256(convert_to($1 || ':' || provider || ':' || account || ':' || mode || ':' || payment_id,
                                                    'UTF8')), 1, 16), 'hex')::uuid AS lane
             FROM hookledger.messages m
             WHERE id = ANY ($2) AND type LIKE ANY ((SELECT patterns FROM hookledger.destinations WHERE name = $1)::text[])
               AND (mode = ANY ((SELECT modes FROM hookledger.destinations WHERE name = $1)::text[])
                    OR (predates_modes AND $3 AND (SELECT NOT names_modes FROM hookledger.destinations WHERE name = $1)))
               AND (SELECT id FROM hookledger.deliveries WHERE (outbox_id, destination) = (m.id, $1)) IS NULL
         ) n ORDER BY n.outbox_id",
    ));
    let add = add.bind(&destination.name).bind(message_ids).bind(route == Route::Feed);
    Ok(add.execute(&mut **tx).await?.rows_affected())
}

/// Adds the messages of the next `batches` rows of the feed, and moves the destination's position past them.
pub async fn follow_feed(tx: &mut Tx, destination: &mut Locked, batches: i64) -> Result<()> {
    let rows = sqlx::query_as(
        "SELECT position, message_ids FROM hookledger.feed WHERE position > $1 ORDER BY position LIMIT $2",
    );
    let rows: Vec<(i64, Vec<i64>)> =
        rows.bind(destination.position).bind(batches).fetch_all(&mut **tx).await?;
    destination.position = rows.last().map_or(destination.position, |(position, _)| *position);
    destination.behind = rows.len() as i64 == batches;
    let message_ids: Vec<i64> = rows.into_iter().flat_map(|(_, ids)| ids).collect();
    add(tx, destination, &message_ids, Route::Feed).await.map(drop)
}

/// The next messages that were written since a time, by ID.
pub async fn messages_since(tx: &mut Tx, since: Timestamp, after: i64, limit: i64) -> Result<Vec<i64>> {
    let ids = sqlx::query_scalar(
        "SELECT id FROM hookledger.messages WHERE id > $1 AND created_at >= $2 ORDER BY id LIMIT $3",
    );
    Ok(ids.bind(after).bind(since).bind(limit).fetch_all(&mut **tx).await?)
}

/// Gives these deliveries a fresh schedule. Pending ones that are due later become due now.
pub async fn retry(tx: &mut Tx, destination: &Locked, ids: &[i64]) -> Result<u64> {
    let retry = sqlx::query_scalar(concat!(
        "WITH reopened AS (
             SELECT n.id, ",
        due_on_joining!(),
        " AS due_at FROM hookledger.deliveries n WHERE id = ANY ($2) AND destination = $1 AND status <> 'pending'
         )
         UPDATE hookledger.deliveries d SET status = 'pending', failures = 0, finished_at = NULL, due_at = CASE
             WHEN status <> 'pending' THEN (SELECT due_at FROM reopened WHERE id = d.id)
             WHEN lease IS NULL AND due_at > now() THEN now()
             ELSE due_at END
         WHERE id = ANY ($2) AND destination = $1 RETURNING outbox_id",
    ));
    let messages: Vec<i64> = retry.bind(&destination.name).bind(ids).fetch_all(&mut **tx).await?;
    put_oldest_first(tx, destination, &messages).await.map(|()| messages.len() as u64)
}

/// After older messages have joined their lanes: makes each the next to go, unless a newer one is in flight.
pub async fn put_oldest_first(tx: &mut Tx, destination: &Locked, message_ids: &[i64]) -> Result<()> {
    let reorder = sqlx::query(
        "WITH swaps AS (
             SELECT oldest.id AS oldest, head.id AS head
             FROM (SELECT DISTINCT lane FROM hookledger.deliveries WHERE outbox_id = ANY ($2) AND destination = $1) l,
             LATERAL (SELECT id, due_at FROM hookledger.deliveries WHERE lane = l.lane AND status = 'pending' ORDER BY outbox_id LIMIT 1) oldest,
             LATERAL (SELECT id, lease FROM hookledger.deliveries
                      WHERE lane = l.lane AND status = 'pending' AND due_at IS NOT NULL ORDER BY outbox_id LIMIT 1) head
             WHERE oldest.due_at IS NULL AND head.lease IS NULL
         )
         UPDATE hookledger.deliveries SET due_at = CASE WHEN due_at IS NULL THEN now() END
         WHERE id = ANY (ARRAY(SELECT unnest(ARRAY[oldest, head]) FROM swaps))",
    );
    reorder.bind(&destination.name).bind(message_ids).execute(&mut **tx).await?;
    Ok(())
}

/// The right to record one attempt.
#[derive(Clone, Copy)]
pub struct Lease {
    pub delivery_id: i64,
    pub failures: i32,
    token: i64,
}

macro_rules! claim {
    ($order:literal) => {
        concat!(
            "WITH leased AS (
                 UPDATE hookledger.deliveries SET lease = $3, due_at = clock_timestamp() + $4
                 WHERE id = ANY (ARRAY(SELECT id FROM hookledger.deliveries WHERE destination = $1 AND due_at <= now() ORDER BY ",
            $order,
            " LIMIT $2))
                 RETURNING id, outbox_id, failures
             )
             SELECT d.id, d.failures, sent.* FROM leased d LEFT JOIN LATERAL (SELECT
                 (SELECT concat_ws(':', provider, account, mode, event_id) FROM hookledger.events WHERE id = m.inbox_id) AS event, ",
            outgoing_columns!(),
            " FROM hookledger.messages m WHERE m.id = d.outbox_id OFFSET 0) sent ON true ORDER BY d.id",
        )
    };
}

/// Leases due deliveries, oldest first. A probe takes from either end, so that one message which fails
/// for a reason of its own cannot be every probe.
pub async fn claim(
    tx: &mut Tx,
    destination: &Locked,
    limit: usize,
    lease_time: Duration,
) -> Result<Vec<(Lease, Option<Outgoing>)>> {
    let token = rand::random();
    let claim = sqlx::query(if destination.health.is_probing() && rand::random() {
        claim!("due_at DESC, id DESC")
    } else {
        claim!("due_at, id")
    });
    let rows = claim
        .bind(&destination.name)
        .bind(limit as i64)
        .bind(token)
        .bind(lease_time)
        .fetch_all(&mut **tx)
        .await?;
    let leased = |row| {
        Ok((
            Lease { token, delivery_id: Row::try_get(row, "id")?, failures: Row::try_get(row, "failures")? },
            outgoing(row)?,
        ))
    };
    rows.iter().map(leased).collect()
}

pub struct Settled<'a> {
    pub lease: Lease,
    pub status: DeliveryStatus,
    pub due_at: Option<Timestamp>,
    pub attempt: &'a Attempt,
}

/// Records the attempts whose leases still hold, and lets the next message of each finished lane go.
pub async fn record(tx: &mut Tx, _: &Locked, settled: &[Settled<'_>]) -> Result<()> {
    if settled.is_empty() {
        return Ok(());
    }
    let finished: Vec<i64> = sqlx::query_scalar(
        "WITH recorded AS (
             UPDATE hookledger.deliveries d SET (status, due_at, last_error, finished_at, failures) = (
                 SELECT ($3::text[])[n], ($4::timestamptz[])[n], ($5::text[])[n], CASE WHEN $3[n] <> 'pending' THEN now() END,
                        d.failures + ($5[n] IS NOT NULL)::int
                 FROM array_position($1::bigint[], d.id) n
             ), attempts = attempts + 1, lease = NULL
             WHERE id = ANY ($1) AND lease = ($2::bigint[])[array_position($1, id)]
             RETURNING id, attempts, status, lane, array_position($1, id) AS n
         ), logged AS (
             INSERT INTO hookledger.delivery_attempts (delivery_id, attempt, sent_at, duration_ms, http_status, answer, error)
             SELECT id, attempts, ($6::timestamptz[])[n], ($7::int[])[n], ($8::int[])[n], ($9::text[])[n], $5[n] FROM recorded
         )
         SELECT id FROM recorded WHERE status <> 'pending' AND lane IS NOT NULL",
    )
    .bind(column(settled, |s| s.lease.delivery_id))
    .bind(column(settled, |s| s.lease.token))
    .bind(column(settled, |s| s.status.as_str()))
    .bind(column(settled, |s| s.due_at))
    .bind(column(settled, |s| s.attempt.error.as_deref()))
    .bind(column(settled, |s| s.attempt.sent_at))
    .bind(column(settled, |s| s.attempt.duration.as_millis() as i32))
    .bind(column(settled, |s| s.attempt.http_status.map(i32::from)))
    .bind(column(settled, |s| s.attempt.answer.as_deref()))
    .fetch_all(&mut **tx)
    .await?;

    if !finished.is_empty() {
        let promote = sqlx::query(
            "UPDATE hookledger.deliveries SET due_at = now() WHERE id = ANY (ARRAY(
                 SELECT (SELECT id FROM hookledger.deliveries WHERE lane = f.lane AND status = 'pending' ORDER BY outbox_id LIMIT 1)
                 FROM hookledger.deliveries f WHERE id = ANY ($1)))",
        );
        promote.bind(finished).execute(&mut **tx).await?;
    }
    Ok(())
}
