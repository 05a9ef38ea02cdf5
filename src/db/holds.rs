//! Events that are held behind a dead letter of their entity.

use std::collections::HashMap;

use super::columns::EntityKeyColumns;
use super::rows::entity_key_of;
use super::{Result, Session, Tx};
use crate::domain::InboxId;
use crate::domain::account::{EntityKey, Mode};

/// The first open dead letter of each of these entities. A dead letter that only waits for its
/// capture holds nothing, and is left out.
pub async fn first_dead_letters(
    tx: &mut Tx,
    entities: &[EntityKey],
) -> Result<HashMap<EntityKey, InboxId>> {
    if entities.is_empty() {
        return Ok(HashMap::new());
    }

    let keys = EntityKeyColumns::of(entities.iter());
    let rows = sqlx::query!(
        r#"SELECT k.payment_id AS "payment_id!", k.provider AS "provider!",
                  k.account AS "account!", k.mode AS "mode!: Mode", o.inbox_id
           FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
               AS k (payment_id, provider, account, mode),
           LATERAL (
               SELECT inbox_id
               FROM (
                   -- The status is tested twice, since only this longer condition leads to the
                   -- index `outcomes_holding`.
                   SELECT * FROM hookledger.outcomes
                   WHERE payment_id = k.payment_id
                     AND status IN ('failed', 'processing', 'retrying') AND early IS NULL
                   ORDER BY payment_id, inbox_id
                   OFFSET 0
               ) o
               WHERE status = 'failed'
                 AND (k.provider, k.account, k.mode)
                     = (SELECT provider, coalesce(o.booked_in, account), mode
                        FROM hookledger.events WHERE id = o.inbox_id)
               LIMIT 1
           ) o"#,
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(rows
        .into_iter()
        .map(|row| (entity_key_of!(row), row.inbox_id))
        .collect())
}

/// The events that are held behind dead letters of the entities with these IDs.
pub async fn held_behind(tx: &mut Tx, entity_ids: &[&str]) -> Result<Vec<InboxId>> {
    let held = sqlx::query_scalar!(
        "SELECT inbox_id
         FROM hookledger.outcomes
         WHERE payment_id = ANY ($1) AND outcome = 'behind_dead_letter'
         ORDER BY 1",
        entity_ids as _,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(held)
}

/// Queues the held events whose dead letters a worker has finished. An operator's action queues
/// those that it frees by itself.
pub async fn requeue_unblocked(conn: &mut Session) -> Result<()> {
    sqlx::query!(
        "WITH holding AS MATERIALIZED (
             -- Once for each payment, and not for each of its held events.
             SELECT inbox_ids,
                    (SELECT min(inbox_id) FROM hookledger.outcomes
                     WHERE payment_id = held.payment_id
                       AND status IN ('failed', 'processing', 'retrying') AND early IS NULL)
                        AS first_holder
             FROM (SELECT payment_id, array_agg(inbox_id) AS inbox_ids
                   FROM hookledger.outcomes
                   WHERE status = 'held' AND outcome = 'behind_dead_letter'
                   GROUP BY 1) held
         ), freed AS (
             UPDATE hookledger.outcomes
             SET status = 'processing', outcome = NULL, last_error = NULL
             WHERE inbox_id = ANY (ARRAY(
                 SELECT inbox_id FROM hookledger.outcomes
                 WHERE outcome = 'behind_dead_letter'
                   AND inbox_id = ANY (ARRAY(SELECT id FROM holding, unnest(inbox_ids) id
                                             WHERE (id > first_holder) IS NOT TRUE
                                             ORDER BY id
                                             LIMIT 10000))
                 FOR UPDATE SKIP LOCKED))
             RETURNING inbox_id
         )
         INSERT INTO hookledger.queue (inbox_id, bytes)
         SELECT inbox_id,
                coalesce((SELECT octet_length(body) FROM hookledger.inbox
                          WHERE id = freed.inbox_id), 0)
         FROM freed
         ON CONFLICT DO NOTHING"
    )
    .execute(conn)
    .await?;
    Ok(())
}
