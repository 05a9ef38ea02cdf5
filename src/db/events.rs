//! Stored events, as a worker or an audit reads them.

use futures_util::{Stream, StreamExt};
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
            "SELECT e.id AS inbox_id, e.provider, e.account, e.mode, e.event_id, e.event_type, e.endpoint, e.source, e.quiet,
                    e.occurred_at, e.received_at, hookledger.part_of(b.body, e.part) AS body,
                    o.status, o.outcome, o.reason, o.last_error, o.attempts,
                    o.payment_id, o.evidence, o.early, o.forwarded, o.due_at, ",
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
    let rows =
        select_events!("true AS intact, true AS queued", "e.id = ANY ($1)").bind(ids).fetch_all(conn).await?;
    let mut events = rows.into_iter().map(event).collect::<Result<Vec<_>>>()?;
    events.sort_by_key(|event| event.outcome.inbox_id);
    Ok(events)
}

/// One at a time, with each body checked against its hash.
pub fn stream<'a>(conn: &'a mut Conn, selection: Selection) -> impl Stream<Item = Result<Event>> + use<'a> {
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
        intact: row.try_get("intact")?,
        queued: row.try_get("queued")?,
        outcome: outcomes::outcome(&row)?,
    })
}
