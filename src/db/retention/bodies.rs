//! Finding the events whose bodies are to go, and erasing those.

use crate::db::browse::Scope;
use crate::db::{Result, Session, Tx};
use crate::domain::payment::doubt::DoubtKind;
use crate::domain::{InboxId, Timestamp};

/// The payment's ID and its other names, in any account of the scope.
pub async fn names_of(tx: &mut Tx, payment_id: &str, scope: &Scope) -> Result<Vec<String>> {
    let names = sqlx::query_scalar!(
        r#"SELECT $1::text AS "name!"
           UNION
           SELECT json_array_elements_text(evidence -> 'aliases')
           FROM hookledger.inbox
           WHERE payment_id = $1
             AND (provider, account, mode)
                 = (coalesce($2, provider), coalesce($3, account), coalesce($4, mode))"#,
        payment_id,
        scope.provider,
        scope.account,
        scope.mode.map(<&str>::from),
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(names)
}

/// What has this ID: `payment`, `subscription` or `invoice`, once for each account of the scope.
pub async fn kinds_with_id(tx: &mut Tx, id: &str, scope: &Scope) -> Result<Vec<String>> {
    let kinds = sqlx::query_scalar!(
        r#"SELECT kind AS "kind!"
           FROM (SELECT kind, provider, account, mode
                 FROM hookledger.billing_records WHERE entity_id = $1
                 UNION ALL
                 SELECT 'payment', provider, account, mode
                 FROM hookledger.payment_records WHERE payment_id = $1) holders
           WHERE (provider, account, mode)
                 = (coalesce($2, provider), coalesce($3, account), coalesce($4, mode))"#,
        id,
        scope.provider,
        scope.account,
        scope.mode.map(<&str>::from),
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(kinds)
}

/// The events that hold one of these names as a value, and that no worker has filed under an
/// entity. They are queued, or they failed, wait or were discarded before a worker got so far. Or
/// they gave no facts, as the provider's copy of an event and the preview of an invoice do.
pub async fn unfiled_events_naming(
    tx: &mut Tx,
    names: &[String],
    scope: &Scope,
) -> Result<Vec<InboxId>> {
    let unfiled = sqlx::query_scalar!(
        r#"SELECT id AS "id!"
           FROM hookledger.inbox
           WHERE id = ANY (ARRAY(
                     SELECT inbox_id FROM hookledger.queue
                     UNION
                     SELECT inbox_id FROM hookledger.outcomes WHERE status <> 'succeeded'
                     UNION
                     SELECT inbox_id FROM hookledger.outcomes
                     WHERE evidence IS NULL AND NOT erased))
             AND payment_id IS NULL
             AND (provider, split_part(account, '/', 1), mode)
                 = (coalesce($2, provider), split_part(coalesce($3, account), '/', 1),
                    coalesce($4, mode))
             -- The name is a whole JSON string, or the end of a path.
             AND EXISTS (
                 SELECT FROM unnest($1::text[]) name, unnest(ARRAY['"', '/']) opening
                 WHERE position(convert_to(opening || name || '"', 'UTF8') IN payload) > 0)"#,
        names,
        scope.provider,
        scope.account,
        scope.mode.map(<&str>::from),
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(unfiled)
}

/// Locks the next finished events that gave no facts and still have a body.
pub async fn prunable(
    tx: &mut Tx,
    cutoff: Timestamp,
    after: InboxId,
    limit: i64,
) -> Result<Vec<InboxId>> {
    let prunable = sqlx::query_scalar!(
        "SELECT inbox_id
         FROM hookledger.outcomes o
         WHERE evidence IS NULL AND NOT erased
           AND inbox_id > $2
           AND status IN ('succeeded', 'discarded')
           AND processed_at < $1
           -- An open conflict needs its first body.
           AND (SELECT count(*) FROM hookledger.conflicts
                WHERE inbox_id = o.inbox_id AND resolved_at IS NULL) = 0
           -- So does an open mismatch about money of which only this body tells.
           AND (outcome IS DISTINCT FROM 'unbooked'
                OR (SELECT count(*)
                    FROM (SELECT * FROM hookledger.inbox WHERE id = o.inbox_id OFFSET 0) i
                    JOIN hookledger.mismatches m USING (provider, account, mode)
                    WHERE m.resolved_at IS NULL AND m.kind = $4
                      AND position(convert_to(m.payment_id, 'UTF8') IN i.payload) > 0) = 0)
         ORDER BY inbox_id
         LIMIT $3
         FOR UPDATE SKIP LOCKED",
        cutoff,
        after,
        limit,
        DoubtKind::UnbookedMoney.into_str(),
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(prunable)
}

/// The other events of the batches that these came in.
pub async fn others_in_same_batch(tx: &mut Tx, ids: &[InboxId]) -> Result<Vec<InboxId>> {
    let others = sqlx::query_scalar!(
        "SELECT id
         FROM hookledger.events
         WHERE part IS NOT NULL
           AND id <> ALL ($1)
           AND body_id = ANY (ARRAY(SELECT body_id FROM hookledger.events
                                    WHERE id = ANY ($1) AND part IS NOT NULL))",
        ids,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(others)
}

/// Removes these events' bodies, and those of their conflicts. Returns how many there were.
pub async fn erase(tx: &mut Tx, ids: &[InboxId]) -> Result<u64> {
    let is_for_age = false;
    remove(tx, ids, is_for_age).await
}

/// Like [`erase`], and notes that it was for their age.
pub async fn expire(tx: &mut Tx, ids: &[InboxId]) -> Result<u64> {
    let is_for_age = true;
    remove(tx, ids, is_for_age).await
}

async fn remove(tx: &mut Tx, ids: &[InboxId], is_for_age: bool) -> Result<u64> {
    let erased = sqlx::query_scalar!(
        r#"WITH marked AS (
               UPDATE hookledger.outcomes
               SET erased = true, expired_at = CASE WHEN $2 THEN now() END
               WHERE inbox_id = ANY ($1) AND NOT erased
           ), conflicts AS (
               UPDATE hookledger.conflicts
               SET body = NULL, headers = NULL,
                   resolved_at = coalesce(resolved_at, now()),
                   resolution = coalesce(resolution, 'erased')
               WHERE inbox_id = ANY ($1) AND body IS NOT NULL
               RETURNING 1
           ), bodies AS (
               UPDATE hookledger.bodies b
               SET body = NULL, headers = NULL
               WHERE id = ANY (ARRAY(SELECT body_id FROM hookledger.events WHERE id = ANY ($1)))
                 AND body IS NOT NULL
                 -- A batch's body goes with the last of its events.
                 AND (SELECT count(*) FROM hookledger.events e
                      WHERE body_id = b.id AND part IS NOT NULL AND id <> ALL ($1)
                        AND (SELECT erased FROM hookledger.outcomes WHERE inbox_id = e.id)
                            IS NOT TRUE) = 0
               RETURNING 1
           )
           SELECT (SELECT count(*) FROM bodies) + (SELECT count(*) FROM conflicts) AS "erased!""#,
        ids,
        is_for_age,
    )
    .fetch_one(&mut **tx)
    .await?;
    Ok(erased as u64)
}

/// When retention removed the event's body, if it has.
pub async fn expired_at(conn: &mut Session, id: InboxId) -> Result<Option<Timestamp>> {
    let expired_at = sqlx::query_scalar!(
        "SELECT expired_at FROM hookledger.inbox WHERE id = $1 AND body IS NULL",
        id
    )
    .fetch_optional(conn)
    .await?;
    Ok(expired_at.flatten())
}

/// How many conflicts [`erase`] would close.
pub async fn count_open_conflicts(tx: &mut Tx, ids: &[InboxId]) -> Result<u64> {
    let count = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!" FROM hookledger.conflicts
           WHERE inbox_id = ANY ($1) AND resolved_at IS NULL"#,
        ids,
    )
    .fetch_one(&mut **tx)
    .await?;
    Ok(count as u64)
}

/// Removes what destinations answered to these events' messages, since an answer can quote the body
/// that was sent. This reads all messages.
pub async fn erase_answers(tx: &mut Tx, ids: &[InboxId]) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.delivery_attempts
         SET answer = NULL
         WHERE delivery_id IN (SELECT d.id
                               FROM hookledger.deliveries d
                               JOIN hookledger.messages m ON m.id = d.outbox_id
                               WHERE m.inbox_id = ANY ($1))",
        ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
