//! Removing bodies and messages. Keys, hashes and facts stay.

use super::browse::Scope;
use super::{Conn, Result, Tx};
use crate::domain::{InboxId, Timestamp};

/// The place up to which the feed is older than `cutoff`, and passed by every destination. One that has not been
/// heard of since the cutoff is taken to be gone.
pub async fn prunable_feed(conn: &mut Conn, cutoff: Timestamp) -> Result<i64> {
    let position = sqlx::query_scalar(
        "SELECT least((extract(epoch FROM $1::timestamptz) * 1e6)::bigint,
                      (SELECT min(position) FROM hookledger.destinations WHERE seen_at > $1))",
    );
    Ok(position.bind(cutoff).fetch_one(conn).await?)
}

/// Deletes the finished messages of the next feed row up to the place `last`. Returns that row's position and the
/// count. The feed's horizon moves to the last message deleted.
pub async fn prune_messages(tx: &mut Tx, after: i64, last: i64) -> Result<Option<(i64, i64)>> {
    let prune = sqlx::query_as(
        "WITH batch AS (
             SELECT * FROM hookledger.feed WHERE position > $1 AND position <= $2 ORDER BY position LIMIT 1
         ), gone AS (
             DELETE FROM hookledger.messages m WHERE id = ANY ((SELECT message_ids FROM batch)::bigint[])
               AND (SELECT count(*) FILTER (WHERE status IN ('pending', 'failed')) FROM hookledger.deliveries WHERE outbox_id = m.id) = 0
             RETURNING id
         ), deliveries AS (
             DELETE FROM hookledger.deliveries WHERE outbox_id = ANY (ARRAY(TABLE gone)) RETURNING id
         ), attempts AS (
             DELETE FROM hookledger.delivery_attempts WHERE delivery_id = ANY (ARRAY(TABLE deliveries))
         ), last_gone AS (
             SELECT max(position - cardinality(message_ids) + n) AS position
             FROM batch, unnest(message_ids) WITH ORDINALITY AS ids (id, n) WHERE id = ANY (ARRAY(TABLE gone))
         ), horizon AS (
             UPDATE hookledger.feed_horizon SET position = (TABLE last_gone) WHERE position < (TABLE last_gone)
         ), emptied AS (
             DELETE FROM hookledger.feed WHERE position = (SELECT position FROM batch) AND (SELECT count(*) FROM gone)
                 = (SELECT count(*) FROM hookledger.messages WHERE id = ANY ((SELECT message_ids FROM batch)::bigint[]))
         )
         SELECT position, (SELECT count(*) FROM gone) FROM batch",
    );
    Ok(prune
        .bind(after)
        .bind(last)
        .fetch_optional(&mut **tx)
        .await?)
}

/// The events whose bodies are needed by old messages that outlast the pruning of the feed up to `last`. A dry run
/// keeps all messages, so this does not go by which are left. They all stand before the first message that is
/// clearly younger than `cutoff`.
pub async fn awaited(tx: &mut Tx, cutoff: Timestamp, last: i64) -> Result<Vec<InboxId>> {
    let awaited = sqlx::query_scalar(
        "SELECT inbox_id FROM hookledger.messages m
         LEFT JOIN (SELECT unnest(message_ids) AS id FROM hookledger.feed WHERE position <= $2) passed USING (id)
         WHERE data IS NULL AND m.id < coalesce(
                 (SELECT id FROM hookledger.messages WHERE created_at > $1::timestamptz + interval '1 minute' ORDER BY id LIMIT 1),
                 9223372036854775807)
             AND (passed.id IS NULL
                  OR (SELECT bool_or(status IN ('pending', 'failed')) FROM hookledger.deliveries WHERE outbox_id = m.id))",
    );
    Ok(awaited.bind(cutoff).bind(last).fetch_all(&mut **tx).await?)
}

/// The payment's ID and its other names, in any account of the scope.
pub async fn names_of(tx: &mut Tx, payment_id: &str, scope: &Scope) -> Result<Vec<String>> {
    let names = sqlx::query_scalar(
        "SELECT $1 UNION SELECT json_array_elements_text(evidence -> 'aliases') FROM hookledger.inbox
         WHERE payment_id = $1 AND (provider, account, mode) = (coalesce($2, provider), coalesce($3, account), coalesce($4, mode))",
    );
    let names = names
        .bind(payment_id)
        .bind(&scope.provider)
        .bind(&scope.account)
        .bind(scope.mode.map(<&str>::from));
    Ok(names.fetch_all(&mut **tx).await?)
}

/// The events that hold one of these names as a value, and that no worker has filed under a payment: those that
/// are queued, and those that failed, wait or were discarded before it got so far.
pub async fn unfiled_naming(tx: &mut Tx, names: &[String], scope: &Scope) -> Result<Vec<InboxId>> {
    let unfiled = sqlx::query_scalar(
        "SELECT id FROM hookledger.inbox
         WHERE id = ANY (ARRAY(SELECT inbox_id FROM hookledger.queue
                               UNION SELECT inbox_id FROM hookledger.outcomes WHERE status <> 'succeeded'))
             AND payment_id IS NULL
             AND (provider, split_part(account, '/', 1), mode)
                 = (coalesce($2, provider), split_part(coalesce($3, account), '/', 1), coalesce($4, mode))
             AND EXISTS (SELECT FROM unnest($1::text[]) name, unnest(ARRAY['\"', '/']) opening
                         WHERE position(convert_to(opening || name || '\"', 'UTF8') IN payload) > 0)",
    );
    let unfiled = unfiled
        .bind(names)
        .bind(&scope.provider)
        .bind(&scope.account)
        .bind(scope.mode.map(<&str>::from));
    Ok(unfiled.fetch_all(&mut **tx).await?)
}

/// The next finished events that gave no facts and still have a body. An open conflict needs its first body.
pub async fn prunable(
    tx: &mut Tx,
    cutoff: Timestamp,
    after: InboxId,
    limit: i64,
) -> Result<Vec<InboxId>> {
    let prunable = sqlx::query_scalar(
        "SELECT inbox_id FROM hookledger.outcomes o
         WHERE evidence IS NULL AND NOT erased AND inbox_id > $2 AND status IN ('succeeded', 'discarded') AND processed_at < $1
           AND (SELECT count(*) FROM hookledger.conflicts WHERE inbox_id = o.inbox_id AND resolved_at IS NULL) = 0
         ORDER BY inbox_id LIMIT $3 FOR UPDATE SKIP LOCKED",
    );
    Ok(prunable
        .bind(cutoff)
        .bind(after)
        .bind(limit)
        .fetch_all(&mut **tx)
        .await?)
}

/// The other events of the batches that these came in.
pub async fn batch_mates(tx: &mut Tx, ids: &[InboxId]) -> Result<Vec<InboxId>> {
    let mates = sqlx::query_scalar(
        "SELECT id FROM hookledger.events WHERE part IS NOT NULL AND id <> ALL ($1)
           AND body_id = ANY (ARRAY(SELECT body_id FROM hookledger.events WHERE id = ANY ($1) AND part IS NOT NULL))",
    );
    Ok(mates.bind(ids).fetch_all(&mut **tx).await?)
}

/// Removes these events' bodies, and those of their conflicts. Returns how many there were. A batch's
/// body goes with the last of its events.
pub async fn erase(tx: &mut Tx, ids: &[InboxId]) -> Result<u64> {
    let erase = sqlx::query_scalar(
        "WITH marked AS (UPDATE hookledger.outcomes SET erased = true WHERE inbox_id = ANY ($1)
         ), conflicts AS (
             UPDATE hookledger.conflicts
             SET body = NULL, headers = NULL, resolved_at = coalesce(resolved_at, now()), resolution = coalesce(resolution, 'erased')
             WHERE inbox_id = ANY ($1) AND body IS NOT NULL RETURNING 1
         ), bodies AS (
             UPDATE hookledger.bodies b SET body = NULL, headers = NULL
             WHERE id = ANY (ARRAY(SELECT body_id FROM hookledger.events WHERE id = ANY ($1))) AND body IS NOT NULL
               AND (SELECT count(*) FROM hookledger.events e WHERE body_id = b.id AND part IS NOT NULL AND id <> ALL ($1)
                    AND (SELECT erased FROM hookledger.outcomes WHERE inbox_id = e.id) IS NOT TRUE) = 0
             RETURNING 1
         )
         SELECT (SELECT count(*) FROM bodies) + (SELECT count(*) FROM conflicts)",
    );
    Ok(erase
        .bind(ids)
        .fetch_one(&mut **tx)
        .await
        .map(|count: i64| count as u64)?)
}

/// A destination's answer can quote the body that it was sent. This reads all messages.
pub async fn erase_answers(tx: &mut Tx, ids: &[InboxId]) -> Result<()> {
    let erase = sqlx::query(
        "UPDATE hookledger.delivery_attempts SET answer = NULL WHERE delivery_id IN (
             SELECT d.id FROM hookledger.deliveries d JOIN hookledger.messages m ON m.id = d.outbox_id WHERE m.inbox_id = ANY ($1))",
    );
    erase.bind(ids).execute(&mut **tx).await?;
    Ok(())
}
