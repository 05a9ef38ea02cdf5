//! The one statement that registers orders whose references nothing has used yet.

use std::collections::HashSet;

use super::saving::OrderColumns;
use crate::db::columns::{column, json_text};
use crate::db::locks::lock_number;
use crate::db::{Result, Session, schema};
use crate::domain::facts::Facts;
use crate::domain::order::{Order, OrderKey};
use crate::providers::arrival::{Arrival, ORDERS_ENDPOINT};

/// An order as it stands with no payment, and the evidence of its registration.
pub struct UnpaidOrder<'a> {
    pub key: &'a OrderKey,
    /// Its `registered_by` is not used, since the statement numbers the event.
    pub order: Order,
    pub arrival: Arrival,
    pub facts: Facts,
}

/// Stores each order with its event and that event's marker, and commits durably. It passes over an
/// order that is busy, has a row or has money. Returns the indexes of those that it has stored.
pub async fn register_if_unused(
    conn: &mut Session,
    unpaid: &[UnpaidOrder<'_>],
) -> Result<HashSet<usize>> {
    let orders = OrderColumns::of(&column(unpaid, |each| (each.key, &each.order)));
    let envelopes = column(unpaid, |each| &each.arrival.events()[0].envelope);
    let lock_numbers = column(unpaid, |each| lock_number(each.key));
    let event_ids = column(&envelopes, |envelope| envelope.event_id.as_str());
    // A registration's content is its whole body, so this is the hash of both.
    let hashes = column(&envelopes, |envelope| envelope.content_hash);
    let bodies = column(unpaid, |each| each.arrival.body());
    let facts = column(unpaid, |each| json_text(&each.facts));

    let row = sqlx::query!(
        r#"WITH new AS MATERIALIZED (
               SELECT nextval('hookledger.events_id_seq') AS inbox_id,
                      nextval('hookledger.bodies_id_seq') AS body_id,
                      n.*
               FROM unnest($1::text[], $2::text[], $4::text[], $5::text[], $6::text[], $7::bytea[],
                           $8::bytea[], $9::text[]::json[], $10::text[], $11::text[],
                           $12::bigint[], $13::text[]::json[], $14::bigint[], $15::text[]::json[])
                   WITH ORDINALITY
                   AS n (reference, mode, provider, account, event_id, hash,
                         body, facts, status, currency,
                         amount, accounts, revision, memory, number)
               WHERE number = ANY ((SELECT hookledger.lock_unused_references($1, $2, $3, $16))
                                       ::bigint[])
           ), bodies AS (
               INSERT INTO hookledger.bodies (id, body, sha256) SELECT body_id, body, hash FROM new
           ), events AS (
               INSERT INTO hookledger.events
                   (id, body_id, provider, account, mode, event_id, content_hash,
                    endpoint, source, event_type, quiet, settings)
               SELECT inbox_id, body_id, provider, account, mode, event_id, hash,
                      $17, 'registration', 'registration', false, '{}'
               FROM new
           ), markers AS (
               INSERT INTO hookledger.outcomes
                   (inbox_id, payment_id, evidence, status, outcome, attempts, forwarded)
               SELECT inbox_id, reference, facts, 'succeeded', 'registered', 1, false FROM new
           ), orders AS (
               INSERT INTO hookledger.order_records
                   (reference, mode, registered_by, status, currency, amount, accounts,
                    revision, memory, captured, refunded, disputed)
               SELECT reference, mode, inbox_id, status, currency, amount, accounts,
                      revision, memory, 0, 0, 0
               FROM new
           )
           SELECT ARRAY(SELECT number - 1 FROM new) AS "indexes!",
                  CASE WHEN current_setting('synchronous_commit') = 'off'
                       THEN set_config('synchronous_commit', 'on', true) END AS _commit_setting"#,
        orders.key.payment_id as _,
        orders.key.mode as _,
        &lock_numbers,
        orders.key.provider as _,
        orders.key.account as _,
        event_ids as _,
        hashes as _,
        bodies as _,
        &facts,
        orders.status as _,
        orders.currency as _,
        &orders.amount,
        &orders.accounts,
        &orders.revision,
        &orders.memory,
        *schema::NEWEST_KNOWN,
        ORDERS_ENDPOINT,
    )
    // This reads on until the server is ready again, and so past the commit.
    .fetch_one(conn)
    .await?;
    Ok(row
        .indexes
        .into_iter()
        .map(|index| index as usize)
        .collect())
}
