//! Events whose keys are taken: reading the first one, and keeping a body that conflicts with it.

use super::IncomingEvent;
use crate::db::columns::{AccountColumns, column};
use crate::db::rows::account_of;
use crate::db::{Result, Session};
use crate::domain::account::{Account, Mode};
use crate::domain::facts::Facts;
use crate::domain::{InboxId, Timestamp};

/// The event that is stored under a key.
pub struct FirstEvent {
    pub inbox_id: InboxId,
    pub account: Account,
    pub same_content: bool,
    pub event_type: Option<String>,
    pub schema_version: Option<String>,
    pub received_at: Timestamp,
    /// Read only where the content differs.
    pub body: Option<Vec<u8>>,
    /// Read only where the content differs.
    pub event_facts: Option<Facts>,
}

/// What is stored under each event's key, in order. This is a statement of its own, since the
/// insert's snapshot may not show the row that won.
pub async fn first_events(
    conn: &mut Session,
    incoming_events: &[IncomingEvent<'_>],
) -> Result<Vec<FirstEvent>> {
    let accounts = AccountColumns::of(incoming_events.iter().map(|incoming| incoming.account));
    let event_ids = column(incoming_events, |incoming| {
        incoming.envelope.event_id.as_str()
    });
    let content_hashes = column(incoming_events, |incoming| incoming.envelope.content_hash);

    // Every key has its event. If one had none, the outer join would give nulls and so an error,
    // where an inner join would shift the later rows to the wrong events.
    let rows = sqlx::query!(
        r#"SELECT e.id AS "id!", e.provider AS "provider!", e.account AS "account!",
                  e.mode AS "mode!: Mode", e.event_type, e.schema_version,
                  e.received_at AS "received_at!",
                  e.content_hash = k.content_hash AS "same_content!",
                  (SELECT hookledger.part_of(body, e.part) FROM hookledger.bodies
                   WHERE id = e.body_id AND e.content_hash <> k.content_hash) AS body,
                  (SELECT evidence FROM hookledger.outcomes
                   WHERE inbox_id = e.id AND e.content_hash <> k.content_hash)
                      AS "event_facts: Facts"
           FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bytea[])
               WITH ORDINALITY AS k (provider, account, mode, event_id, content_hash, n)
           LEFT JOIN LATERAL (
               SELECT * FROM hookledger.events e
               WHERE (e.event_id, e.provider, e.account, e.mode)
                   = (k.event_id, k.provider, k.account, k.mode)
               OFFSET 0
           ) e ON true
           ORDER BY k.n"#,
        accounts.provider as _,
        accounts.account as _,
        accounts.mode as _,
        event_ids as _,
        content_hashes as _,
    )
    .map(|row| FirstEvent {
        inbox_id: row.id,
        account: account_of!(row),
        same_content: row.same_content,
        event_type: row.event_type,
        schema_version: row.schema_version,
        received_at: row.received_at,
        body: row.body,
        event_facts: row.event_facts,
    })
    .fetch_all(conn)
    .await?;
    Ok(rows)
}

/// Keeps a conflicting body, once. With `same_money` it needs no operator. Returns whether the
/// conflict is open.
pub async fn keep_conflict(
    conn: &mut Session,
    inbox_id: InboxId,
    incoming: IncomingEvent<'_>,
    same_money: bool,
) -> Result<bool> {
    let is_open = sqlx::query_scalar!(
        r#"INSERT INTO hookledger.conflicts
               (inbox_id, content_hash, body, headers, endpoint, key_id, resolved_at, resolution)
           VALUES ($1, $2, $3, $4::text::json, $5, $6,
                   CASE WHEN $7 THEN now() END, CASE WHEN $7 THEN 'same_money' END)
           -- This changes nothing, but has a known conflict returned too.
           ON CONFLICT (inbox_id, content_hash) DO UPDATE SET inbox_id = excluded.inbox_id
           RETURNING resolved_at IS NULL AS "is_open!""#,
        inbox_id,
        incoming.envelope.content_hash.as_slice(),
        incoming.arrival.body(),
        incoming.arrival.headers,
        incoming.arrival.endpoint,
        incoming.arrival.key_id,
        same_money,
    )
    .fetch_one(conn)
    .await?;
    Ok(is_open)
}
