//! A sender's two steps: leasing deliveries, and recording its attempts.

use std::time::Duration;

use crate::db::columns::column;
use crate::db::destinations::LockedDestination;
use crate::db::feed::MessageRow;
use crate::db::fragments::query_with_message_data;
use crate::db::{Result, Tx};
use crate::domain::Timestamp;
use crate::domain::delivery::{DeliveryAttempt, DeliveryStatus};
use crate::domain::message::Outgoing;

/// The right to record one attempt.
#[derive(Clone, Copy)]
pub struct Lease {
    pub delivery_id: i64,
    /// The delivery's place in the retry schedule.
    pub failures: i32,
    token: i64,
}

/// A delivery that this process is to attempt.
pub struct LeasedDelivery {
    pub lease: Lease,
    /// `None` if there is nothing left to send, as when its event was discarded or erased.
    pub message: Option<Outgoing>,
}

/// Leases due deliveries, oldest first.
pub async fn claim(
    tx: &mut Tx,
    destination: &LockedDestination,
    limit: usize,
    lease_time: Duration,
) -> Result<Vec<LeasedDelivery>> {
    let token: i64 = rand::random();
    // A probe takes from either end, so that one message which fails for a reason of its own cannot
    // be every probe.
    let newest_first = destination.health.is_probing() && rand::random();

    let rows = query_with_message_data!(
        r#"WITH leased AS (
               UPDATE hookledger.deliveries
               SET lease = $3, due_at = clock_timestamp() + $4::interval
               WHERE id = ANY (CASE
                   WHEN $6 THEN ARRAY(SELECT id FROM hookledger.deliveries
                                      WHERE destination = $1 AND due_at BETWEEN $5 AND now()
                                      ORDER BY due_at DESC, id DESC
                                      LIMIT $2)
                   ELSE ARRAY(SELECT id FROM hookledger.deliveries
                              WHERE destination = $1 AND due_at BETWEEN $5 AND now()
                              ORDER BY due_at, id
                              LIMIT $2)
               END)
               RETURNING id, outbox_id, failures, replayed_at, webhook_id
           )
           SELECT d.id, d.failures, sent.event, sent.message_id, sent.type AS "message_type?",
                  sent.happened_at AS "happened_at?", sent.data, d.replayed_at, d.webhook_id
           FROM leased d
           LEFT JOIN LATERAL (
               SELECT (SELECT concat_ws(':', provider, account, mode, event_id)
                       FROM hookledger.events WHERE id = m.inbox_id) AS event,
                      'msg_' || replace(m.message_id::text, '-', '') AS message_id,
                      m.type, m.happened_at,
                      "#
            + MESSAGE_DATA
            + r#"AS data
               FROM hookledger.messages m
               WHERE m.id = d.outbox_id
               OFFSET 0
           ) sent ON true
           ORDER BY d.id"#,
        destination.name,
        limit as i64,
        token,
        lease_time as _,
        destination.due_from,
        newest_first,
    )
    .fetch_all(&mut **tx)
    .await?;

    let mut leased = Vec::with_capacity(rows.len());
    for row in rows {
        let lease = Lease {
            delivery_id: row.id,
            failures: row.failures,
            token,
        };
        let message = MessageRow {
            message_id: row.message_id,
            message_type: row.message_type,
            happened_at: row.happened_at,
            data: row.data,
            event: row.event,
        };
        let mut message = message.into_outgoing();
        if row.replayed_at.is_some() {
            message = message.map(|original| original.into_replay(row.webhook_id));
        }
        leased.push(LeasedDelivery { lease, message });
    }
    Ok(leased)
}

/// Ends these leases, under which no attempt was made. Their deliveries were the oldest, so they
/// go back to the front of the line.
pub async fn give_back(
    tx: &mut Tx,
    destination: &LockedDestination,
    leases: &[Lease],
) -> Result<()> {
    if leases.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "UPDATE hookledger.deliveries
         SET lease = NULL, due_at = $3
         WHERE id = ANY ($1) AND lease = ($2::bigint[])[array_position($1, id)]",
        &column(leases, |lease| lease.delivery_id),
        &column(leases, |lease| lease.token),
        destination.due_from,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// An attempt, and what becomes of its delivery.
pub struct DecidedAttempt<'a> {
    pub lease: Lease,
    pub status: DeliveryStatus,
    /// The next attempt, if there is one.
    pub due_at: Option<Timestamp>,
    pub attempt: &'a DeliveryAttempt,
}

struct AttemptColumns<'a> {
    delivery_id: Vec<i64>,
    lease: Vec<i64>,
    status: Vec<&'static str>,
    due_at: Vec<Option<Timestamp>>,
    error: Vec<Option<&'a str>>,
    sent_at: Vec<Timestamp>,
    duration_ms: Vec<i32>,
    http_status: Vec<Option<i32>>,
    answer: Vec<Option<&'a str>>,
}

impl<'a> AttemptColumns<'a> {
    fn of(rows: &[DecidedAttempt<'a>]) -> Self {
        Self {
            delivery_id: column(rows, |row| row.lease.delivery_id),
            lease: column(rows, |row| row.lease.token),
            status: column(rows, |row| row.status.into_str()),
            due_at: column(rows, |row| row.due_at),
            error: column(rows, |row| row.attempt.error.as_deref()),
            sent_at: column(rows, |row| row.attempt.sent_at),
            duration_ms: column(rows, |row| row.attempt.duration.as_millis() as i32),
            http_status: column(rows, |row| row.attempt.http_status.map(i32::from)),
            answer: column(rows, |row| row.attempt.answer.as_deref()),
        }
    }
}

/// Records the attempts whose leases still hold, and lets the next message of each finished lane
/// go.
pub async fn record(
    tx: &mut Tx,
    _: &LockedDestination,
    decided: &[DecidedAttempt<'_>],
) -> Result<()> {
    if decided.is_empty() {
        return Ok(());
    }

    // The arrays are read by index, `n`, and not joined, so that the planner has no choice.
    let columns = AttemptColumns::of(decided);
    let finished = sqlx::query_scalar!(
        "WITH recorded AS (
             UPDATE hookledger.deliveries d
             SET (status, due_at, last_error, finished_at, failures) = (
                     SELECT ($3::text[])[n],
                            ($4::timestamptz[])[n],
                            ($5::text[])[n],
                            CASE WHEN $3[n] <> 'pending' THEN now() END,
                            d.failures + ($5[n] IS NOT NULL)::int
                     FROM array_position($1::bigint[], d.id) n),
                 attempts = attempts + 1,
                 lease = NULL
             WHERE id = ANY ($1) AND lease = ($2::bigint[])[array_position($1, id)]
             RETURNING id, outbox_id, attempts, status, lane, array_position($1, id) AS n
         ), logged AS (
             INSERT INTO hookledger.delivery_attempts
                 (delivery_id, attempt, sent_at, duration_ms, http_status, answer, error)
             SELECT id, attempts, ($6::timestamptz[])[n], ($7::int[])[n], ($8::int[])[n],
                    -- An answer can quote a body, or name a customer, that has been erased.
                    CASE WHEN ($9::text[])[n] IS NOT NULL
                          AND (SELECT keeps_no_answers
                                      OR (SELECT erased FROM hookledger.outcomes
                                          WHERE inbox_id = m.inbox_id)
                               FROM hookledger.messages m WHERE m.id = outbox_id) IS NOT TRUE
                         THEN $9[n] END,
                    $5[n]
             FROM recorded
         )
         SELECT id FROM recorded WHERE status <> 'pending' AND lane IS NOT NULL",
        &columns.delivery_id,
        &columns.lease,
        columns.status as _,
        columns.due_at as _,
        columns.error as _,
        &columns.sent_at,
        &columns.duration_ms,
        columns.http_status as _,
        columns.answer as _,
    )
    .fetch_all(&mut **tx)
    .await?;

    advance_lanes(tx, &finished).await
}

/// Makes the oldest pending delivery due in the lane of each of these finished ones.
async fn advance_lanes(tx: &mut Tx, finished: &[i64]) -> Result<()> {
    if finished.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "UPDATE hookledger.deliveries
         SET due_at = now()
         WHERE id = ANY (ARRAY(
             SELECT (SELECT id FROM hookledger.deliveries
                     WHERE lane = f.lane AND status = 'pending'
                     ORDER BY outbox_id
                     LIMIT 1)
             FROM hookledger.deliveries f
             WHERE id = ANY ($1)))",
        finished,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
