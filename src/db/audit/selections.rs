//! The events that an operator's action is about, each with the ID of its entity.
//!
//! Events without an entity come first, since they may still be queued.

use crate::db::{Result, Tx};
use crate::domain::account::Account;
use crate::domain::{InboxId, Timestamp};

pub struct SelectedEvent {
    pub inbox_id: InboxId,
    /// The ID of the entity under which it is filed.
    pub entity_id: Option<String>,
}

/// The events that an endpoint received in a span.
pub async fn events_received_by(
    tx: &mut Tx,
    endpoint: &str,
    since: Timestamp,
    until: Option<Timestamp>,
) -> Result<Vec<SelectedEvent>> {
    let events = sqlx::query_as!(
        SelectedEvent,
        r#"SELECT id AS "inbox_id!", payment_id AS entity_id
           FROM hookledger.inbox
           WHERE endpoint = $1
             AND received_at >= $2
             AND received_at < coalesce($3::timestamptz, 'infinity')
           ORDER BY payment_id NULLS FIRST, id"#,
        endpoint,
        since,
        until,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(events)
}

/// The events that a key verified since a time, and that are not discarded.
pub async fn events_verified_by(
    tx: &mut Tx,
    key_id: &str,
    since: Timestamp,
) -> Result<Vec<SelectedEvent>> {
    let events = sqlx::query_as!(
        SelectedEvent,
        r#"SELECT id AS "inbox_id!", payment_id AS entity_id
           FROM hookledger.inbox
           WHERE key_id = $1
             AND status <> 'discarded'
             AND (received_at >= $2
                  -- An older event can have been given a body that came since.
                  OR id IN (SELECT inbox_id FROM hookledger.conflicts
                            WHERE resolution = 'took_other' AND received_at >= $2))
           ORDER BY payment_id NULLS FIRST, id DESC"#,
        key_id,
        since,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(events)
}

/// The events of an account and its sub-accounts that are not discarded. Finished events that are
/// about no entity are left out.
pub async fn events_of_account(
    tx: &mut Tx,
    account: &Account,
    until: Option<Timestamp>,
) -> Result<Vec<SelectedEvent>> {
    let events = sqlx::query_as!(
        SelectedEvent,
        r#"SELECT id AS "inbox_id!", payment_id AS entity_id
           FROM hookledger.inbox
           WHERE provider = $1 AND (account = $2 OR starts_with(account, $2 || '/')) AND mode = $3
             AND received_at < coalesce($4::timestamptz, 'infinity')
             AND status <> 'discarded'
             AND (payment_id IS NOT NULL OR status <> 'succeeded')
           ORDER BY payment_id NULLS FIRST, id DESC"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        until,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(events)
}
