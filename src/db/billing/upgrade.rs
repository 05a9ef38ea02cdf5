//! How far the events of a release without billing have been read again.

use crate::db::columns::{column, json_text};
use crate::db::{Result, Session, Tx};
use crate::domain::InboxId;
use crate::domain::outcome::Outcome;

/// The events that are left.
#[derive(Clone, Copy)]
pub struct Remaining {
    pub done_up_to: InboxId,
    pub last: InboxId,
}

impl Remaining {
    pub fn contains(self, id: InboxId) -> bool {
        self.done_up_to < id && id <= self.last
    }
}

/// `None` once all is done.
pub async fn remaining(conn: &mut Session) -> Result<Option<Remaining>> {
    let remaining = sqlx::query_as!(
        Remaining,
        "SELECT done_up_to, last FROM hookledger.billing_upgrade"
    )
    .fetch_optional(conn)
    .await?;
    Ok(remaining)
}

/// Like [`remaining`], for one replica at a time. It waits for its turn.
pub async fn lock(tx: &mut Tx) -> Result<Option<Remaining>> {
    let remaining = sqlx::query_as!(
        Remaining,
        "SELECT done_up_to, last FROM hookledger.billing_upgrade FOR UPDATE"
    )
    .fetch_optional(&mut **tx)
    .await?;
    Ok(remaining)
}

/// The next events that have an outcome.
pub async fn next_events(tx: &mut Tx, remaining: Remaining, limit: i64) -> Result<Vec<InboxId>> {
    let ids = sqlx::query_scalar!(
        "SELECT inbox_id
         FROM hookledger.outcomes
         WHERE inbox_id > $1 AND inbox_id <= $2
         ORDER BY inbox_id
         LIMIT $3",
        remaining.done_up_to,
        remaining.last,
        limit,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(ids)
}

/// Writes what these markers have gained. When their events were processed stays as it was.
pub async fn amend_outcomes(tx: &mut Tx, outcomes: &[Outcome]) -> Result<()> {
    let inbox_ids = column(outcomes, |outcome| outcome.inbox_id);
    let effects = column(outcomes, |outcome| outcome.effect.map(<&str>::from));
    let entity_ids = column(outcomes, |outcome| outcome.entity_id.as_deref());
    let booked_in = column(outcomes, |outcome| outcome.booked_in.as_deref());
    let facts = column(outcomes, |outcome| {
        outcome.event_facts.as_ref().map(json_text)
    });
    sqlx::query!(
        "INSERT INTO hookledger.outcomes
             (inbox_id, outcome, payment_id, booked_in, evidence, status, attempts, forwarded)
         SELECT *, 'succeeded', 0, false
         FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[], $5::text[]::json[])
         -- An update, written as an insert that always conflicts, so that it needs no join.
         ON CONFLICT (inbox_id) DO UPDATE
         SET outcome = excluded.outcome, payment_id = excluded.payment_id,
             booked_in = excluded.booked_in, evidence = excluded.evidence",
        &inbox_ids,
        effects as _,
        entity_ids as _,
        booked_in as _,
        facts as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Notes the progress, and ends the upgrade if that was all.
pub async fn note_done(tx: &mut Tx, up_to: InboxId) -> Result<()> {
    sqlx::query!(
        "WITH finished AS (DELETE FROM hookledger.billing_upgrade WHERE last <= $1)
         UPDATE hookledger.billing_upgrade SET done_up_to = $1 WHERE last > $1",
        up_to,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
