//! Previews of actions, and what came of confirming them.

use std::time::Duration;

use serde_json::Value;

use super::{Result, Session};

/// All that a preview covers, however little of it could be listed.
#[derive(Clone, Default)]
pub struct Extent {
    /// The events or deliveries that it found.
    pub row_ids: Vec<i64>,
    /// The newest message that its backfill saw.
    pub last_message: Option<i64>,
    /// The fingerprint of each transfer.
    pub transfers: Vec<i64>,
}

pub struct NewPreview<'a> {
    pub id: &'a str,
    pub owner: &'a str,
    pub action: Value,
    pub shown: Value,
    pub extent: Extent,
}

pub async fn insert(conn: &mut Session, preview: &NewPreview<'_>) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.previews (id, owner, action, shown, row_ids, last_message, transfers)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
        preview.id,
        preview.owner,
        preview.action,
        preview.shown,
        &preview.extent.row_ids,
        preview.extent.last_message,
        &preview.extent.transfers,
    )
    .execute(conn)
    .await?;
    Ok(())
}

pub struct PreviewRow {
    pub action: Value,
    pub shown: Value,
    pub has_expired: bool,
    pub is_confirmed: bool,
    pub ending: Option<Value>,
}

pub async fn get(
    conn: &mut Session,
    id: &str,
    owner: &str,
    lifetime: Duration,
) -> Result<Option<PreviewRow>> {
    let row = sqlx::query_as!(
        PreviewRow,
        r#"SELECT action, shown, ending,
                  created_at <= now() - make_interval(secs => $3) AS "has_expired!",
                  confirmed_at IS NOT NULL AS "is_confirmed!"
           FROM hookledger.previews
           WHERE id = $1 AND owner = $2"#,
        id,
        owner,
        lifetime.as_secs_f64(),
    )
    .fetch_optional(conn)
    .await?;
    Ok(row)
}

/// Marks a preview as confirmed. Of all who try in time, one gets its extent, and the others `None`.
pub async fn use_up(conn: &mut Session, id: &str, lifetime: Duration) -> Result<Option<Extent>> {
    let extent = sqlx::query_as!(
        Extent,
        "UPDATE hookledger.previews SET confirmed_at = now()
         WHERE id = $1 AND confirmed_at IS NULL AND created_at > now() - make_interval(secs => $2)
         RETURNING row_ids, last_message, transfers",
        id,
        lifetime.as_secs_f64(),
    )
    .fetch_optional(conn)
    .await?;
    Ok(extent)
}

pub async fn set_ending(conn: &mut Session, id: &str, ending: &Value) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.previews SET ending = $2 WHERE id = $1",
        id,
        ending
    )
    .execute(conn)
    .await?;
    Ok(())
}
