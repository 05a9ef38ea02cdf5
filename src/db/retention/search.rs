//! Reading stored bodies for an erasure. No index says whom a body names, so a search reads a span
//! of events at a time, and holds one body at a time.

use futures_util::TryStreamExt;

use crate::db::browse::forms_in_a_body;
use crate::db::{Result, Session};
use crate::domain::account::{Account, Mode};
use crate::domain::outcome::Source;
use crate::domain::{InboxId, Timestamp};

/// The rows with a number above `after`, up to and including `last`.
#[derive(Clone, Copy)]
pub struct Span {
    pub after: i64,
    pub last: i64,
}

/// One of an event's bodies, and what says whose that is.
pub struct StoredBody {
    pub id: InboxId,
    /// The number of the row that holds it, among the bodies or the conflicts.
    pub row_id: i64,
    pub event_id: String,
    pub provider: String,
    pub account: String,
    pub mode: Mode,
    pub source: Source,
    pub received_at: Timestamp,
    /// The entity under which the event is filed.
    pub entity_id: Option<String>,
    pub has_facts: bool,
    /// Its marker, or an unsigned part of its request, says that it is of the other mode.
    pub is_marked_wrong_mode: bool,
    /// The account in which the other mode has the same event.
    pub account_in_other_mode: Option<String>,
    pub payload: Vec<u8>,
}

impl StoredBody {
    pub fn account(&self) -> Account {
        Account {
            provider: self.provider.clone(),
            name: self.account.clone(),
            mode: self.mode,
        }
    }
}

/// The statement that reads [`StoredBody`]s. `bodies` is a subquery of `inbox_id`, `row_id` and
/// `payload`.
macro_rules! select_bodies {
    ($bodies:literal, $($argument:expr),+) => {
        sqlx::query_as!(
            StoredBody,
            r#"SELECT e.id AS "id!", found.row_id AS "row_id!", e.event_id AS "event_id!",
                      e.provider AS "provider!",
                      coalesce(o.booked_in, e.account) AS "account!", e.mode AS "mode!: Mode",
                      e.source AS "source!: Source", e.received_at AS "received_at!",
                      o.payment_id AS "entity_id?", o.evidence IS NOT NULL AS "has_facts!",
                      ('wrong_mode' IN (o.outcome, o.reason) OR e.marked_mode <> e.mode) IS TRUE
                          AS "is_marked_wrong_mode!",
                      (SELECT min(account) FROM hookledger.events twin
                       WHERE (twin.event_id, twin.provider) = (e.event_id, e.provider)
                         AND twin.mode <> e.mode) AS account_in_other_mode,
                      found.payload AS "payload!"
               FROM ("# + $bodies + " OFFSET 0) found
               CROSS JOIN LATERAL
                   (SELECT * FROM hookledger.events WHERE id = found.inbox_id OFFSET 0) e
               LEFT JOIN LATERAL
                   (SELECT * FROM hookledger.outcomes WHERE inbox_id = e.id OFFSET 0) o ON true",
            $($argument),+
        )
    };
}

/// The ways in which JSON can hold this text as a whole string.
fn as_json_strings(text: &str) -> Vec<Vec<u8>> {
    let in_quotes = |form: Vec<u8>| [b"\"", form.as_slice(), b"\""].concat();
    forms_in_a_body(text).into_iter().map(in_quotes).collect()
}

/// Gives `take` each event of the span whose body has this text as a whole string.
pub async fn each_body_with(
    conn: &mut Session,
    span: Span,
    text: &str,
    mut take: impl FnMut(StoredBody),
) -> Result<()> {
    let forms = as_json_strings(text);
    let mut bodies = select_bodies!(
        "SELECT e.id AS inbox_id, e.body_id AS row_id, hookledger.part_of(b.body, e.part) AS payload
         FROM hookledger.events e,
         LATERAL (SELECT body FROM hookledger.bodies WHERE id = e.body_id OFFSET 0) b
         WHERE e.id > $1 AND e.id <= $2
           AND (SELECT bool_or(position(form IN hookledger.part_of(b.body, e.part)) > 0)
                FROM unnest($3::bytea[]) form)",
        span.after,
        span.last,
        &forms
    )
    .fetch(conn);

    while let Some(body) = bodies.try_next().await? {
        take(body);
    }
    Ok(())
}

/// The same for the bodies that conflict with the span's events.
pub async fn each_conflict_with(
    conn: &mut Session,
    span: Span,
    text: &str,
    mut take: impl FnMut(StoredBody),
) -> Result<()> {
    let forms = as_json_strings(text);
    let mut bodies = select_bodies!(
        "SELECT inbox_id, id AS row_id, body AS payload
         FROM hookledger.conflicts
         WHERE inbox_id > $1 AND inbox_id <= $2
           AND (SELECT bool_or(position(form IN body) > 0) FROM unnest($3::bytea[]) form)",
        span.after,
        span.last,
        &forms
    )
    .fetch(conn);

    while let Some(body) = bodies.try_next().await? {
        take(body);
    }
    Ok(())
}

/// The same for the span's batches. Each comes whole, under the first of its events.
pub async fn each_batch_with(
    conn: &mut Session,
    span: Span,
    text: &str,
    mut take: impl FnMut(StoredBody),
) -> Result<()> {
    let forms = as_json_strings(text);
    let mut bodies = select_bodies!(
        "SELECT e.id AS inbox_id, e.body_id AS row_id, b.body AS payload
         FROM (SELECT min(id) AS id, body_id FROM hookledger.events
               WHERE id > $1 AND id <= $2 AND part IS NOT NULL
               GROUP BY body_id) e,
         LATERAL (SELECT body FROM hookledger.bodies WHERE id = e.body_id OFFSET 0) b
         WHERE (SELECT bool_or(position(form IN b.body) > 0) FROM unnest($3::bytea[]) form)",
        span.after,
        span.last,
        &forms
    )
    .fetch(conn);

    while let Some(body) = bodies.try_next().await? {
        take(body);
    }
    Ok(())
}

/// Gives `take` each of the provider's batches in the span, whole, under the first of its events.
pub async fn each_batch(
    conn: &mut Session,
    span: Span,
    provider: &str,
    mut take: impl FnMut(StoredBody),
) -> Result<()> {
    let mut bodies = select_bodies!(
        "SELECT e.id AS inbox_id, e.body_id AS row_id, b.body AS payload
         FROM (SELECT min(id) AS id, body_id FROM hookledger.events
               WHERE id > $1 AND id <= $2 AND part IS NOT NULL AND provider = $3
               GROUP BY body_id) e,
         LATERAL (SELECT body FROM hookledger.bodies WHERE id = e.body_id OFFSET 0) b
         WHERE b.body IS NOT NULL",
        span.after,
        span.last,
        provider
    )
    .fetch(conn);

    while let Some(body) = bodies.try_next().await? {
        take(body);
    }
    Ok(())
}

/// Gives `take` each body that conflicts with one of the provider's events in the span.
pub async fn each_conflict(
    conn: &mut Session,
    span: Span,
    provider: &str,
    mut take: impl FnMut(StoredBody),
) -> Result<()> {
    let mut bodies = select_bodies!(
        "SELECT inbox_id, id AS row_id, body AS payload
         FROM hookledger.conflicts c
         WHERE inbox_id > $1 AND inbox_id <= $2 AND body IS NOT NULL
           AND (SELECT provider FROM hookledger.events WHERE id = c.inbox_id) = $3",
        span.after,
        span.last,
        provider
    )
    .fetch(conn);

    while let Some(body) = bodies.try_next().await? {
        take(body);
    }
    Ok(())
}

/// Gives `take` each of the provider's events in the span that has a body, and has given no facts.
pub async fn each_body_without_facts(
    conn: &mut Session,
    span: Span,
    provider: &str,
    mut take: impl FnMut(StoredBody),
) -> Result<()> {
    let mut bodies = select_bodies!(
        "SELECT e.id AS inbox_id, e.body_id AS row_id, hookledger.part_of(b.body, e.part) AS payload
         FROM (SELECT * FROM hookledger.events e
               WHERE id > $1 AND id <= $2 AND provider = $3
                 AND (SELECT evidence IS NOT NULL FROM hookledger.outcomes WHERE inbox_id = e.id)
                     IS NOT TRUE
               OFFSET 0) e,
         LATERAL (SELECT body FROM hookledger.bodies WHERE id = e.body_id OFFSET 0) b
         WHERE b.body IS NOT NULL",
        span.after,
        span.last,
        provider
    )
    .fetch(conn);

    while let Some(body) = bodies.try_next().await? {
        take(body);
    }
    Ok(())
}

/// Gives `take` each of these events that has a body.
pub async fn each_body_of(
    conn: &mut Session,
    ids: &[InboxId],
    mut take: impl FnMut(StoredBody),
) -> Result<()> {
    let mut bodies = select_bodies!(
        "SELECT e.id AS inbox_id, e.body_id AS row_id, hookledger.part_of(b.body, e.part) AS payload
         FROM hookledger.events e,
         LATERAL (SELECT body FROM hookledger.bodies WHERE id = e.body_id OFFSET 0) b
         WHERE e.id = ANY ($1) AND b.body IS NOT NULL",
        ids
    )
    .fetch(conn);

    while let Some(body) = bodies.try_next().await? {
        take(body);
    }
    Ok(())
}
