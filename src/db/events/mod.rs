//! Stored events: finding them by key or by number, and changing their settings.

mod loading;

pub use loading::{Event, Selection, load, load_each, stream};

use super::columns::{AccountColumns, column, json_text};
use super::{Result, Session, Tx};
use crate::domain::InboxId;
use crate::domain::account::Account;
use crate::providers::arrival::ArrivedEvent;
use crate::providers::settings::EventSettings;

/// The numbers of the account's events that have these IDs at the provider.
pub async fn inbox_ids(
    conn: &mut Session,
    account: &Account,
    event_ids: &[&str],
) -> Result<Vec<InboxId>> {
    let inbox_ids = sqlx::query_scalar!(
        r#"SELECT ARRAY(
               SELECT id FROM hookledger.events
               WHERE (provider, account, mode) = ($1, $2, $3) AND event_id = ANY ($4)
           ) AS "ids!""#,
        account.provider,
        account.name,
        account.mode.into_str(),
        event_ids as _,
    )
    .fetch_one(conn)
    .await?;
    Ok(inbox_ids)
}

/// For each key, how many discarded events have an ID that begins with the key's own.
pub async fn discarded_copies(conn: &mut Session, events: &[&ArrivedEvent]) -> Result<Vec<i64>> {
    let accounts = AccountColumns::of(events.iter().map(|event| &event.account));
    let event_ids = column(events, |event| event.envelope.event_id.as_str());
    let counts = sqlx::query_scalar!(
        r#"SELECT ARRAY(
               SELECT (SELECT count(*) FROM hookledger.events e
                       WHERE event_id BETWEEN k.event_id AND k.event_id || ':~'
                         AND (provider, account, mode) = (k.provider, k.account, k.mode)
                         AND (SELECT status FROM hookledger.outcomes WHERE inbox_id = e.id)
                             = 'discarded')
               FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                   WITH ORDINALITY AS k (provider, account, mode, event_id, n)
               ORDER BY n
           ) AS "counts!""#,
        accounts.provider as _,
        accounts.account as _,
        accounts.mode as _,
        event_ids as _,
    )
    .fetch_one(conn)
    .await?;
    Ok(counts)
}

/// The endpoints of these events that are not among `endpoints`.
pub async fn other_endpoints(
    conn: &mut Session,
    ids: &[InboxId],
    endpoints: &[&str],
) -> Result<Vec<String>> {
    let others = sqlx::query_scalar!(
        "SELECT DISTINCT endpoint
         FROM hookledger.events
         WHERE id = ANY ($1) AND endpoint <> ALL ($2)",
        ids,
        endpoints as _,
    )
    .fetch_all(conn)
    .await?;
    Ok(others)
}

/// The number of the event that stands `count` events before the number `before`, or 0. Numbers
/// have gaps, and a restore leaves a very wide one.
pub async fn nth_before(conn: &mut Session, before: InboxId, count: i64) -> Result<InboxId> {
    let id = sqlx::query_scalar!(
        "SELECT id FROM hookledger.events WHERE id < $1 ORDER BY id DESC OFFSET $2 LIMIT 1",
        before,
        count,
    )
    .fetch_optional(conn)
    .await?;
    Ok(id.unwrap_or(0))
}

/// The number of the `count`th event after the number `after`, if there are so many.
pub async fn nth_after(conn: &mut Session, after: InboxId, count: i64) -> Result<Option<InboxId>> {
    let id = sqlx::query_scalar!(
        "SELECT id FROM hookledger.events WHERE id > $1 ORDER BY id OFFSET $2::bigint - 1 LIMIT 1",
        after,
        count,
    )
    .fetch_optional(conn)
    .await?;
    Ok(id)
}

/// Gives these events other settings. Whether basic auth vouched for one is a fact, and stays.
pub async fn replace_settings(
    tx: &mut Tx,
    ids: &[InboxId],
    settings: &EventSettings,
) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.events
         SET settings = jsonb_strip_nulls(
             $2::text::jsonb || jsonb_build_object('basic_auth', settings -> 'basic_auth'))
         WHERE id = ANY ($1)",
        ids,
        json_text(settings),
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
