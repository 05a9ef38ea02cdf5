//! Writing to the inbox.

use std::collections::HashSet;

use sha2::{Digest, Sha256};
use sqlx::Row;
use sqlx::postgres::types::PgRange;

use super::{BindKeys, Conn, Result, account, column, from_json, json};
use crate::domain::account::Account;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::{InboxId, Timestamp};
use crate::providers::Envelope;
use crate::providers::arrival::Arrival;

/// One event of one of the arrivals that are stored together.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// The arrival's place in its group.
    pub place: usize,
    pub arrival: &'a Arrival,
    pub account: &'a Account,
    pub envelope: &'a Envelope,
}

impl<'a> Entry<'a> {
    pub fn payload(self) -> &'a [u8] {
        self.envelope.payload(self.arrival.body())
    }
}

pub(super) fn part(envelope: &Envelope) -> Option<PgRange<i32>> {
    envelope
        .part
        .as_ref()
        .map(|part| (part.start as i32..part.end as i32).into())
}

/// The places of the arrivals whose signatures are good for one body only, and have come with another.
pub async fn reused_signatures(conn: &mut Conn, arrivals: &[&Arrival]) -> Result<HashSet<usize>> {
    let mut uses = Vec::new();
    for (place, arrival) in arrivals.iter().enumerate() {
        if let Some(((id, expires_at), (account, _))) =
            arrival.single_use.as_ref().zip(arrival.events().first())
        {
            uses.push((
                place as i32,
                id,
                &account.provider,
                Sha256::digest(arrival.body()).to_vec(),
                *expires_at,
            ));
        }
    }
    if uses.is_empty() {
        return Ok(HashSet::new());
    }

    // Sorted, so that two groups never wait on each other. Within a group, too, the first body stands.
    let reused = sqlx::query_scalar(
        "WITH used AS (
             SELECT * FROM unnest($1::int[], $2::text[], $3::text[], $4::bytea[], $5::timestamptz[])
                 AS u (place, id, provider, sha256, expires_at)
         ), standing AS (
             INSERT INTO hookledger.used_signatures AS known
             SELECT DISTINCT ON (id, provider) id, provider, sha256, expires_at FROM used ORDER BY id, provider, place
             ON CONFLICT (id, provider) DO UPDATE SET expires_at = greatest(known.expires_at, excluded.expires_at)
             RETURNING id, provider, sha256
         )
         SELECT place FROM used JOIN standing USING (id, provider) WHERE used.sha256 <> standing.sha256",
    )
    .bind(column(&uses, |(place, ..)| *place))
    .bind(column(&uses, |(_, id, ..)| id.as_str()))
    .bind(column(&uses, |(_, _, provider, ..)| provider.as_str()))
    .bind(column(&uses, |(.., sha256, _)| sha256.as_slice()))
    .bind(column(&uses, |(.., expires_at)| *expires_at));
    let places: Vec<i32> = reused.fetch_all(conn).await?;
    Ok(places.into_iter().map(|place| place as usize).collect())
}

/// What an insert found under an entry's key.
#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    Nothing,
    SameContent,
    /// Other content, or a row that is too new for the statement to see.
    Something,
}

/// Stores and queues the events whose keys are new, in one statement. The entries are sorted and distinct,
/// so that two groups never wait on each other's keys.
///
/// Its commit is always durable. Postgres waits for a standby only after a write, and a duplicate's first
/// copy may not have reached one, so a group without new events logs an empty message.
pub async fn insert(
    conn: &mut Conn,
    arrivals: &[&Arrival],
    entries: &[Entry<'_>],
) -> Result<Vec<Found>> {
    let (new, same): (Vec<i32>, Vec<i32>) = sqlx::query(
        "WITH body_ids AS MATERIALIZED (
             SELECT ARRAY(SELECT nextval('hookledger.bodies_id_seq') FROM generate_series(1, cardinality($2::bytea[]))) AS ids
         ), incoming AS (
             SELECT nextval('hookledger.events_id_seq') AS id, (SELECT ids FROM body_ids)[place] AS body_id, i.*
             FROM (SELECT unnest($4::text[]) AS provider, unnest($5::text[]) AS account, unnest($6::text[]) AS mode,
                          unnest($7::text[]) AS event_id, unnest($8::int[]) AS place, unnest($9::text[]) AS endpoint,
                          unnest($10::text[]) AS source, unnest($11::text[]) AS key_id, unnest($12::text[]) AS event_type,
                          unnest($13::text[]) AS schema_version, unnest($14::timestamptz[]) AS occurred_at,
                          unnest($15::bytea[]) AS content_hash, unnest($16::bool[]) AS quiet, unnest($17::int[]) AS bytes,
                          unnest($18::int4range[]) AS part, unnest($19::text[]::jsonb[]) AS settings,
                          unnest($20::text[]) AS marked_mode, generate_series(0, cardinality($8) - 1) AS n) i
         ), stored AS (
             INSERT INTO hookledger.events (id, body_id, provider, account, mode, event_id, endpoint, source, key_id,
                                            event_type, schema_version, occurred_at, content_hash, quiet, part,
                                            settings, marked_mode)
             SELECT id, body_id, provider, account, mode, event_id, endpoint, source, key_id,
                    event_type, schema_version, occurred_at, content_hash, quiet, part, settings, marked_mode
             FROM incoming
             ON CONFLICT (event_id, provider, account, mode) DO NOTHING
             RETURNING id, body_id
         ), fresh AS MATERIALIZED (
             SELECT array_agg(id) AS ids, array_agg(body_id) AS body_ids FROM stored
         ), kept AS (
             INSERT INTO hookledger.bodies (id, body, sha256, headers)
             SELECT id, body, sha256, headers::json
             FROM (SELECT unnest((SELECT ids FROM body_ids)) AS id, unnest($1::bytea[]) AS body, unnest($2) AS sha256,
                          unnest($3::text[]) AS headers) b
             WHERE id = ANY ((SELECT body_ids FROM fresh)::bigint[])
         ), queued AS (
             INSERT INTO hookledger.queue (inbox_id, bytes)
             SELECT id, bytes FROM incoming WHERE id = ANY ((SELECT ids FROM fresh)::bigint[])
         )
         SELECT ARRAY(SELECT n FROM incoming WHERE id = ANY (ids)) AS new,
                ARRAY(SELECT n FROM incoming i WHERE CASE WHEN id = ANY (ids) THEN false ELSE content_hash = (
                    SELECT content_hash FROM hookledger.events
                    WHERE (event_id, provider, account, mode) = (i.event_id, i.provider, i.account, i.mode)) END) AS same,
                CASE WHEN current_setting('synchronous_commit') = 'off' THEN set_config('synchronous_commit', 'on', true) END,
                CASE WHEN ids IS NULL THEN pg_logical_emit_message(true, 'hookledger', ''::text) END IS NULL
         FROM fresh",
    )
    .bind(column(arrivals, |arrival| arrival.body()))
    .bind(column(arrivals, |arrival| <[u8; 32]>::from(Sha256::digest(arrival.body()))))
    .bind(column(arrivals, |arrival| arrival.headers.as_deref()))
    .bind_accounts(entries, |entry| entry.account)
    .bind(column(entries, |entry| entry.envelope.event_id.as_str()))
    .bind(column(entries, |entry| entry.place as i32 + 1))
    .bind(column(entries, |entry| entry.arrival.endpoint.as_str()))
    .bind(column(entries, |entry| entry.arrival.source.into_str()))
    .bind(column(entries, |entry| entry.arrival.key_id.as_deref()))
    .bind(column(entries, |entry| entry.envelope.event_type.as_deref()))
    .bind(column(entries, |entry| entry.envelope.schema_version.as_deref()))
    .bind(column(entries, |entry| entry.envelope.occurred_at))
    .bind(column(entries, |entry| entry.envelope.content_hash))
    .bind(column(entries, |entry| entry.arrival.quiet))
    .bind(column(entries, |entry| entry.payload().len() as i32))
    .bind(column(entries, |entry| part(entry.envelope)))
    .bind(column(entries, |entry| json(&entry.arrival.settings)))
    .bind(column(entries, |entry| entry.arrival.marked_mode.map(<&str>::from)))
    .try_map(|row| Ok((row.try_get("new")?, row.try_get("same")?)))
    // This reads on until the server is ready again, and so past the commit. A stream would give the row before it.
    .fetch_one(conn)
    .await?;
    let mut found = vec![Found::Something; entries.len()];
    new.into_iter()
        .for_each(|index| found[index as usize] = Found::Nothing);
    same.into_iter()
        .for_each(|index| found[index as usize] = Found::SameContent);
    Ok(found)
}

/// The event that stands under a key.
pub struct Standing {
    pub inbox_id: InboxId,
    pub account: Account,
    pub same_content: bool,
    pub event_type: Option<String>,
    pub schema_version: Option<String>,
    pub received_at: Timestamp,
    /// Read only where the content differs.
    pub body: Option<Vec<u8>>,
    pub event_facts: Option<EventFacts>,
}

/// What stands under each entry's key, in order. This is a statement of its own, since the insert's
/// snapshot may not show the row that won.
pub async fn standing(conn: &mut Conn, entries: &[Entry<'_>]) -> Result<Vec<Standing>> {
    let rows = sqlx::query(
        "SELECT e.id, e.provider, e.account, e.mode, e.event_type, e.schema_version, e.received_at,
                e.content_hash = k.content_hash AS same_content,
                (SELECT hookledger.part_of(body, e.part) AS body FROM hookledger.bodies
                 WHERE id = e.body_id AND e.content_hash <> k.content_hash),
                (SELECT evidence FROM hookledger.outcomes WHERE inbox_id = e.id AND e.content_hash <> k.content_hash)
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bytea[])
              WITH ORDINALITY AS k (provider, account, mode, event_id, content_hash, n)
         LEFT JOIN LATERAL (
             SELECT * FROM hookledger.events e
             WHERE (e.event_id, e.provider, e.account, e.mode) = (k.event_id, k.provider, k.account, k.mode) OFFSET 0
         ) e ON true
         ORDER BY k.n",
    )
    .bind_accounts(entries, |entry| entry.account)
    .bind(column(entries, |entry| entry.envelope.event_id.as_str()))
    .bind(column(entries, |entry| entry.envelope.content_hash))
    .fetch_all(conn)
    .await?;
    let standing = |row| {
        Ok(Standing {
            account: account(row)?,
            inbox_id: row.try_get("id")?,
            same_content: row.try_get("same_content")?,
            event_type: row.try_get("event_type")?,
            schema_version: row.try_get("schema_version")?,
            received_at: row.try_get("received_at")?,
            body: row.try_get("body")?,
            event_facts: from_json(row, "evidence")?,
        })
    };
    rows.iter().map(standing).collect()
}

/// Keeps a conflicting body, once. With `same_money` it needs no operator. Returns whether it is open.
pub async fn keep_conflict(
    conn: &mut Conn,
    inbox_id: InboxId,
    entry: Entry<'_>,
    same_money: bool,
) -> Result<bool> {
    Ok(sqlx::query_scalar(
        "INSERT INTO hookledger.conflicts (inbox_id, content_hash, body, headers, endpoint, key_id, resolved_at, resolution)
         VALUES ($1, $2, $3, $4::json, $5, $6, CASE WHEN $7 THEN now() END, CASE WHEN $7 THEN 'same_money' END)
         ON CONFLICT (inbox_id, content_hash) DO UPDATE SET inbox_id = excluded.inbox_id RETURNING resolved_at IS NULL",
    )
    .bind(inbox_id)
    .bind(entry.envelope.content_hash)
    .bind(entry.arrival.body())
    .bind(&entry.arrival.headers)
    .bind(&entry.arrival.endpoint)
    .bind(&entry.arrival.key_id)
    .bind(same_money)
    .fetch_one(conn)
    .await?)
}
