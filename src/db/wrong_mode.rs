//! Events that came to an endpoint of the other mode. An event's key never changes, so one gets into its own
//! mode only as a second event: by being sent there too, or as a copy.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use sqlx::Row;

use super::{BindKeys, Result, Tx, from_json, json};
use crate::domain::InboxId;
use crate::domain::account::Account;
use crate::providers::settings::EventSettings;

/// Whether the other mode has the event `e` too.
macro_rules! is_in_other_mode {
    () => {
        "(SELECT count(*) > 0 FROM hookledger.events other
          WHERE (other.event_id, other.provider) = (e.event_id, e.provider) AND other.mode <> e.mode)"
    };
}

/// Those of these events that the other mode has too.
pub async fn received_in_both(tx: &mut Tx, ids: &[InboxId]) -> Result<HashSet<InboxId>> {
    if ids.is_empty() {
        return Ok(HashSet::new());
    }
    let both = sqlx::query_scalar(concat!(
        "SELECT id FROM hookledger.events e WHERE id = ANY ($1) AND ",
        is_in_other_mode!()
    ));
    Ok(both
        .bind(ids)
        .fetch_all(&mut **tx)
        .await?
        .into_iter()
        .collect())
}

/// Closes the dead letters whose events have reached their own mode since. It looks at the newest 1,000.
pub async fn close_received_in_both(tx: &mut Tx) -> Result<()> {
    let close = sqlx::query(concat!(
        "UPDATE hookledger.outcomes
         SET status = 'succeeded', outcome = 'wrong_mode', reason = NULL, last_error = NULL, processed_at = now()
         WHERE status = 'failed' AND inbox_id = ANY (ARRAY(
             SELECT id FROM hookledger.events e WHERE id = ANY (ARRAY(
                 SELECT inbox_id FROM hookledger.outcomes WHERE status = 'failed' AND reason = 'wrong_mode'
                 ORDER BY inbox_id DESC LIMIT 1000
             )) AND ",
        is_in_other_mode!(),
        "))"
    ));
    close.execute(&mut **tx).await?;
    Ok(())
}

/// The whole request that an event came in, as far as verification reads it.
pub struct Request {
    pub headers: HashMap<String, String>,
    pub body: Bytes,
}

/// `None` if it was erased.
pub async fn request(tx: &mut Tx, id: InboxId) -> Result<Option<Request>> {
    let stored = sqlx::query(
        "SELECT headers::jsonb, body FROM hookledger.bodies
         WHERE id = (SELECT body_id FROM hookledger.events WHERE id = $1) AND body IS NOT NULL",
    );
    let Some(row) = stored.bind(id).fetch_optional(&mut **tx).await? else {
        return Ok(None);
    };
    let headers = from_json(&row, "headers")?.unwrap_or_default();
    Ok(Some(Request {
        headers,
        body: row.try_get::<Vec<u8>, _>("body")?.into(),
    }))
}

/// Stores and queues a copy of an event, as if `endpoint` had received it for `account`. `None` if that
/// account has the event already.
pub async fn copy(
    tx: &mut Tx,
    id: InboxId,
    endpoint: &str,
    account: &Account,
    settings: Option<&EventSettings>,
) -> Result<Option<InboxId>> {
    let copy = sqlx::query(
        "WITH copied AS (
             INSERT INTO hookledger.events (id, body_id, provider, account, mode, endpoint, received_at, occurred_at, quiet,
                                            event_id, source, key_id, event_type, schema_version, content_hash, settings)
             SELECT nextval('hookledger.events_id_seq'), nextval('hookledger.bodies_id_seq'), $1, $2, $3, $4, received_at,
                    occurred_at, quiet, event_id, source, key_id, event_type, schema_version, content_hash, $6::text::jsonb
             FROM hookledger.events WHERE id = $5
             ON CONFLICT (event_id, provider, account, mode) DO NOTHING
             RETURNING id, body_id
         ), original AS (
             SELECT headers, payload FROM hookledger.inbox WHERE id = $5
         ), kept AS (
             INSERT INTO hookledger.bodies (id, sha256, headers, body)
             SELECT body_id, sha256(payload), headers, payload FROM copied, original
         )
         INSERT INTO hookledger.queue (inbox_id, bytes)
         SELECT id, octet_length(payload) FROM copied, original RETURNING inbox_id",
    );
    let copy = copy
        .bind_account(account)
        .bind(endpoint)
        .bind(id)
        .bind(settings.map(json));
    let queued = copy.fetch_optional(&mut **tx).await?;
    Ok(queued.map(|row| row.try_get(0)).transpose()?)
}
