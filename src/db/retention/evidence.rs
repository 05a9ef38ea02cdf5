//! The way of `retention.evidence` through the inbox: a mark that only moves on, and a list of the
//! events behind it that were spared. So no pruning reads an event that has expired before.

use crate::db::{Result, Tx};
use crate::domain::facts::Facts;
use crate::domain::{InboxId, Timestamp};

/// Returns the mark, and keeps other replicas from expiring evidence until the transaction ends.
pub async fn lock_mark(tx: &mut Tx) -> Result<InboxId> {
    let mark = sqlx::query_scalar!("SELECT done_up_to FROM hookledger.evidence_expiry FOR UPDATE")
        .fetch_one(&mut **tx)
        .await?;
    Ok(mark)
}

pub async fn move_mark(tx: &mut Tx, done_up_to: InboxId) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.evidence_expiry SET done_up_to = $1",
        done_up_to
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The next `limit` events after `after`, up to the last of them that came before `cutoff`. A
/// younger one can stand between old ones, if the clock has jumped.
pub async fn next_due(
    tx: &mut Tx,
    after: InboxId,
    cutoff: Timestamp,
    limit: i64,
) -> Result<Vec<InboxId>> {
    let ids = sqlx::query_scalar!(
        r#"WITH page AS (
               SELECT id, received_at FROM hookledger.events WHERE id > $1 ORDER BY id LIMIT $3
           )
           SELECT id AS "id!" FROM page
           WHERE id <= (SELECT max(id) FROM page WHERE received_at < $2)
           ORDER BY id"#,
        after,
        cutoff,
        limit,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(ids)
}

pub async fn next_spared(tx: &mut Tx, after: InboxId, limit: i64) -> Result<Vec<InboxId>> {
    let ids = sqlx::query_scalar!(
        "SELECT inbox_id FROM hookledger.spared_evidence
         WHERE inbox_id > $1
         ORDER BY inbox_id
         LIMIT $2",
        after,
        limit,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(ids)
}

/// Lists those of these events as spared that are not erased, and takes the others off the list.
pub async fn note_spared(tx: &mut Tx, ids: &[InboxId]) -> Result<()> {
    sqlx::query!(
        "WITH erased AS (
             SELECT inbox_id FROM hookledger.outcomes WHERE inbox_id = ANY ($1) AND erased
         ), unlisted AS (
             DELETE FROM hookledger.spared_evidence WHERE inbox_id = ANY (ARRAY(TABLE erased))
         )
         INSERT INTO hookledger.spared_evidence (inbox_id)
         SELECT unnest($1::bigint[]) EXCEPT TABLE erased
         ON CONFLICT DO NOTHING",
        ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub struct FinishedEvent {
    pub id: InboxId,
    pub entity_id: Option<String>,
    pub facts: Facts,
}

/// Locks those of these events that came and were finished before these times, gave facts, still
/// have a body, and have no open conflict.
pub async fn lock_finished(
    tx: &mut Tx,
    ids: &[InboxId],
    received_before: Timestamp,
    finished_before: Timestamp,
) -> Result<Vec<FinishedEvent>> {
    let events = sqlx::query_as!(
        FinishedEvent,
        r#"SELECT inbox_id AS id, payment_id AS entity_id, evidence AS "facts!: Facts"
           FROM hookledger.outcomes o
           WHERE inbox_id = ANY ($1) AND NOT erased AND evidence IS NOT NULL
             AND status = 'succeeded'
             AND processed_at < $3
             AND (SELECT received_at FROM hookledger.events WHERE id = o.inbox_id) < $2
             AND (SELECT count(*) FROM hookledger.conflicts
                  WHERE inbox_id = o.inbox_id AND resolved_at IS NULL) = 0
           FOR UPDATE SKIP LOCKED"#,
        ids,
        received_before,
        finished_before,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(events)
}

/// Those of these IDs that have an open mismatch in any account, or are a payment whose order has.
pub async fn with_open_mismatch(tx: &mut Tx, ids: &[&str]) -> Result<Vec<String>> {
    let in_doubt = sqlx::query_scalar!(
        r#"SELECT k.id AS "id!"
           FROM unnest($1::text[]) AS k (id)
           WHERE (SELECT count(*) FROM hookledger.mismatches
                  WHERE resolved_at IS NULL
                    AND payment_id = ANY (k.id || ARRAY(
                        SELECT reference FROM hookledger.payment_records
                        WHERE payment_id = k.id AND reference IS NOT NULL))) > 0"#,
        ids as _,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(in_doubt)
}
