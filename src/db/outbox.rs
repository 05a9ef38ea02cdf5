//! Writing messages, and taking back what they should not say.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::columns::{AccountColumns, EntityKeyColumns, column, json_text};
use super::rows::entity_key_of;
use super::{Result, Tx};
use crate::domain::account::{EntityKey, Mode, PaymentKey};
use crate::domain::announce::Cause;
use crate::domain::message::Message;
use crate::domain::payment::state::PaymentState;
use crate::domain::payment::withdrawal::News;
use crate::domain::{InboxId, Timestamp};

struct MessageColumns<'a> {
    key: AccountColumns<'a>,
    message_id: Vec<&'a str>,
    message_type: Vec<&'a str>,
    entity_id: Vec<Option<&'a str>>,
    inbox_id: Vec<InboxId>,
    happened_at: Vec<Timestamp>,
    data: Vec<Option<&'a str>>,
}

impl<'a> MessageColumns<'a> {
    fn of(messages: &'a [Message]) -> Self {
        Self {
            key: AccountColumns::of(messages.iter().map(|message| &message.account)),
            message_id: column(messages, |message| message.id.as_str()),
            message_type: column(messages, |message| message.kind.as_str()),
            entity_id: column(messages, |message| message.entity_id.as_deref()),
            inbox_id: column(messages, |message| message.inbox_id),
            happened_at: column(messages, |message| message.timestamp),
            data: column(messages, |message| message.data.as_deref()),
        }
    }
}

/// Writes the messages, and leaves them in batches for the [feed](super::feed) to publish.
pub async fn append(tx: &mut Tx, messages: &[Message]) -> Result<()> {
    if messages.is_empty() {
        return Ok(());
    }

    let columns = MessageColumns::of(messages);
    sqlx::query!(
        "WITH written AS (
             INSERT INTO hookledger.messages
                 (provider, account, mode,
                  message_id, type, payment_id,
                  inbox_id, happened_at, data)
             SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]),
                    unnest($4::text[]::uuid[]), unnest($5::text[]), unnest($6::text[]),
                    unnest($7::bigint[]), unnest($8::timestamptz[]), unnest($9::text[]::json[])
             RETURNING id
         )
         INSERT INTO hookledger.unpublished (first_id, message_ids)
         SELECT min(id), array_agg(id ORDER BY id)
         FROM written
         -- 240 IDs stay under the 2 kB at which Postgres takes the time to compress a list.
         GROUP BY (id - (SELECT min(id) FROM written)) / 240",
        columns.key.provider as _,
        columns.key.account as _,
        columns.key.mode as _,
        columns.message_id as _,
        columns.message_type as _,
        columns.entity_id as _,
        &columns.inbox_id,
        &columns.happened_at,
        columns.data as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// A message about a payment that is not withdrawn.
pub struct PaymentMessage {
    pub id: i64,
    pub payment: PaymentKey,
    pub inbox_id: InboxId,
    pub cause: Cause,
    pub news: News,
}

/// The messages about the payments with these IDs that are not withdrawn, oldest first.
pub async fn not_withdrawn(tx: &mut Tx, payment_ids: &[&str]) -> Result<Vec<PaymentMessage>> {
    let messages = sqlx::query!(
        r#"SELECT id, payment_id AS "payment_id!", provider, account, mode AS "mode: Mode",
                  type AS message_type, inbox_id,
                  data ->> 'cause' AS "cause: Cause",
                  coalesce(corrected_data, data) AS "state: PaymentState"
           FROM hookledger.messages
           WHERE payment_id = ANY ($1) AND NOT withdrawn AND starts_with(type, 'payment.')
           ORDER BY id"#,
        payment_ids as _,
    )
    .map(|row| PaymentMessage {
        id: row.id,
        payment: entity_key_of!(row),
        inbox_id: row.inbox_id,
        cause: row.cause.unwrap_or(Cause::Webhook),
        news: News {
            message_type: row.message_type,
            state: row.state.unwrap_or_default(),
        },
    })
    .fetch_all(&mut **tx)
    .await?;
    Ok(messages)
}

pub struct MessageHeader {
    pub id: i64,
    pub kind: String,
    pub inbox_id: InboxId,
}

/// Each of these entities' messages that are not withdrawn, oldest first.
pub async fn headers(
    tx: &mut Tx,
    entities: &[&EntityKey],
) -> Result<HashMap<EntityKey, Vec<MessageHeader>>> {
    let ids = column(entities, |key| key.id.as_str());
    let rows = sqlx::query!(
        r#"SELECT id, payment_id AS "payment_id!", provider, account, mode AS "mode: Mode",
                  type AS kind, inbox_id
           FROM hookledger.messages
           WHERE payment_id = ANY ($1) AND NOT withdrawn
           ORDER BY id"#,
        ids as _,
    )
    .fetch_all(&mut **tx)
    .await?;

    // The statement selects by ID, in all accounts.
    let mut by_entity: HashMap<EntityKey, Vec<MessageHeader>> = entities
        .iter()
        .map(|&key| (key.clone(), Vec::new()))
        .collect();
    for row in rows {
        let header = MessageHeader {
            id: row.id,
            kind: row.kind,
            inbox_id: row.inbox_id,
        };
        if let Some(headers) = by_entity.get_mut(&entity_key_of!(row)) {
            headers.push(header);
        }
    }
    Ok(by_entity)
}

/// The IDs of these entities' messages that have this type, and are not withdrawn.
pub async fn of_type(tx: &mut Tx, entities: &[&EntityKey], message_type: &str) -> Result<Vec<i64>> {
    let keys = EntityKeyColumns::of(entities.iter().copied());
    let ids = sqlx::query_scalar!(
        "SELECT m.id
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                  AS k (payment_id, provider, account, mode),
         LATERAL (SELECT * FROM hookledger.messages WHERE payment_id = k.payment_id OFFSET 0) m
         WHERE (m.provider, m.account, m.mode) = (k.provider, k.account, k.mode)
           AND type = $5 AND NOT withdrawn",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
        message_type,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(ids)
}

/// Keeps these messages from being handed out any more.
pub async fn withdraw(tx: &mut Tx, ids: &[i64]) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.messages SET withdrawn = true WHERE id = ANY ($1)",
        ids
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Has each of these messages, by ID, go out with these fields in its data. What it was written
/// with stays on record.
pub async fn correct(tx: &mut Tx, states: &BTreeMap<i64, impl Serialize>) -> Result<()> {
    let ids = column(states.keys(), |id| *id);
    sqlx::query!(
        "UPDATE hookledger.messages
         SET corrected_data = (coalesce(corrected_data, data)::jsonb || ($2::text::jsonb -> id::text))::json
         WHERE id = ANY ($1)",
        &ids,
        json_text(states),
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Takes the next ten unpublished batches after `after`. Each message of their entities that has
/// yet to go out gets its entity's present state. Returns where to go on, unless these batches
/// were the last.
pub async fn bring_up_to_date(tx: &mut Tx, after: i64) -> Result<Option<i64>> {
    let next_after = sqlx::query_scalar!(
        "WITH batches AS (
             SELECT * FROM hookledger.unpublished WHERE first_id > $1 ORDER BY first_id LIMIT 10
         ), updated AS (
             UPDATE hookledger.messages m
             SET corrected_data = NULL,
                 data = (coalesce(corrected_data, data)::jsonb || coalesce((
                     SELECT to_jsonb(state)
                     FROM (SELECT reference, status, currency, amount, captured, refunded, disputed,
                                  customer_id, invoice_id, subscription_id
                           FROM hookledger.payments
                           WHERE (payment_id, provider, account, mode)
                               = (m.payment_id, m.provider, m.account, m.mode)
                             AND starts_with(m.type, 'payment.')) state
                 ), (
                     SELECT to_jsonb(state)
                     FROM (SELECT customer_id, reference, status, provider_status, items,
                                  hookledger.rfc3339(current_period_end) AS current_period_end,
                                  hookledger.rfc3339(trial_end) AS trial_end,
                                  hookledger.rfc3339(cancel_at) AS cancel_at
                           FROM hookledger.subscriptions
                           WHERE (subscription_id, provider, account, mode)
                               = (m.payment_id, m.provider, m.account, m.mode)
                             AND starts_with(m.type, 'subscription.')) state
                 ), (
                     SELECT to_jsonb(state)
                     FROM (SELECT customer_id, subscription_id, status, currency, total, amount_paid
                           FROM hookledger.invoices
                           WHERE (invoice_id, provider, account, mode)
                               = (m.payment_id, m.provider, m.account, m.mode)
                             AND starts_with(m.type, 'invoice.')) state
                 ), (
                     SELECT to_jsonb(state)
                     FROM (SELECT status, currency, amount, captured, refunded, disputed
                           FROM hookledger.orders
                           WHERE (reference, mode) = (m.payment_id, m.mode)
                             AND starts_with(m.type, 'order.')) state
                 ), '{}'))::json
             WHERE payment_id = ANY (ARRAY(
                       SELECT payment_id FROM hookledger.messages
                       WHERE id = ANY (ARRAY(SELECT unnest(message_ids) FROM batches))))
               AND NOT withdrawn
               AND (id >= (SELECT min(first_id) FROM hookledger.unpublished)
                    OR (SELECT bool_or(status = 'pending') FROM hookledger.deliveries
                        WHERE outbox_id = m.id))
         )
         SELECT CASE WHEN count(*) = 10 THEN max(first_id) END FROM batches",
        after,
    )
    .fetch_one(&mut **tx)
    .await?;
    Ok(next_after)
}
