//! Resolving a conflict: two bodies that came under one event ID.

use sqlx::types::Json;

use super::intake::part_range;
use super::{Result, Tx};
use crate::domain::InboxId;
use crate::providers::{Envelope, Headers};

/// The body that came second.
pub struct ConflictingBody {
    /// The event that it conflicts with.
    pub inbox_id: InboxId,
    pub endpoint: String,
    pub headers: Headers,
    pub body: Vec<u8>,
}

/// Locks a conflict. `None` if it is not open.
pub async fn lock_open(tx: &mut Tx, id: i64) -> Result<Option<ConflictingBody>> {
    let other = sqlx::query!(
        r#"SELECT inbox_id, endpoint,
                  coalesce(headers, '{}') AS "headers!: Json<Headers>",
                  coalesce(body, '') AS "body!"
           FROM hookledger.conflicts
           WHERE id = $1 AND resolved_at IS NULL
           FOR UPDATE"#,
        id,
    )
    .map(|row| ConflictingBody {
        inbox_id: row.inbox_id,
        endpoint: row.endpoint,
        headers: row.headers.into_inner(),
        body: row.body,
    })
    .fetch_optional(&mut **tx)
    .await?;
    Ok(other)
}

/// Resolves the conflict for the first body.
pub async fn keep_first(tx: &mut Tx, id: i64) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.conflicts
         SET resolved_at = now(), resolution = 'kept_first'
         WHERE id = $1",
        id,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Resolves the conflict for the other body. The two change places, so that the first is still
/// kept, in the conflict's row.
pub async fn take_other(tx: &mut Tx, id: i64, other: &Envelope) -> Result<()> {
    sqlx::query!(
        "WITH other AS (
             SELECT * FROM hookledger.conflicts WHERE id = $1
         ), first AS (
             SELECT * FROM hookledger.inbox WHERE id = (SELECT inbox_id FROM other)
         ), stored AS (
             INSERT INTO hookledger.bodies (id, sha256, headers, body)
             SELECT nextval('hookledger.bodies_id_seq'), sha256(body), headers, body
             FROM other
             RETURNING id
         ), dropped AS (
             -- The first body's row stays if it is a batch that other events need.
             DELETE FROM hookledger.bodies b
             WHERE id = (SELECT body_id FROM hookledger.events WHERE id = (SELECT id FROM first))
               AND NOT EXISTS (SELECT FROM hookledger.events
                               WHERE body_id = b.id AND part IS NOT NULL
                                 AND id <> (SELECT id FROM first))
         ), event AS (
             UPDATE hookledger.events
             SET body_id = (TABLE stored),
                 event_type = $2, schema_version = $3, occurred_at = $4, part = $5,
                 (content_hash, endpoint, key_id)
                     = (SELECT content_hash, endpoint, key_id FROM other)
             WHERE id = (SELECT id FROM first)
         )
         UPDATE hookledger.conflicts
         SET resolved_at = now(), resolution = 'took_other',
             (content_hash, body, headers, endpoint, key_id)
                 = (SELECT content_hash, body, headers, endpoint, key_id FROM first)
         WHERE id = $1",
        id,
        other.event_type,
        other.schema_version,
        other.occurred_at,
        part_range(other),
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
