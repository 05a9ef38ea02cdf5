//! Stored events, as a worker reads them.

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::{Conn, Result, account, outcomes, word};
use crate::domain::account::Account;
use crate::domain::outcome::{Outcome, Source};
use crate::domain::{InboxId, Timestamp};

pub struct Event {
    pub account: Account,
    pub event_id: String,
    pub event_type: Option<String>,
    pub endpoint: String,
    pub source: Source,
    pub quiet: bool,
    pub occurred_at: Option<Timestamp>,
    pub received_at: Timestamp,
    /// `None` once it is erased.
    pub body: Option<Vec<u8>>,
    /// The marker as it stands.
    pub outcome: Outcome,
}

pub async fn load(conn: &mut Conn, ids: &[InboxId]) -> Result<Vec<Event>> {
    let rows = sqlx::query(
        "SELECT e.id AS inbox_id, e.provider, e.account, e.mode, e.event_id, e.event_type, e.endpoint, e.source, e.quiet,
                e.occurred_at, e.received_at, b.body, o.status, o.outcome, o.reason, o.last_error, o.attempts,
                o.payment_id, o.evidence, o.early, o.forwarded, o.due_at
         FROM hookledger.events e
         LEFT JOIN hookledger.bodies b ON b.id = e.body_id
         LEFT JOIN hookledger.outcomes o ON o.inbox_id = e.id
         WHERE e.id = ANY ($1)",
    );
    let mut events =
        rows.bind(ids).fetch_all(conn).await?.into_iter().map(event).collect::<Result<Vec<_>>>()?;
    events.sort_by_key(|event| event.outcome.inbox_id);
    Ok(events)
}

fn event(row: PgRow) -> Result<Event> {
    Ok(Event {
        account: account(&row)?,
        event_id: row.try_get("event_id")?,
        event_type: row.try_get("event_type")?,
        endpoint: row.try_get("endpoint")?,
        source: word(&row, "source")?.unwrap_or(Source::Webhook),
        quiet: row.try_get("quiet")?,
        occurred_at: row.try_get("occurred_at")?,
        received_at: row.try_get("received_at")?,
        body: row.try_get("body")?,
        outcome: outcomes::outcome(&row)?,
    })
}
