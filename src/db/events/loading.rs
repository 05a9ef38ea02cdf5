//! Whole events, as a worker or an audit reads them.
//!
//! Each selection is a statement of its own, put together at compile time, so that it has its own
//! plan.

use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};

use crate::db::accounts::{self, AccountDates};
use crate::db::rows::account_of;
use crate::db::{Result, Session};
use crate::domain::account::{Account, Mode};
use crate::domain::effect::Effect;
use crate::domain::facts::Facts;
use crate::domain::failure::Reason;
use crate::domain::ledger::Movement;
use crate::domain::outcome::{EventStatus, Outcome, Source};
use crate::domain::{InboxId, Timestamp};
use crate::providers::settings::EventSettings;
use crate::providers::{self, Headers, ObjectHash};

/// A stored event, with its body and its marker.
pub struct Event {
    /// The account in which it is booked.
    pub account: Account,
    pub event_id: String,
    pub event_type: Option<String>,
    /// The provider's object that it is about, if it names one.
    pub object: Option<ObjectHash>,
    pub endpoint: String,
    pub source: Source,
    pub quiet: bool,
    /// `None` if the first release took it.
    pub settings: Option<EventSettings>,
    /// The mode that an unsigned part of its request names.
    pub marked_mode: Option<Mode>,
    pub account_dates: AccountDates,
    pub occurred_at: Option<Timestamp>,
    pub received_at: Timestamp,
    /// Only this event's part, if it came in a batch. `None` once it is erased.
    pub body: Option<Vec<u8>>,
    /// The body is as it was received, or was erased on purpose.
    pub intact: bool,
    pub queued: bool,
    /// Without one, the event is pending.
    pub has_marker: bool,
    /// The marker as it stands.
    pub outcome: Outcome,
}

/// Which events to [`stream`].
pub enum Selection<'a> {
    These(&'a [InboxId]),
    /// The events of the entities with these IDs, in any account.
    OfEntities(&'a [String]),
    WithoutEntity {
        after: InboxId,
        last: InboxId,
    },
}

/// The statement that reads [`EventRow`]s. `columns` gives its account's dates, `intact` and
/// `queued`, and `joins` what those need.
macro_rules! select_events {
    (columns: $columns:literal, joins: $joins:literal, condition: $condition:literal, $($argument:expr),+) => {
        sqlx::query_as!(
            EventRow,
            r#"SELECT e.id, e.provider, coalesce(o.booked_in, e.account) AS "account!",
                      e.mode AS "mode: Mode", e.event_id, e.event_type, e.endpoint,
                      e.source AS "source: Source", e.quiet, e.occurred_at, e.received_at,
                      hookledger.part_of(b.body, e.part) AS body, e.object_hash,
                      e.settings AS "settings: EventSettings", e.marked_mode AS "marked_mode: Mode",
                      CASE WHEN e.settings IS NULL AND e.part IS NOT NULL AND o.evidence IS NULL
                                AND octet_length(b.body) <= 65536
                           THEN b.body END AS unread_batch,
                      o.status AS "status?: EventStatus", o.outcome AS "effect: Effect",
                      o.reason AS "reason: Reason", o.last_error, o.attempts AS "attempts?",
                      o.payment_id, o.booked_in, o.evidence AS "event_facts: Facts",
                      o.early AS "early: Movement", o.forwarded AS "forwarded?", o.due_at,
            "# + $columns + "
               FROM hookledger.events e
               LEFT JOIN LATERAL
                   (SELECT * FROM hookledger.outcomes
                    WHERE inbox_id = e.id
                      -- This spares a new event the search.
                      AND e.id <= (SELECT max(inbox_id) FROM hookledger.outcomes)
                    OFFSET 0) o ON true
               LEFT JOIN LATERAL
                   (SELECT * FROM hookledger.bodies WHERE id = e.body_id OFFSET 0) b ON true
            " + $joins + "
               WHERE " + $condition,
            $($argument),+
        )
    };
}

/// Like `select_events!`, and finds out whether each body is intact and each event is queued.
macro_rules! select_checked_events {
    ($condition:literal, $($argument:expr),+) => {
        select_events!(
            columns: r#"
                a.served_since AS "served_since?", a.billing_since,
                b.id IS NOT NULL AND coalesce(sha256(b.body) = b.sha256, true) AS "intact!",
                (SELECT count(*) > 0 FROM hookledger.queue WHERE inbox_id = e.id) AS "queued!""#,
            joins: "
                LEFT JOIN LATERAL
                    (SELECT * FROM hookledger.accounts
                     WHERE (provider, account, mode)
                         = (e.provider, split_part(e.account, '/', 1), e.mode)
                     OFFSET 0) a ON true",
            condition: $condition,
            $($argument),+
        )
    };
}

/// Loads events whose queue rows are locked. They are in order of receipt.
pub async fn load(conn: &mut Session, ids: &[InboxId]) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    load_each(conn, ids, |event| events.push(event)).await?;
    events.sort_by_key(|event| event.outcome.inbox_id);
    Ok(events)
}

/// Like [`load`], in any order. `take` gets each event while Postgres is still reading the next.
pub async fn load_each(
    conn: &mut Session,
    ids: &[InboxId],
    mut take: impl FnMut(Event),
) -> Result<()> {
    // Once, since a join would search the index for each event.
    let dates = accounts::dates_of_all(conn).await?;

    let mut rows = select_events!(
        columns: r#"NULL::timestamptz AS served_since, NULL::timestamptz AS billing_since,
                    true AS "intact!", true AS "queued!""#,
        joins: "",
        condition: "e.id = ANY ($1)",
        ids
    )
    .fetch(conn);

    while let Some(row) = rows.try_next().await? {
        let mut event = row.into_event();
        let of_account = dates.get(&event.account.without_sub_account());
        event.account_dates = of_account.copied().unwrap_or_default();
        take(event);
    }
    Ok(())
}

/// Reads events one at a time, and checks each body against its hash.
pub fn stream<'a>(
    conn: &'a mut Session,
    selection: Selection,
) -> impl Stream<Item = Result<Event>> + use<'a> {
    let rows = match selection {
        Selection::These(ids) => rows_by_id(conn, ids),
        Selection::OfEntities(entity_ids) => rows_of_entities(conn, entity_ids),
        Selection::WithoutEntity { after, last } => rows_without_entity(conn, after, last),
    };
    rows.map(|row| Ok(row?.into_event()))
}

type EventRows<'a> = BoxStream<'a, sqlx::Result<EventRow>>;

fn rows_by_id<'a>(conn: &'a mut Session, ids: &[InboxId]) -> EventRows<'a> {
    select_checked_events!("e.id = ANY ($1)", ids).fetch(conn)
}

fn rows_of_entities<'a>(conn: &'a mut Session, entity_ids: &[String]) -> EventRows<'a> {
    select_checked_events!(
        "e.id = ANY (ARRAY(
             SELECT inbox_id FROM hookledger.outcomes WHERE payment_id = ANY ($1)))",
        entity_ids
    )
    .fetch(conn)
}

fn rows_without_entity(conn: &mut Session, after: InboxId, last: InboxId) -> EventRows<'_> {
    select_checked_events!(
        "e.id > $1 AND e.id <= $2 AND o.payment_id IS NULL",
        after,
        last
    )
    .fetch(conn)
}

struct EventRow {
    id: InboxId,
    provider: String,
    account: String,
    mode: Mode,
    event_id: String,
    event_type: Option<String>,
    object_hash: Option<ObjectHash>,
    endpoint: String,
    source: Source,
    quiet: bool,
    occurred_at: Option<Timestamp>,
    received_at: Timestamp,
    body: Option<Vec<u8>>,
    settings: Option<EventSettings>,
    marked_mode: Option<Mode>,
    /// The whole batch of an event that the first release took, and that is not booked yet. That
    /// release noted no `marked_mode`, so it is read from here. Each event would load its whole
    /// batch, so this is done only up to 64 KiB. Adyen sends one item at a time.
    unread_batch: Option<Vec<u8>>,
    served_since: Option<Timestamp>,
    billing_since: Option<Timestamp>,
    intact: bool,
    queued: bool,

    // The marker. All of these are null until a worker has written one.
    status: Option<EventStatus>,
    effect: Option<Effect>,
    reason: Option<Reason>,
    last_error: Option<String>,
    attempts: Option<i32>,
    payment_id: Option<String>,
    booked_in: Option<String>,
    event_facts: Option<Facts>,
    early: Option<Movement>,
    forwarded: Option<bool>,
    due_at: Option<Timestamp>,
}

impl EventRow {
    fn marked_mode(&self) -> Option<Mode> {
        let Some(batch) = &self.unread_batch else {
            return self.marked_mode;
        };
        let provider = providers::named(&self.provider)?;
        provider.verifier().marked_mode(&Headers::new(), batch)
    }

    fn into_event(self) -> Event {
        let marked_mode = self.marked_mode();
        let outcome = match self.status {
            None => Outcome::pending(self.id),
            Some(status) => Outcome {
                inbox_id: self.id,
                status,
                effect: self.effect,
                reason: self.reason,
                last_error: self.last_error,
                attempts: self.attempts.unwrap_or_default(),
                entity_id: self.payment_id,
                booked_in: self.booked_in,
                event_facts: self.event_facts,
                early: self.early,
                forwarded: self.forwarded.unwrap_or_default(),
                due_at: self.due_at,
            },
        };

        Event {
            account: account_of!(self),
            event_id: self.event_id,
            event_type: self.event_type,
            object: self.object_hash,
            endpoint: self.endpoint,
            source: self.source,
            quiet: self.quiet,
            settings: self.settings,
            marked_mode,
            account_dates: AccountDates {
                served_since: self.served_since,
                billing_since: self.billing_since,
            },
            occurred_at: self.occurred_at,
            received_at: self.received_at,
            body: self.body,
            intact: self.intact,
            queued: self.queued,
            has_marker: self.status.is_some(),
            outcome,
        }
    }
}
