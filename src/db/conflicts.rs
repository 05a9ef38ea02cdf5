//! Resolving a conflict.

use super::{Result, Tx};
use crate::domain::InboxId;
use crate::providers::{Envelope, Headers};

/// The body that came second.
#[derive(sqlx::FromRow)]
pub struct Other {
    pub inbox_id: InboxId,
    pub endpoint: String,
    #[sqlx(json)]
    pub headers: Headers,
    pub body: Vec<u8>,
}

pub async fn lock_open(tx: &mut Tx, id: i64) -> Result<Option<Other>> {
    let open = sqlx::query_as(
        "SELECT inbox_id, endpoint, coalesce(headers, '{}') AS headers, coalesce(body, '') AS body
         FROM hookledger.conflicts WHERE id = $1 AND resolved_at IS NULL FOR UPDATE",
    );
    Ok(open.bind(id).fetch_optional(&mut **tx).await?)
}

pub async fn keep_first(tx: &mut Tx, id: i64) -> Result<()> {
    let keep = sqlx::query(
        "UPDATE hookledger.conflicts SET resolved_at = now(), resolution = 'kept_first' WHERE id = $1",
    );
    keep.bind(id).execute(&mut **tx).await?;
    Ok(())
}

/// The two bodies change places, so that the first is still kept, as the conflict's.
pub async fn take_other(tx: &mut Tx, id: i64, other: &Envelope) -> Result<()> {
    let swap = sqlx::query(
        "WITH other AS (SELECT * FROM hookledger.conflicts WHERE id = $1
         ), first AS (SELECT * FROM hookledger.inbox WHERE id = (SELECT inbox_id FROM other)
         ), stored AS (
             INSERT INTO hookledger.bodies (id, sha256, headers, body)
             SELECT nextval('hookledger.bodies_id_seq'), sha256(body), headers, body FROM other RETURNING id
         ), dropped AS (
             DELETE FROM hookledger.bodies b WHERE id = (SELECT body_id FROM hookledger.events WHERE id = (SELECT id FROM first))
               AND NOT EXISTS (SELECT FROM hookledger.events WHERE body_id = b.id AND part IS NOT NULL AND id <> (SELECT id FROM first))
         ), event AS (
             UPDATE hookledger.events SET body_id = (TABLE stored), event_type = $2, schema_version = $3, occurred_at = $4, part = $5,
                    (content_hash, endpoint, key_id) = (SELECT content_hash, endpoint, key_id FROM other)
             WHERE id = (SELECT id FROM first)
         )
         UPDATE hookledger.conflicts SET resolved_at = now(), resolution = 'took_other',
                (content_hash, body, headers, endpoint, key_id) = (SELECT content_hash, body, headers, endpoint, key_id FROM first)
         WHERE id = $1",
    );
    swap.bind(id)
        .bind(&other.event_type)
        .bind(&other.schema_version)
        .bind(other.occurred_at)
        .bind(super::intake::part(other))
        .execute(&mut **tx)
        .await?;
    Ok(())
}
