//! Events that came to an endpoint of the other mode. An event's key never changes, so one gets
//! into its own mode only as a second event: by being sent there too, or as a copy.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use sqlx::types::Json;

use super::columns::json_text;
use super::{Result, Tx};
use crate::domain::InboxId;
use crate::domain::account::Account;
use crate::providers::settings::EventSettings;

/// Which of these events the other mode has too.
pub async fn received_in_both(tx: &mut Tx, ids: &[InboxId]) -> Result<HashSet<InboxId>> {
    if ids.is_empty() {
        return Ok(HashSet::new());
    }

    let in_both = sqlx::query_scalar!(
        "SELECT id
         FROM hookledger.events e
         WHERE id = ANY ($1)
           AND (SELECT count(*) > 0 FROM hookledger.events other
                WHERE (other.event_id, other.provider) = (e.event_id, e.provider)
                  AND other.mode <> e.mode)",
        ids,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(HashSet::from_iter(in_both))
}

/// Closes the dead letters whose events have reached their own mode since. It looks at the newest
/// 1,000.
pub async fn close_received_in_both(tx: &mut Tx) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.outcomes
         SET status = 'succeeded', outcome = 'wrong_mode', reason = NULL, last_error = NULL,
             processed_at = now()
         WHERE status = 'failed'
           AND inbox_id = ANY (ARRAY(
               SELECT id
               FROM hookledger.events e
               WHERE id = ANY (ARRAY(SELECT inbox_id FROM hookledger.outcomes
                                     WHERE status = 'failed' AND reason = 'wrong_mode'
                                     ORDER BY inbox_id DESC
                                     LIMIT 1000))
                 AND (SELECT count(*) > 0 FROM hookledger.events other
                      WHERE (other.event_id, other.provider) = (e.event_id, e.provider)
                        AND other.mode <> e.mode)))"
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The whole request that an event came in, as far as verification reads it.
pub struct StoredRequest {
    pub headers: HashMap<String, String>,
    pub body: Bytes,
}

/// The request that an event came in. `None` if its body was erased.
pub async fn request(tx: &mut Tx, id: InboxId) -> Result<Option<StoredRequest>> {
    let request = sqlx::query!(
        r#"SELECT headers::jsonb AS "headers: Json<HashMap<String, String>>", body AS "body!"
           FROM hookledger.bodies
           WHERE id = (SELECT body_id FROM hookledger.events WHERE id = $1) AND body IS NOT NULL"#,
        id,
    )
    .map(|row| StoredRequest {
        headers: row.headers.unwrap_or_default().into_inner(),
        body: Bytes::from(row.body),
    })
    .fetch_optional(&mut **tx)
    .await?;
    Ok(request)
}

/// Stores and queues a copy of an event, as if `endpoint` had received it for `account`. Returns
/// the copy's number, or `None` if that account has the event already.
pub async fn copy(
    tx: &mut Tx,
    id: InboxId,
    endpoint: &str,
    account: &Account,
    settings: Option<&EventSettings>,
) -> Result<Option<InboxId>> {
    let copy_id = sqlx::query_scalar!(
        "WITH copied AS (
             INSERT INTO hookledger.events
                 (id, body_id,
                  provider, account, mode, endpoint, received_at, occurred_at, quiet,
                  event_id, source, key_id, event_type, schema_version, content_hash, settings)
             SELECT nextval('hookledger.events_id_seq'), nextval('hookledger.bodies_id_seq'),
                    $1, $2, $3, $4, received_at, occurred_at, quiet,
                    event_id, source, key_id, event_type, schema_version, content_hash,
                    $6::text::jsonb
             FROM hookledger.events
             WHERE id = $5
             ON CONFLICT (event_id, provider, account, mode) DO NOTHING
             RETURNING id, body_id
         ), original AS (
             SELECT headers, payload FROM hookledger.inbox WHERE id = $5
         ), kept AS (
             INSERT INTO hookledger.bodies (id, sha256, headers, body)
             SELECT body_id, sha256(payload), headers, payload
             FROM copied, original
         )
         INSERT INTO hookledger.queue (inbox_id, bytes)
         SELECT id, octet_length(payload)
         FROM copied, original
         RETURNING inbox_id",
        account.provider,
        account.name,
        account.mode.into_str(),
        endpoint,
        id,
        settings.map(json_text),
    )
    .fetch_optional(&mut **tx)
    .await?;
    Ok(copy_id)
}
