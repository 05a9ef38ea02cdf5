//! The batches that are being booked.
//!
//! A rollback erases what a transaction knew of its attempt, so each batch is also recorded outside
//! it. A claim that is left behind shows which events a dead worker held.

use super::{Result, Session};
use crate::domain::InboxId;

/// Claims these events. `alone` says that a single suspect is being tried, and that no other
/// suspect runs in this process.
pub async fn record(conn: &mut Session, token: i64, ids: &[InboxId], alone: bool) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.claims (token, alone, inbox_ids)
         SELECT $1, $2, range_agg(int8range(id, id, '[]'))
         FROM unnest($3::bigint[]) id",
        token,
        alone,
        ids,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Deletes the claims with these tokens. It looks only at claims that hold an event after `after`.
pub async fn release(conn: &mut Session, tokens: &[i64], after: InboxId) -> Result<()> {
    sqlx::query!(
        "DELETE FROM hookledger.claims WHERE token = ANY ($1) AND upper(inbox_ids) > $2",
        tokens,
        after,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Those of these events that a claim holds.
pub async fn claimed_among(conn: &mut Session, ids: &[InboxId]) -> Result<Vec<InboxId>> {
    let oldest = ids.iter().min().copied();
    let claimed = sqlx::query_scalar!(
        r#"SELECT id AS "id!"
           FROM unnest($1::bigint[]) id
           WHERE EXISTS (SELECT FROM hookledger.claims
                         WHERE upper(inbox_ids) > $2 AND inbox_ids @> id)"#,
        ids,
        oldest,
    )
    .fetch_all(conn)
    .await?;
    Ok(claimed)
}

/// The tokens of the workers that died while they held only this event.
pub async fn solo_crash_tokens(conn: &mut Session, id: InboxId) -> Result<Vec<i64>> {
    let tokens = sqlx::query_scalar!(
        "SELECT token FROM hookledger.claims WHERE alone AND inbox_ids @> $1::bigint",
        id,
    )
    .fetch_all(conn)
    .await?;
    Ok(tokens)
}

/// Deletes the claims whose events have all left the queue.
pub async fn sweep(conn: &mut Session) -> Result<()> {
    sqlx::query!(
        "DELETE FROM hookledger.claims
         WHERE token IN (
             SELECT token FROM hookledger.claims
             WHERE NOT EXISTS (SELECT FROM hookledger.queue
                               WHERE inbox_id >= lower(inbox_ids) AND inbox_id < upper(inbox_ids))
             FOR UPDATE SKIP LOCKED)"
    )
    .execute(conn)
    .await?;
    Ok(())
}
