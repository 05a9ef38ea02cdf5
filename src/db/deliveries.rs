//! Deliveries. In each lane (one payment at one destination) exactly one pending delivery has a
//! `due_at`; when it is finished, the oldest of the rest takes its place.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use sqlx::Row;

use super::destinations::Locked;
use super::feed::{like, outgoing, outgoing_columns};
use super::{Conn, Result, Tx, column};
use crate::domain::Timestamp;
use crate::domain::delivery::{Attempt, DeliveryStatus};
use crate::domain::message::{Outgoing, Subscription};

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

/// Makes deliveries of those messages that any of the subscriptions wants, and that the destination has none
/// for. Returns how many.
pub async fn add(
    tx: &mut Tx,
    destination: &Locked,
    subscriptions: &[Subscription],
    message_ids: &[i64],
    route: Route,
) -> Result<u64> {
    // Each is a pattern, a mode, and whether that takes in the messages from before there were modes.
    let mut wanted = BTreeSet::new();
    for subscription in subscriptions {
        let takes_older = route == Route::Feed && !subscription.names_modes;
        for pattern in like(&subscription.types) {
            wanted.extend(
                subscription
                    .modes
                    .iter()
                    .map(|mode| (pattern.clone(), mode.into_str(), takes_older)),
            );
        }
    }
    let wanted = Vec::from_iter(wanted);

    let add = sqlx::query(concat!(
        "INSERT INTO hookledger.deliveries (outbox_id, destination, lane, due_at)
         SELECT n.outbox_id, $1, n.lane, ",
        due_on_joining!(),
        " FROM (
             SELECT id AS outbox_id,
                    encode(substr(sha256(convert_to($1 || ':' || provider || ':' || account || ':' || mode || ':' || payment_id,
                                                    'UTF8')), 1, 16), 'hex')::uuid AS lane
             FROM hookledger.messages m
             WHERE id = ANY ($2) AND NOT withdrawn
                 AND (SELECT bool_or(m.type LIKE pattern AND (m.mode = wanted.mode OR (m.predates_modes AND takes_older)))
                      FROM unnest($3::text[], $4::text[], $5::bool[]) AS wanted (pattern, mode, takes_older))
                 AND (SELECT id FROM hookledger.deliveries WHERE (outbox_id, destination) = (m.id, $1)) IS NULL
         ) n ORDER BY n.outbox_id",
    ))
    .bind(&destination.name)
    .bind(message_ids)
    .bind(column(&wanted, |(pattern, ..)| pattern.as_str()))
    .bind(column(&wanted, |(_, mode, _)| *mode))
    .bind(column(&wanted, |(.., takes_older)| *takes_older));
    Ok(add.execute(&mut **tx).await?.rows_affected())
}

/// Adds the messages of the next `batches` rows of the feed, and moves the destination's position past them.
pub async fn follow_feed(
    tx: &mut Tx,
    destination: &mut Locked,
    subscriptions: &[Subscription],
    batches: i64,
) -> Result<()> {
    let rows = sqlx::query_as(
        "SELECT position, message_ids FROM hookledger.feed WHERE position > $1 ORDER BY position LIMIT $2",
    );
    let rows: Vec<(i64, Vec<i64>)> = rows
        .bind(destination.position)
        .bind(batches)
        .fetch_all(&mut **tx)
        .await?;
    destination.position = rows
        .last()
        .map_or(destination.position, |(position, _)| *position);
    destination.behind = rows.len() as i64 == batches;
    let message_ids: Vec<i64> = rows.into_iter().flat_map(|(_, ids)| ids).collect();
    add(tx, destination, subscriptions, &message_ids, Route::Feed)
        .await
        .map(drop)
}

/// The newest message's ID, or 0.
pub async fn last_message_id(conn: &mut Conn) -> Result<i64> {
    Ok(
        sqlx::query_scalar("SELECT coalesce(max(id), 0) FROM hookledger.messages")
            .fetch_one(conn)
            .await?,
    )
}

/// The first messages with these IDs that were written since a time.
pub async fn messages_since(
    tx: &mut Tx,
    since: Timestamp,
    ids: RangeInclusive<i64>,
    limit: i64,
) -> Result<Vec<i64>> {
    let found = sqlx::query_scalar(
        "SELECT id FROM hookledger.messages WHERE id BETWEEN $1 AND $2 AND created_at >= $3 ORDER BY id LIMIT $4",
    );
    Ok(found
        .bind(ids.start())
        .bind(ids.end())
        .bind(since)
        .bind(limit)
        .fetch_all(&mut **tx)
        .await?)
}

/// The pending and failed deliveries of these messages, by destination.
pub async fn open_of_messages(tx: &mut Tx, message_ids: &[i64]) -> Result<Vec<(String, Vec<i64>)>> {
    let open = sqlx::query_as(
        "SELECT destination, array_agg(id) FROM (SELECT * FROM hookledger.deliveries WHERE outbox_id = ANY ($1) OFFSET 0) d
         WHERE status IN ('pending', 'failed') GROUP BY 1 ORDER BY 1",
    );
    Ok(open.bind(message_ids).fetch_all(&mut **tx).await?)
}

/// Up to `limit` of a destination's pending and failed deliveries after the number `after`.
pub async fn open_of_destination(
    tx: &mut Tx,
    destination: &Locked,
    after: i64,
    limit: i64,
) -> Result<Vec<i64>> {
    let open = sqlx::query_scalar(
        "SELECT id FROM unnest('{pending, failed}'::text[]) AS open (status), LATERAL (
             SELECT id FROM hookledger.deliveries
             WHERE status = open.status AND status IN ('pending', 'failed') AND destination = $1 AND id > $2
             ORDER BY status, destination, id LIMIT $3) d
         ORDER BY id LIMIT $3",
    );
    Ok(open
        .bind(&destination.name)
        .bind(after)
        .bind(limit)
        .fetch_all(&mut **tx)
        .await?)
}

/// For a destination whose senders are all gone.
pub async fn end_leases(tx: &mut Tx, _: &Locked, ids: &[i64]) -> Result<()> {
    let end = sqlx::query(
        "UPDATE hookledger.deliveries SET lease = NULL WHERE id = ANY ($1) AND lease IS NOT NULL",
    );
    end.bind(ids).execute(&mut **tx).await?;
    Ok(())
}

/// Cancels those of these deliveries that are open and not on their way just now, and lets the next of each lane
/// go. Returns how many.
pub async fn cancel(tx: &mut Tx, _: &Locked, ids: &[i64], why: &str) -> Result<u64> {
    let cancel = sqlx::query_scalar(
        "UPDATE hookledger.deliveries SET status = 'canceled', last_error = $2, finished_at = now(), due_at = NULL, lease = NULL
         WHERE id = ANY ($1) AND status IN ('pending', 'failed') AND (lease IS NULL OR due_at <= now()) RETURNING id",
    );
    let canceled: Vec<i64> = cancel.bind(ids).bind(why).fetch_all(&mut **tx).await?;

    let promote = sqlx::query(
        "UPDATE hookledger.deliveries SET due_at = now() WHERE id = ANY (ARRAY(
             SELECT (SELECT (array_agg(id ORDER BY outbox_id))[1] FROM hookledger.deliveries
                     WHERE lane = l.lane AND status = 'pending' HAVING count(due_at) = 0)
             FROM (SELECT DISTINCT lane FROM hookledger.deliveries WHERE id = ANY ($1)) l))",
    );
    promote.bind(&canceled).execute(&mut **tx).await?;
    Ok(canceled.len() as u64)
}

/// Gives these deliveries a fresh schedule, unless their messages are withdrawn. Pending ones that are due later become
/// due now.
pub async fn retry(tx: &mut Tx, destination: &Locked, ids: &[i64]) -> Result<u64> {
    let standing = sqlx::query_scalar(
        "SELECT id FROM hookledger.deliveries d
         WHERE id = ANY ($1) AND NOT (SELECT withdrawn FROM hookledger.messages WHERE id = d.outbox_id)",
    );
    let ids: Vec<i64> = standing.bind(ids).fetch_all(&mut **tx).await?;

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
    let messages: Vec<i64> = retry
        .bind(&destination.name)
        .bind(ids)
        .fetch_all(&mut **tx)
        .await?;
    put_oldest_first(tx, destination, &messages)
        .await
        .map(|()| messages.len() as u64)
}

/// After older messages have joined their lanes: makes each the next to go, unless a newer one is in flight.
pub async fn put_oldest_first(
    tx: &mut Tx,
    destination: &Locked,
    message_ids: &[i64],
) -> Result<()> {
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
    reorder
        .bind(&destination.name)
        .bind(message_ids)
        .execute(&mut **tx)
        .await?;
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
                 WHERE id = ANY (ARRAY(SELECT id FROM hookledger.deliveries WHERE destination = $1 AND due_at BETWEEN $5 AND now() ORDER BY ",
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
        .bind(destination.due_from)
        .fetch_all(&mut **tx)
        .await?;
    let leased = |row| {
        Ok((
            Lease {
                token,
                delivery_id: Row::try_get(row, "id")?,
                failures: Row::try_get(row, "failures")?,
            },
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
             RETURNING id, outbox_id, attempts, status, lane, array_position($1, id) AS n
         ), logged AS (
             INSERT INTO hookledger.delivery_attempts (delivery_id, attempt, sent_at, duration_ms, http_status, answer, error)
             SELECT id, attempts, ($6::timestamptz[])[n], ($7::int[])[n], ($8::int[])[n],
                    -- An answer can quote a body that was erased while it was on its way.
                    CASE WHEN ($9::text[])[n] IS NOT NULL AND (
                        SELECT erased FROM hookledger.outcomes
                        WHERE inbox_id = (SELECT inbox_id FROM hookledger.messages WHERE id = outbox_id)) IS NOT TRUE
                    THEN $9[n] END, $5[n]
             FROM recorded
         )
         SELECT id FROM recorded WHERE status <> 'pending' AND lane IS NOT NULL",
    )
    .bind(column(settled, |s| s.lease.delivery_id))
    .bind(column(settled, |s| s.lease.token))
    .bind(column(settled, |s| s.status.into_str()))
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
