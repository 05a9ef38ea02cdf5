//! Each event's marker: how it ended, and the facts that it gave its entity.

use std::collections::HashMap;

use super::columns::{EntityKeyColumns, column, json_text};
use super::rows::entity_key_of;
use super::{Result, Session, Tx};
use crate::db::fragments::query_with_outcomes_of_entity;
use crate::domain::account::{Mode, PaymentKey};
use crate::domain::effect::Effect;
use crate::domain::facts::Facts;
use crate::domain::failure::Reason;
use crate::domain::ledger::Movement;
use crate::domain::outcome::{EventStatus, Outcome};
use crate::domain::payment::event_facts::SourcedFacts;
use crate::domain::{InboxId, Timestamp};

/// An event's marker. It is pending if no worker has written one.
pub async fn get(conn: &mut Session, inbox_id: InboxId) -> Result<Outcome> {
    let stored = get_all(conn, &[inbox_id]).await?.pop();
    Ok(stored.unwrap_or_else(|| Outcome::pending(inbox_id)))
}

/// The markers of those of these events that have one.
pub async fn get_all(conn: &mut Session, inbox_ids: &[InboxId]) -> Result<Vec<Outcome>> {
    let outcomes = sqlx::query_as!(
        Outcome,
        r#"SELECT inbox_id, status AS "status: EventStatus", outcome AS "effect: Effect",
                  reason AS "reason: Reason", last_error, attempts, payment_id AS entity_id,
                  booked_in, evidence AS "event_facts: Facts", early AS "early: Movement",
                  forwarded, due_at
           FROM hookledger.outcomes
           WHERE inbox_id = ANY ($1)"#,
        inbox_ids,
    )
    .fetch_all(conn)
    .await?;
    Ok(outcomes)
}

struct OutcomeColumns<'a> {
    inbox_id: Vec<InboxId>,
    status: Vec<&'static str>,
    effect: Vec<Option<&'static str>>,
    reason: Vec<Option<&'static str>>,
    last_error: Vec<Option<String>>,
    attempts: Vec<i32>,
    entity_id: Vec<Option<&'a str>>,
    event_facts: Vec<Option<String>>,
    early: Vec<Option<&'static str>>,
    forwarded: Vec<bool>,
    due_at: Vec<Option<Timestamp>>,
    booked_in: Vec<Option<&'a str>>,
}

impl<'a> OutcomeColumns<'a> {
    fn of(outcomes: &'a [Outcome]) -> Self {
        Self {
            inbox_id: column(outcomes, |outcome| outcome.inbox_id),
            status: column(outcomes, |outcome| outcome.status.into_str()),
            effect: column(outcomes, |outcome| outcome.effect.map(<&str>::from)),
            reason: column(outcomes, |outcome| outcome.reason.map(<&str>::from)),
            last_error: column(outcomes, |outcome| {
                outcome.last_error.as_deref().map(escape_nul)
            }),
            attempts: column(outcomes, |outcome| outcome.attempts),
            entity_id: column(outcomes, |outcome| outcome.entity_id.as_deref()),
            event_facts: column(outcomes, |outcome| {
                outcome.event_facts.as_ref().map(json_text)
            }),
            early: column(outcomes, |outcome| outcome.early.map(<&str>::from)),
            forwarded: column(outcomes, |outcome| outcome.forwarded),
            due_at: column(outcomes, |outcome| outcome.due_at),
            booked_in: column(outcomes, |outcome| outcome.booked_in.as_deref()),
        }
    }
}

/// Postgres refuses a NUL in text, and an error can quote a body that has one.
fn escape_nul(text: &str) -> String {
    text.replace('\0', "\\0")
}

/// The statement that writes markers, and takes the `finished` events off the queue.
macro_rules! write_markers {
    ($columns:ident, $finished:ident, $on_conflict:literal) => {
        sqlx::query!(
            "WITH dequeued AS (
                 DELETE FROM hookledger.queue WHERE inbox_id = ANY ($13)
             )
             INSERT INTO hookledger.outcomes
                 (inbox_id, status, outcome,
                  reason, last_error, attempts,
                  payment_id, evidence, early,
                  forwarded, due_at, booked_in)
             SELECT unnest($1::bigint[]), unnest($2::text[]), unnest($3::text[]),
                    unnest($4::text[]), unnest($5::text[]), unnest($6::int[]),
                    unnest($7::text[]), unnest($8::text[]::json[]), unnest($9::text[]),
                    unnest($10::bool[]), unnest($11::timestamptz[]), unnest($12::text[])
             "
                + $on_conflict,
            &$columns.inbox_id,
            $columns.status as _,
            $columns.effect as _,
            $columns.reason as _,
            $columns.last_error as _,
            &$columns.attempts,
            $columns.entity_id as _,
            $columns.event_facts as _,
            $columns.early as _,
            &$columns.forwarded,
            $columns.due_at as _,
            $columns.booked_in as _,
            $finished,
        )
    };
}

/// Writes the markers, and takes the `finished` events off the queue.
pub async fn mark(tx: &mut Tx, outcomes: &[Outcome], finished: &[InboxId]) -> Result<()> {
    let columns = OutcomeColumns::of(outcomes);
    write_markers!(
        columns,
        finished,
        "ON CONFLICT (inbox_id) DO UPDATE
         SET status = excluded.status, outcome = excluded.outcome,
             reason = excluded.reason, last_error = excluded.last_error,
             attempts = excluded.attempts, payment_id = excluded.payment_id,
             evidence = excluded.evidence, early = excluded.early,
             forwarded = excluded.forwarded, due_at = excluded.due_at,
             booked_in = excluded.booked_in, processed_at = now()"
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Like [`mark`], for events that have no marker yet. A plain insert spares each of them a search of
/// the index, and a record in the log.
pub async fn mark_for_first_time(
    tx: &mut Tx,
    outcomes: &[Outcome],
    finished: &[InboxId],
) -> Result<()> {
    let columns = OutcomeColumns::of(outcomes);
    write_markers!(columns, finished, "")
        .execute(&mut **tx)
        .await?;
    Ok(())
}

/// The facts that each payment is made of, in order of receipt.
pub async fn histories(
    tx: &mut Tx,
    payments: &[PaymentKey],
) -> Result<HashMap<PaymentKey, Vec<SourcedFacts>>> {
    if payments.is_empty() {
        return Ok(HashMap::new());
    }

    let keys = EntityKeyColumns::of(payments.iter());
    let rows = query_with_outcomes_of_entity!(
        r#"SELECT k.payment_id AS "payment_id!", k.provider AS "provider!",
                  k.account AS "account!", k.mode AS "mode!: Mode",
                  o.inbox_id, o.evidence AS "event_facts: Facts"
           FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
               AS k (payment_id, provider, account, mode),
           LATERAL "#
            + OUTCOMES_OF_ENTITY
            + r#"o
           ORDER BY o.inbox_id"#,
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .fetch_all(&mut **tx)
    .await?;

    let mut histories: HashMap<_, Vec<_>> = HashMap::new();
    for row in rows {
        if let Some(Facts::Payment(event_facts)) = row.event_facts {
            let facts = SourcedFacts {
                inbox_id: row.inbox_id,
                event_facts,
            };
            histories
                .entry(entity_key_of!(row))
                .or_default()
                .push(facts);
        }
    }
    Ok(histories)
}

/// Files the events of payments that became aliases under the IDs of the payments that they joined.
pub async fn refile(tx: &mut Tx, joined: &[(PaymentKey, String)]) -> Result<()> {
    if joined.is_empty() {
        return Ok(());
    }

    let aliases = EntityKeyColumns::of(joined.iter().map(|(alias, _)| alias));
    let target_ids = column(joined, |(_, target_id)| target_id.as_str());
    query_with_outcomes_of_entity!(
        "WITH moved AS (
             SELECT array_agg(o.inbox_id) AS ids, array_agg(k.target) AS targets
             FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[])
                 AS k (payment_id, provider, account, mode, target),
             LATERAL "
            + OUTCOMES_OF_ENTITY
            + "o
         ), target AS (
             -- Each event's new payment, as a map, so that the update needs no join.
             SELECT jsonb_object(ids::text[], targets) AS by_id FROM moved
         )
         UPDATE hookledger.outcomes
         SET payment_id = (TABLE target) ->> inbox_id::text
         WHERE inbox_id = ANY ((SELECT ids FROM moved)::bigint[])",
        aliases.payment_id as _,
        aliases.provider as _,
        aliases.account as _,
        aliases.mode as _,
        target_ids as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Finishes the events that came early with these movements of these payments, also if they were
/// given up as dead letters.
pub async fn end_waits(tx: &mut Tx, ended: &[(PaymentKey, Movement)]) -> Result<()> {
    if ended.is_empty() {
        return Ok(());
    }

    let keys = EntityKeyColumns::of(ended.iter().map(|(key, _)| key));
    let movements = column(ended, |(_, movement)| movement.into_str());
    query_with_outcomes_of_entity!(
        "UPDATE hookledger.outcomes
         SET status = 'succeeded', outcome = 'applied_late', reason = NULL, last_error = NULL,
             early = NULL, due_at = NULL, processed_at = now()
         WHERE inbox_id = ANY (ARRAY(
             SELECT o.inbox_id
             FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[])
                 AS k (payment_id, provider, account, mode, early),
             LATERAL "
            + OUTCOMES_OF_ENTITY
            + "o
             WHERE o.early = k.early))",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
        movements as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
