//! Marking deliveries as replays, and giving them new IDs.

use crate::db::destinations::LockedDestination;
use crate::db::{Result, Tx};

/// Marks these deliveries as replays. With a suffix, each gets a new ID that ends in it.
///
/// Without one, each keeps the ID that it last had. The app may never have seen the message's own,
/// and would then do the work twice.
pub async fn mark_as_replays(
    tx: &mut Tx,
    _: &LockedDestination,
    ids: &[i64],
    new_id_suffix: Option<&str>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.deliveries d
         SET replayed_at = now(),
             webhook_id = CASE
                 WHEN $2::text IS NOT NULL
                     THEN (SELECT message_id FROM hookledger.outbox WHERE id = d.outbox_id) || $2
                 ELSE webhook_id
             END
         WHERE id = ANY ($1)",
        ids,
        new_id_suffix,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Ends the leases of those of these deliveries that are being sent, so that the success of a
/// request under the old ID does not finish a replay under a new one.
///
/// That request can last as long as its lease would have. So each lane goes on only then, with its
/// oldest delivery.
pub(super) async fn disown_attempts(tx: &mut Tx, _: &LockedDestination, ids: &[i64]) -> Result<()> {
    sqlx::query!(
        "WITH leased AS (
             SELECT id, due_at AS lease_end,
                    coalesce((SELECT id FROM hookledger.deliveries
                              WHERE lane = d.lane AND status = 'pending'
                              ORDER BY outbox_id
                              LIMIT 1),
                             id) AS oldest
             FROM hookledger.deliveries d
             WHERE id = ANY ($1) AND lease IS NOT NULL
         )
         UPDATE hookledger.deliveries d
         SET lease = NULL, due_at = (SELECT max(lease_end) FROM leased WHERE oldest = d.id)
         WHERE id = ANY (ARRAY(SELECT unnest(ARRAY[id, oldest]) FROM leased))",
        ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
