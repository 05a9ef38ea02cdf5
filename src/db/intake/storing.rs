//! The one statement that stores a group of events: keys, bodies and queue rows.

use sha2::{Digest, Sha256};
use sqlx::postgres::types::PgRange;

use super::{IncomingEvent, part_range};
use crate::db::columns::{AccountColumns, column, json_text};
use crate::db::{Error, Result, Session, Tx};
use crate::domain::{InboxId, Timestamp};
use crate::providers::ObjectHash;
use crate::providers::arrival::Arrival;

/// What has become of an event that was to be inserted.
#[derive(Clone, Copy, PartialEq)]
pub enum InsertResult {
    /// The event is new, and has been stored.
    Stored,
    /// Its key is known, with the same content.
    Duplicate,
    /// Its key has other content, or a row that is too new for the statement to see.
    Undecided,
}

/// One row for each arrival.
struct BodyColumns<'a> {
    body: Vec<&'a [u8]>,
    sha256: Vec<[u8; 32]>,
    headers: Vec<Option<&'a str>>,
}

impl<'a> BodyColumns<'a> {
    fn of(arrivals: &[&'a Arrival]) -> Self {
        Self {
            body: column(arrivals, |arrival| arrival.body()),
            sha256: column(arrivals, |arrival| Sha256::digest(arrival.body()).into()),
            headers: column(arrivals, |arrival| arrival.headers.as_deref()),
        }
    }
}

/// One row for each event.
struct EventColumns<'a> {
    key: AccountColumns<'a>,
    event_id: Vec<&'a str>,
    /// Which of the bodies it came in, counted from 1 as in a Postgres array.
    body_number: Vec<i32>,
    endpoint: Vec<&'a str>,
    source: Vec<&'static str>,
    key_id: Vec<Option<&'a str>>,
    event_type: Vec<Option<&'a str>>,
    schema_version: Vec<Option<&'a str>>,
    occurred_at: Vec<Option<Timestamp>>,
    content_hash: Vec<[u8; 32]>,
    quiet: Vec<bool>,
    bytes: Vec<i32>,
    part: Vec<Option<PgRange<i32>>>,
    settings: Vec<String>,
    marked_mode: Vec<Option<&'static str>>,
    object_hash: Vec<Option<ObjectHash>>,
    /// Its place in the order of receipt, counted from 1.
    receipt_number: Vec<i32>,
}

impl<'a> EventColumns<'a> {
    fn of(incoming_events: &[IncomingEvent<'a>]) -> Self {
        Self {
            key: AccountColumns::of(incoming_events.iter().map(|incoming| incoming.account)),
            event_id: column(incoming_events, |incoming| {
                incoming.envelope.event_id.as_str()
            }),
            body_number: column(incoming_events, |incoming| {
                incoming.arrival_index as i32 + 1
            }),
            endpoint: column(incoming_events, |incoming| {
                incoming.arrival.endpoint.as_str()
            }),
            source: column(incoming_events, |incoming| {
                incoming.arrival.source.into_str()
            }),
            key_id: column(incoming_events, |incoming| {
                incoming.arrival.key_id.as_deref()
            }),
            event_type: column(incoming_events, |incoming| {
                incoming.envelope.event_type.as_deref()
            }),
            schema_version: column(incoming_events, |incoming| {
                incoming.envelope.schema_version.as_deref()
            }),
            occurred_at: column(incoming_events, |incoming| incoming.envelope.occurred_at),
            content_hash: column(incoming_events, |incoming| incoming.envelope.content_hash),
            quiet: column(incoming_events, |incoming| incoming.arrival.quiet),
            bytes: column(incoming_events, |incoming| incoming.payload().len() as i32),
            part: column(incoming_events, |incoming| part_range(incoming.envelope)),
            settings: column(incoming_events, |incoming| {
                json_text(&incoming.arrival.settings)
            }),
            marked_mode: column(incoming_events, |incoming| {
                incoming.arrival.marked_mode.map(<&str>::from)
            }),
            object_hash: column(incoming_events, |incoming| {
                incoming.envelope.object_hash(incoming.account)
            }),
            receipt_number: receipt_numbers(incoming_events),
        }
    }
}

/// Events are inserted in the order of their keys, but numbered in the order of their receipt.
fn receipt_numbers(incoming_events: &[IncomingEvent]) -> Vec<i32> {
    let mut indexes = Vec::from_iter(0..incoming_events.len());
    indexes.sort_by_key(|&index| incoming_events[index].place_in_group());

    let mut numbers = vec![0; incoming_events.len()];
    for (number, index) in (1..).zip(indexes) {
        numbers[index] = number;
    }
    numbers
}

/// Stores and queues the events whose keys are new, in one statement. The events are sorted and
/// distinct, so that two groups never wait on each other's keys.
pub async fn insert(
    conn: &mut Session,
    arrivals: &[&Arrival],
    incoming_events: &[IncomingEvent<'_>],
) -> Result<Vec<InsertResult>> {
    let queues = true;
    let inserted = insert_rows(conn, arrivals, incoming_events, queues).await?;

    let mut results = vec![InsertResult::Undecided; incoming_events.len()];
    for index in inserted.new {
        results[index as usize] = InsertResult::Stored;
    }
    for index in inserted.same_content {
        results[index as usize] = InsertResult::Duplicate;
    }
    Ok(results)
}

/// Stores events that are sure to be new, for a transaction that applies them itself. Returns their
/// numbers, in order.
pub async fn insert_unqueued(
    tx: &mut Tx,
    arrivals: &[&Arrival],
    incoming_events: &[IncomingEvent<'_>],
) -> Result<Vec<InboxId>> {
    let queues = false;
    let mut inbox_ids = insert_rows(tx, arrivals, incoming_events, queues)
        .await?
        .inbox_ids;
    if inbox_ids.len() != incoming_events.len() {
        return Err(Error::Failed("a new event's ID is in use".into()));
    }

    // The events were given their numbers one after another.
    inbox_ids.sort_unstable();
    Ok(inbox_ids)
}

struct InsertedRows {
    /// The indexes of the events that are new.
    new: Vec<i32>,
    /// The indexes of the others whose key is known with the same content.
    same_content: Vec<i32>,
    /// The numbers of the new events.
    inbox_ids: Vec<InboxId>,
}

/// Its commit is always durable. Postgres waits for a standby only after a write, and a duplicate's
/// first copy may not have reached the standby yet. So a group without new events writes an empty
/// message to the log, which makes its commit wait too.
async fn insert_rows(
    conn: &mut Session,
    arrivals: &[&Arrival],
    incoming_events: &[IncomingEvent<'_>],
    queues: bool,
) -> Result<InsertedRows> {
    let bodies = BodyColumns::of(arrivals);
    let events = EventColumns::of(incoming_events);
    let row = sqlx::query!(
        r#"WITH body_ids AS MATERIALIZED (
               SELECT ARRAY(SELECT nextval('hookledger.bodies_id_seq')
                            FROM generate_series(1, cardinality($2::bytea[]))) AS ids
           ), event_ids AS MATERIALIZED (
               SELECT ARRAY(SELECT nextval('hookledger.events_id_seq')
                            FROM generate_series(1, cardinality($8::int[]))) AS ids
           ), incoming AS (
               SELECT (SELECT ids FROM event_ids)[receipt_number] AS id,
                      (SELECT ids FROM body_ids)[body_number] AS body_id,
                      i.*
               FROM (SELECT unnest($4::text[]) AS provider,
                            unnest($5::text[]) AS account,
                            unnest($6::text[]) AS mode,
                            unnest($7::text[]) AS event_id,
                            unnest($8::int[]) AS body_number,
                            unnest($9::text[]) AS endpoint,
                            unnest($10::text[]) AS source,
                            unnest($11::text[]) AS key_id,
                            unnest($12::text[]) AS event_type,
                            unnest($13::text[]) AS schema_version,
                            unnest($14::timestamptz[]) AS occurred_at,
                            unnest($15::bytea[]) AS content_hash,
                            unnest($16::bool[]) AS quiet,
                            unnest($17::int[]) AS bytes,
                            unnest($18::int4range[]) AS part,
                            unnest($19::text[]::jsonb[]) AS settings,
                            unnest($20::text[]) AS marked_mode,
                            unnest($22::bigint[]) AS object_hash,
                            unnest($23::int[]) AS receipt_number,
                            generate_series(0, cardinality($8) - 1) AS entry_index) i
           ), stored AS (
               INSERT INTO hookledger.events
                   (id, body_id, provider, account, mode, event_id, endpoint, source, key_id,
                    event_type, schema_version, occurred_at, content_hash, quiet, part,
                    settings, marked_mode, object_hash)
               SELECT id, body_id, provider, account, mode, event_id, endpoint, source, key_id,
                      event_type, schema_version, occurred_at, content_hash, quiet, part,
                      settings, marked_mode, object_hash
               FROM incoming
               ON CONFLICT (event_id, provider, account, mode) DO NOTHING
               RETURNING id, body_id
           ), fresh AS MATERIALIZED (
               SELECT array_agg(id) AS ids, array_agg(body_id) AS body_ids FROM stored
           ), kept AS (
               INSERT INTO hookledger.bodies (id, body, sha256, headers)
               SELECT id, body, sha256, headers::json
               FROM (SELECT unnest((SELECT ids FROM body_ids)) AS id,
                            unnest($1::bytea[]) AS body,
                            unnest($2) AS sha256,
                            unnest($3::text[]) AS headers) b
               WHERE id = ANY ((SELECT body_ids FROM fresh)::bigint[])
           ), queued AS (
               INSERT INTO hookledger.queue (inbox_id, bytes)
               SELECT id, bytes
               FROM incoming
               WHERE $21 AND id = ANY ((SELECT ids FROM fresh)::bigint[])
           )
           SELECT ARRAY(SELECT entry_index FROM incoming WHERE id = ANY (ids)) AS "new!",
                  coalesce(ids, '{}') AS "inbox_ids!",
                  -- The CASE spares new events the search.
                  ARRAY(SELECT entry_index FROM incoming i
                        WHERE CASE WHEN id = ANY (ids) THEN false
                                   ELSE content_hash = (
                                       SELECT content_hash FROM hookledger.events
                                       WHERE (event_id, provider, account, mode)
                                           = (i.event_id, i.provider, i.account, i.mode))
                              END) AS "same_content!",
                  -- These two are here for their effects, which make the commit durable.
                  CASE WHEN current_setting('synchronous_commit') = 'off'
                       THEN set_config('synchronous_commit', 'on', true) END AS _commit_setting,
                  CASE WHEN ids IS NULL
                       THEN pg_logical_emit_message(true, 'hookledger', ''::text) END
                      IS NULL AS _needs_no_message
           FROM fresh"#,
        bodies.body as _,
        bodies.sha256 as _,
        bodies.headers as _,
        events.key.provider as _,
        events.key.account as _,
        events.key.mode as _,
        events.event_id as _,
        &events.body_number,
        events.endpoint as _,
        events.source as _,
        events.key_id as _,
        events.event_type as _,
        events.schema_version as _,
        events.occurred_at as _,
        events.content_hash as _,
        &events.quiet,
        &events.bytes,
        events.part as _,
        &events.settings,
        events.marked_mode as _,
        queues,
        events.object_hash as _,
        &events.receipt_number,
    )
    // This reads on until the server is ready again, and so past the commit. A stream would give
    // the row before it.
    .fetch_one(conn)
    .await?;

    Ok(InsertedRows {
        new: row.new,
        same_content: row.same_content,
        inbox_ids: row.inbox_ids,
    })
}
