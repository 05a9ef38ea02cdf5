//! The episodes of the problems that `status` shows.

use std::time::Duration;

use sqlx::types::Json;

use super::{Result, Session, Tx};
use crate::domain::attention::{Cause, Episode, MessageData};

/// The episodes that have not resolved, oldest first.
pub async fn open(conn: &mut Session) -> Result<Vec<Episode>> {
    let rows = sqlx::query!(
        r#"SELECT id, cause, subject, opened_at, clear_since, relapses, told_at, told_to,
                  highest_count, data
           FROM hookledger.attention
           WHERE resolved_at IS NULL
           ORDER BY opened_at, id"#
    )
    .fetch_all(conn)
    .await?;

    let mut episodes = Vec::new();
    for row in rows {
        // A replica that stands back still shows its status, and can meet a later release's cause.
        let Ok(cause) = row.cause.parse() else {
            continue;
        };
        let data = row.data.map(serde_json::from_value::<MessageData>);
        episodes.push(Episode {
            id: row.id,
            cause,
            subject: row.subject,
            opened_at: row.opened_at,
            clear_since: row.clear_since,
            resolved_at: None,
            relapses: row.relapses.unsigned_abs(),
            told_at: row.told_at,
            told_to: row.told_to.into_iter().collect(),
            highest_count: row.highest_count,
            data: data
                .transpose()
                .map_err(|error| sqlx::Error::Decode(error.into()))?,
        });
    }
    Ok(episodes)
}

/// How many episodes of this cause and subject have resolved within the last `window`.
pub async fn resolved_within(
    tx: &mut Tx,
    cause: Cause,
    subject: Option<&str>,
    window: Duration,
) -> Result<u32> {
    let count = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!"
           FROM hookledger.attention
           WHERE cause = $1 AND subject IS NOT DISTINCT FROM $2
             AND resolved_at > now() - $3::interval"#,
        cause.into_str(),
        subject,
        window as _,
    )
    .fetch_one(&mut **tx)
    .await?;
    Ok(count as u32)
}

/// Adds or changes an episode's row. A row that would stay the same is not written.
pub async fn save(tx: &mut Tx, episode: &Episode) -> Result<()> {
    let told_to: Vec<&str> = episode.told_to.iter().map(String::as_str).collect();
    sqlx::query!(
        "INSERT INTO hookledger.attention AS a
             (id, cause, subject, opened_at, clear_since, resolved_at, relapses,
              told_at, told_to, highest_count, data)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
         ON CONFLICT (id) DO UPDATE
         SET clear_since = $5, resolved_at = $6,
             told_at = $8, told_to = $9, highest_count = $10, data = $11
         WHERE (a.clear_since, a.resolved_at, a.told_at) IS DISTINCT FROM ($5, $6, $8)",
        episode.id,
        episode.cause.into_str(),
        episode.subject,
        episode.opened_at,
        episode.clear_since,
        episode.resolved_at,
        episode.relapses as i32,
        episode.told_at,
        told_to as _,
        episode.highest_count,
        episode.data.as_ref().map(Json) as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub async fn delete(tx: &mut Tx, episode: &Episode) -> Result<()> {
    sqlx::query!("DELETE FROM hookledger.attention WHERE id = $1", episode.id)
        .execute(&mut **tx)
        .await?;
    Ok(())
}

/// Deletes the episodes that are too old to count as a relapse of any cause.
pub async fn forget_old(tx: &mut Tx) -> Result<()> {
    sqlx::query!("DELETE FROM hookledger.attention WHERE resolved_at < now() - interval '30 days'")
        .execute(&mut **tx)
        .await?;
    Ok(())
}
