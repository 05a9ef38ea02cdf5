//! A rollback erases what a transaction knew of its attempt, so each batch is also recorded outside it.
//! A record that is left behind shows which events a dead worker held.

use super::{Conn, Result};
use crate::domain::InboxId;

/// `alone` says that a single suspect is being tried, and that no other suspect runs in this process.
pub async fn record(conn: &mut Conn, token: i64, ids: &[InboxId], alone: bool) -> Result<()> {
    let record = sqlx::query(
        "INSERT INTO hookledger.claims (token, alone, inbox_ids)
         SELECT $1, $2, range_agg(int8range(id, id, '[]')) FROM unnest($3::bigint[]) id",
    );
    record
        .bind(token)
        .bind(alone)
        .bind(ids)
        .execute(conn)
        .await?;
    Ok(())
}

/// Of the records that hold an event after `after`.
pub async fn release(conn: &mut Conn, tokens: &[i64], after: InboxId) -> Result<()> {
    let release = sqlx::query(
        "DELETE FROM hookledger.claims WHERE token = ANY ($1) AND upper(inbox_ids) > $2",
    );
    release.bind(tokens).bind(after).execute(conn).await?;
    Ok(())
}

/// The records of the workers that died while they held only this event.
pub async fn deaths_alone(conn: &mut Conn, id: InboxId) -> Result<Vec<i64>> {
    let deaths = sqlx::query_scalar(
        "SELECT token FROM hookledger.claims WHERE alone AND inbox_ids @> $1::bigint",
    );
    Ok(deaths.bind(id).fetch_all(conn).await?)
}

/// Removes the records whose events have all left the queue.
pub async fn sweep(conn: &mut Conn) -> Result<()> {
    let sweep = sqlx::query(
        "DELETE FROM hookledger.claims WHERE token IN (
             SELECT token FROM hookledger.claims WHERE NOT EXISTS (
                 SELECT FROM hookledger.queue WHERE inbox_id >= lower(inbox_ids) AND inbox_id < upper(inbox_ids))
             FOR UPDATE SKIP LOCKED)",
    );
    sweep.execute(conn).await?;
    Ok(())
}
