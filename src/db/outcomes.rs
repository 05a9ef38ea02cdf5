//! Each event's marker.

use std::collections::HashMap;

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::{BindKeys, Conn, Result, Tx, column, from_json, json, payment_key, word};
use crate::domain::InboxId;
use crate::domain::account::PaymentKey;
use crate::domain::ledger::Movement;
use crate::domain::outcome::Outcome;
use crate::domain::payment::batch::SourcedFacts;

pub(super) fn outcome(row: &PgRow) -> Result<Outcome> {
    let inbox_id = row.try_get("inbox_id")?;
    let Some(status) = word(row, "status")? else {
        return Ok(Outcome::pending(inbox_id));
    };
    Ok(Outcome {
        inbox_id,
        status,
        effect: word(row, "outcome")?,
        reason: word(row, "reason")?,
        last_error: row.try_get("last_error")?,
        attempts: row.try_get("attempts")?,
        payment_id: row.try_get("payment_id")?,
        booked_in: row.try_get("booked_in")?,
        event_facts: from_json(row, "evidence")?,
        early: word(row, "early")?,
        forwarded: row.try_get("forwarded")?,
        due_at: row.try_get("due_at")?,
    })
}

pub async fn get(conn: &mut Conn, inbox_id: InboxId) -> Result<Outcome> {
    let row = sqlx::query(
        "SELECT inbox_id, status, outcome, reason, last_error, attempts, payment_id, booked_in, evidence, early, forwarded,
                due_at
         FROM hookledger.outcomes WHERE inbox_id = $1",
    );
    row.bind(inbox_id)
        .fetch_optional(conn)
        .await?
        .as_ref()
        .map_or(Ok(Outcome::pending(inbox_id)), outcome)
}

/// Writes the markers, and takes the `finished` events off the queue.
pub async fn mark(tx: &mut Tx, outcomes: &[Outcome], finished: &[InboxId]) -> Result<()> {
    sqlx::query(
        "WITH dequeued AS (DELETE FROM hookledger.queue WHERE inbox_id = ANY ($13))
         INSERT INTO hookledger.outcomes (inbox_id, status, outcome, reason, last_error, attempts, payment_id, evidence,
                                          early, forwarded, due_at, booked_in)
         SELECT unnest($1::bigint[]), unnest($2::text[]), unnest($3::text[]), unnest($4::text[]),
                unnest($5::text[]), unnest($6::int[]), unnest($7::text[]), unnest($8::text[]::json[]),
                unnest($9::text[]), unnest($10::bool[]), unnest($11::timestamptz[]), unnest($12::text[])
         ON CONFLICT (inbox_id) DO UPDATE SET
             status = excluded.status, outcome = excluded.outcome, reason = excluded.reason,
             last_error = excluded.last_error, attempts = excluded.attempts, payment_id = excluded.payment_id,
             evidence = excluded.evidence, early = excluded.early, forwarded = excluded.forwarded,
             due_at = excluded.due_at, booked_in = excluded.booked_in, processed_at = now()",
    )
    .bind(column(outcomes, |o| o.inbox_id))
    .bind(column(outcomes, |o| o.status.into_str()))
    .bind(column(outcomes, |o| o.effect.map(|effect| effect.into_str())))
    .bind(column(outcomes, |o| o.reason.map(|reason| reason.into_str())))
    .bind(column(outcomes, |o| o.last_error.as_ref().map(|error| error.replace('\0', "\\0"))))
    .bind(column(outcomes, |o| o.attempts))
    .bind(column(outcomes, |o| o.payment_id.as_deref()))
    .bind(column(outcomes, |o| o.event_facts.as_ref().map(json)))
    .bind(column(outcomes, |o| o.early.map(<&str>::from)))
    .bind(column(outcomes, |o| o.forwarded))
    .bind(column(outcomes, |o| o.due_at))
    .bind(column(outcomes, |o| o.booked_in.as_deref()))
    .bind(finished)
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// A subquery of the outcomes of the payment `k`.
macro_rules! of_payment {
    () => {
        "(SELECT * FROM hookledger.outcomes o
          WHERE o.payment_id = k.payment_id
            AND (k.provider, k.account, k.mode) = (SELECT provider, coalesce(o.booked_in, account), mode
                                                   FROM hookledger.events WHERE id = o.inbox_id)
          OFFSET 0)"
    };
}

/// The evidence that each payment is made of, in order of receipt.
pub async fn histories(
    tx: &mut Tx,
    payments: &[PaymentKey],
) -> Result<HashMap<PaymentKey, Vec<SourcedFacts>>> {
    let mut histories: HashMap<_, Vec<_>> = HashMap::new();
    if payments.is_empty() {
        return Ok(histories);
    }
    let rows = sqlx::query(concat!(
        "SELECT k.*, o.inbox_id, o.evidence
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) AS k (payment_id, provider, account, mode), LATERAL ",
        of_payment!(),
        " o ORDER BY o.inbox_id",
    ));
    for row in rows
        .bind_payments(payments, |key| key)
        .fetch_all(&mut **tx)
        .await?
    {
        if let Some(event_facts) = from_json(&row, "evidence")? {
            let proof = SourcedFacts {
                inbox_id: row.try_get("inbox_id")?,
                event_facts,
            };
            histories.entry(payment_key(&row)?).or_default().push(proof);
        }
    }
    Ok(histories)
}

/// Files the events of payments that became aliases under the payments that they joined.
pub async fn refile(tx: &mut Tx, joined: &[(PaymentKey, String)]) -> Result<()> {
    if joined.is_empty() {
        return Ok(());
    }
    let refile = sqlx::query(concat!(
        "WITH moved AS (
             SELECT array_agg(o.inbox_id) AS ids, array_agg(k.target) AS targets
             FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[])
                  AS k (payment_id, provider, account, mode, target), LATERAL ",
        of_payment!(),
        " o
         ), target AS (SELECT jsonb_object(ids::text[], targets) AS by_id FROM moved)
         UPDATE hookledger.outcomes SET payment_id = (TABLE target) ->> inbox_id::text
         WHERE inbox_id = ANY ((SELECT ids FROM moved)::bigint[])",
    ));
    let refile = refile
        .bind_payments(joined, |(key, _)| key)
        .bind(column(joined, |(_, target)| target.as_str()));
    refile.execute(&mut **tx).await?;
    Ok(())
}

/// Finishes the events that waited for these payments, also those that were given up as dead letters.
pub async fn end_waits(tx: &mut Tx, ended: &[(PaymentKey, Movement)]) -> Result<()> {
    if ended.is_empty() {
        return Ok(());
    }
    let end = sqlx::query(concat!(
        "UPDATE hookledger.outcomes
         SET status = 'succeeded', outcome = 'applied_late', reason = NULL, last_error = NULL, early = NULL,
             due_at = NULL, processed_at = now()
         WHERE inbox_id = ANY (ARRAY(
             SELECT o.inbox_id
             FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[])
                  AS k (payment_id, provider, account, mode, early), LATERAL ",
        of_payment!(),
        " o WHERE o.early = k.early))",
    ));
    let end = end
        .bind_payments(ended, |(key, _)| key)
        .bind(column(ended, |(_, movement)| movement.into_str()));
    end.execute(&mut **tx).await?;
    Ok(())
}
