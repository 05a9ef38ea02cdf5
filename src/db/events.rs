//! Stored events, as a worker or an audit reads them.

use futures_util::{Stream, StreamExt};
use sqlx::Row;
use sqlx::postgres::PgRow;

use super::{BindKeys, Conn, Result, Tx, account, column, from_json, json, outcomes, word};
use crate::domain::account::{Account, Mode};
use crate::domain::outcome::{Outcome, Source};
use crate::domain::{InboxId, Timestamp};
use crate::providers::settings::EventSettings;
use crate::providers::{self, Envelope, Headers};

pub struct Event {
    /// The one in which it is booked.
    pub account: Account,
    pub event_id: String,
    pub event_type: Option<String>,
    pub endpoint: String,
    pub source: Source,
    pub quiet: bool,
    /// `None` if the first release took it.
    pub settings: Option<EventSettings>,
    /// What an unsigned part of its request says.
    pub marked_mode: Option<Mode>,
    /// When its account was first served, if it ever was.
    pub served_since: Option<Timestamp>,
    pub occurred_at: Option<Timestamp>,
    pub received_at: Timestamp,
    /// Of a batch, only this event's part. `None` once it is erased.
    pub body: Option<Vec<u8>>,
    /// The body is as it was received, or was erased on purpose.
    pub intact: bool,
    pub queued: bool,
    /// The marker as it stands.
    pub outcome: Outcome,
}

pub enum Selection<'a> {
    These(&'a [InboxId]),
    /// In any account.
    OfPayments(&'a [String]),
    WithoutPayment {
        after: InboxId,
        last: InboxId,
    },
}

macro_rules! select_events {
    (checked, $condition:literal) => {
        select_events!(
            "b.id IS NOT NULL AND coalesce(sha256(b.body) = b.sha256, true) AS intact,
             (SELECT count(*) > 0 FROM hookledger.queue WHERE inbox_id = e.id) AS queued",
            $condition
        )
    };
    ($checks:literal, $condition:literal) => {
        sqlx::query(concat!(
            "SELECT e.id AS inbox_id, e.provider, coalesce(o.booked_in, e.account) AS account, e.mode,
                    e.event_id, e.event_type, e.endpoint, e.source, e.quiet,
                    e.occurred_at, e.received_at, hookledger.part_of(b.body, e.part) AS body,
                    e.settings, e.marked_mode,
                    CASE WHEN e.settings IS NULL AND e.part IS NOT NULL AND o.evidence IS NULL
                              AND octet_length(b.body) <= 65536 THEN b.body END AS unread_batch,
                    (SELECT served_since FROM hookledger.accounts
                     WHERE (provider, account, mode) = (e.provider, split_part(e.account, '/', 1), e.mode)),
                    o.status, o.outcome, o.reason, o.last_error, o.attempts,
                    o.payment_id, o.booked_in, o.evidence, o.early, o.forwarded, o.due_at, ",
            $checks,
            " FROM hookledger.events e
             LEFT JOIN LATERAL (SELECT * FROM hookledger.outcomes WHERE inbox_id = e.id OFFSET 0) o ON true
             LEFT JOIN LATERAL (SELECT * FROM hookledger.bodies WHERE id = e.body_id OFFSET 0) b ON true
             WHERE ",
            $condition
        ))
    };
}

/// For a worker, which has locked their queue rows. In order of receipt.
pub async fn load(conn: &mut Conn, ids: &[InboxId]) -> Result<Vec<Event>> {
    let rows = select_events!("true AS intact, true AS queued", "e.id = ANY ($1)")
        .bind(ids)
        .fetch_all(conn)
        .await?;
    let mut events = rows.into_iter().map(event).collect::<Result<Vec<_>>>()?;
    events.sort_by_key(|event| event.outcome.inbox_id);
    Ok(events)
}

/// One at a time, with each body checked against its hash.
pub fn stream<'a>(
    conn: &'a mut Conn,
    selection: Selection,
) -> impl Stream<Item = Result<Event>> + use<'a> {
    let query = match selection {
        Selection::These(ids) => select_events!(checked, "e.id = ANY ($1)").bind(ids),
        Selection::OfPayments(ids) => select_events!(
            checked,
            "e.id = ANY (ARRAY(SELECT inbox_id FROM hookledger.outcomes WHERE payment_id = ANY ($1)))"
        )
        .bind(ids),
        Selection::WithoutPayment { after, last } => {
            select_events!(checked, "e.id > $1 AND e.id <= $2 AND o.payment_id IS NULL")
                .bind(after)
                .bind(last)
        }
    };
    query.fetch(conn).map(|row| event(row?))
}

/// Of those of an account's events that have these IDs at the provider.
pub async fn inbox_ids(
    conn: &mut Conn,
    account: &Account,
    event_ids: &[&str],
) -> Result<Vec<InboxId>> {
    let ids = sqlx::query(
        "SELECT ARRAY(SELECT id FROM hookledger.events
                      WHERE (provider, account, mode) = ($1, $2, $3) AND event_id = ANY ($4))",
    );
    Ok(ids
        .bind_account(account)
        .bind(event_ids)
        .fetch_one(conn)
        .await?
        .try_get(0)?)
}

/// For each key, how many discarded events have an ID that begins with its own.
pub async fn discarded_copies(conn: &mut Conn, keys: &[&(Account, Envelope)]) -> Result<Vec<i64>> {
    let counts = sqlx::query(
        "SELECT ARRAY(
             SELECT (SELECT count(*) FROM hookledger.events e
                     WHERE event_id BETWEEN k.event_id AND k.event_id || ':~'
                         AND (provider, account, mode) = (k.provider, k.account, k.mode)
                         AND (SELECT status FROM hookledger.outcomes WHERE inbox_id = e.id) = 'discarded')
             FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) WITH ORDINALITY AS k (provider, account, mode, event_id, n)
             ORDER BY n)",
    );
    let counts = counts.bind_accounts(keys, |(account, _)| account);
    let counts = counts.bind(column(keys, |(_, envelope)| envelope.event_id.as_str()));
    Ok(counts.fetch_one(conn).await?.try_get(0)?)
}

/// The endpoints of these events that are not among `endpoints`.
pub async fn other_endpoints(
    conn: &mut Conn,
    ids: &[InboxId],
    endpoints: &[&str],
) -> Result<Vec<String>> {
    let others = sqlx::query_scalar(
        "SELECT DISTINCT endpoint FROM hookledger.events WHERE id = ANY ($1) AND endpoint <> ALL ($2)",
    );
    Ok(others.bind(ids).bind(endpoints).fetch_all(conn).await?)
}

/// The number of the event that stands `count` events before the number `before`, or 0. Numbers have gaps, and a
/// restore leaves a very wide one.
pub async fn counting_back(conn: &mut Conn, before: InboxId, count: i64) -> Result<InboxId> {
    let id = sqlx::query_scalar(
        "SELECT id FROM hookledger.events WHERE id < $1 ORDER BY id DESC OFFSET $2 LIMIT 1",
    );
    Ok(id
        .bind(before)
        .bind(count)
        .fetch_optional(conn)
        .await?
        .unwrap_or(0))
}

/// The number of the `count`th event after the number `after`, if there are so many.
pub async fn counting_on(conn: &mut Conn, after: InboxId, count: i64) -> Result<Option<InboxId>> {
    let id = sqlx::query_scalar(
        "SELECT id FROM hookledger.events WHERE id > $1 ORDER BY id OFFSET $2 - 1 LIMIT 1",
    );
    Ok(id.bind(after).bind(count).fetch_optional(conn).await?)
}

/// Gives these events other settings. Whether basic auth vouched for one is a fact, and stays.
pub async fn replace_settings(
    tx: &mut Tx,
    ids: &[InboxId],
    settings: &EventSettings,
) -> Result<()> {
    let replace = sqlx::query(
        "UPDATE hookledger.events
         SET settings = jsonb_strip_nulls($2::jsonb || jsonb_build_object('basic_auth', settings -> 'basic_auth'))
         WHERE id = ANY ($1)",
    );
    replace
        .bind(ids)
        .bind(json(settings))
        .execute(&mut **tx)
        .await?;
    Ok(())
}

/// The first release noted no marker, so it is read from the batch of an event that is not booked yet. Each
/// event would load its whole batch, so that is done only up to 64 KiB. Adyen sends one item at a time.
fn marked_mode(row: &PgRow, account: &Account) -> Result<Option<Mode>> {
    let Some(batch) = row.try_get::<Option<&[u8]>, _>("unread_batch")? else {
        return word(row, "marked_mode");
    };
    Ok(providers::named(&account.provider)
        .and_then(|provider| provider.verifier().marked_mode(&Headers::new(), batch)))
}

fn event(row: PgRow) -> Result<Event> {
    let account = account(&row)?;
    Ok(Event {
        marked_mode: marked_mode(&row, &account)?,
        account,
        settings: from_json(&row, "settings")?,
        served_since: row.try_get("served_since")?,
        event_id: row.try_get("event_id")?,
        event_type: row.try_get("event_type")?,
        endpoint: row.try_get("endpoint")?,
        source: word(&row, "source")?.unwrap_or(Source::Webhook),
        quiet: row.try_get("quiet")?,
        occurred_at: row.try_get("occurred_at")?,
        received_at: row.try_get("received_at")?,
        body: row.try_get("body")?,
        intact: row.try_get("intact")?,
        queued: row.try_get("queued")?,
        outcome: outcomes::outcome(&row)?,
    })
}
