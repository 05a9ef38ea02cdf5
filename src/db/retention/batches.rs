//! Erasing one event of a batch, whose other events keep their bytes.

use crate::db::{Result, Tx};
use crate::domain::InboxId;

/// Those of these events whose body is also that of an event which is not among them, and not
/// erased.
pub async fn sharing_a_body(tx: &mut Tx, ids: &[InboxId]) -> Result<Vec<InboxId>> {
    let sharing = sqlx::query_scalar!(
        "SELECT id
         FROM hookledger.events e
         WHERE id = ANY ($1) AND part IS NOT NULL
           AND (SELECT body IS NOT NULL FROM hookledger.bodies WHERE id = e.body_id)
           AND (SELECT count(*) FROM hookledger.events other
                WHERE body_id = e.body_id AND part IS NOT NULL AND id <> ALL ($1)
                  AND (SELECT erased FROM hookledger.outcomes WHERE inbox_id = other.id)
                      IS NOT TRUE) > 0",
        ids,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(sharing)
}

/// Overwrites the event's part of its batch with an empty object and blanks, so that the other parts
/// stay where they are. The event gets a row of its own, without a body.
pub async fn cut_out(tx: &mut Tx, id: InboxId) -> Result<()> {
    sqlx::query!(
        "WITH batch AS (
             SELECT b.id, sha256(b.body) = b.sha256 AS is_intact,
                    sha256(hookledger.part_of(b.body, e.part)) AS hash_of_part,
                    overlay(b.body
                            PLACING convert_to(rpad('{}', upper(e.part) - lower(e.part)), 'UTF8')
                            FROM lower(e.part) + 1) AS rest
             FROM hookledger.events e
             JOIN hookledger.bodies b ON b.id = e.body_id
             WHERE e.id = $1
             FOR UPDATE OF b
         ), overwritten AS (
             UPDATE hookledger.bodies b
             SET body = batch.rest,
                 -- A body that somebody had altered must go on failing the audit.
                 sha256 = CASE WHEN batch.is_intact THEN sha256(batch.rest) ELSE b.sha256 END
             FROM batch
             WHERE b.id = batch.id
         ), own_row AS (
             INSERT INTO hookledger.bodies (id, sha256)
             SELECT nextval('hookledger.bodies_id_seq'), hash_of_part FROM batch
             RETURNING id
         )
         UPDATE hookledger.events SET body_id = (TABLE own_row), part = NULL WHERE id = $1",
        id,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
