//! Writing messages, and taking back what they should not say.

use std::collections::BTreeMap;

use sqlx::Row;
use sqlx::postgres::PgRow;

use super::{BindKeys, Result, Tx, column, from_json, json, payment_key, word};
use crate::domain::InboxId;
use crate::domain::account::PaymentKey;
use crate::domain::announce::Cause;
use crate::domain::message::Message;
use crate::domain::payment::state::State;
use crate::domain::payment::withdrawal::News;

pub async fn append(tx: &mut Tx, messages: &[Message]) -> Result<()> {
    if messages.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "WITH written AS (
         INSERT INTO hookledger.messages (provider, account, mode, message_id, type, payment_id, inbox_id, happened_at, data)
         SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]), unnest($4::text[]::uuid[]),
                unnest($5::text[]), unnest($6::text[]), unnest($7::bigint[]), unnest($8::timestamptz[]),
                unnest($9::text[]::json[])
         RETURNING id)
         INSERT INTO hookledger.unpublished SELECT min(id), array_agg(id ORDER BY id) FROM written",
    )
    .bind_accounts(messages, |m| &m.account)
    .bind(column(messages, |m| m.id.as_str()))
    .bind(column(messages, |m| m.kind.as_str()))
    .bind(column(messages, |m| m.payment_id.as_deref()))
    .bind(column(messages, |m| m.inbox_id))
    .bind(column(messages, |m| m.timestamp))
    .bind(column(messages, |m| m.data.as_deref()))
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// A message about a payment that is not withdrawn.
pub struct Standing {
    pub id: i64,
    pub payment: PaymentKey,
    pub inbox_id: InboxId,
    pub cause: Cause,
    pub news: News,
}

/// Those of the payments with these IDs, oldest first.
pub async fn standing(tx: &mut Tx, payment_ids: &[&str]) -> Result<Vec<Standing>> {
    let rows = sqlx::query(
        "SELECT id, payment_id, provider, account, mode, type, inbox_id, data ->> 'cause' AS cause,
                coalesce(corrected_data, data) AS data
         FROM hookledger.messages WHERE payment_id = ANY ($1) AND NOT withdrawn ORDER BY id",
    );
    let standing = |row: &PgRow| {
        Ok(Standing {
            id: row.try_get("id")?,
            payment: payment_key(row)?,
            inbox_id: row.try_get("inbox_id")?,
            cause: word(row, "cause")?.unwrap_or(Cause::Webhook),
            news: News {
                message_type: row.try_get("type")?,
                state: from_json(row, "data")?.unwrap_or_default(),
            },
        })
    };
    rows.bind(payment_ids)
        .fetch_all(&mut **tx)
        .await?
        .iter()
        .map(standing)
        .collect()
}

pub async fn withdraw(tx: &mut Tx, ids: &[i64]) -> Result<()> {
    let withdraw =
        sqlx::query("UPDATE hookledger.messages SET withdrawn = true WHERE id = ANY ($1)");
    withdraw.bind(ids).execute(&mut **tx).await?;
    Ok(())
}

/// Has each of these messages go out with another state. What it was written with stays on record.
pub async fn correct(tx: &mut Tx, states: &BTreeMap<i64, State>) -> Result<()> {
    let correct = sqlx::query(
        "UPDATE hookledger.messages SET corrected_data = (data::jsonb || ($2::text::jsonb -> id::text))::json WHERE id = ANY ($1)",
    );
    correct
        .bind(Vec::from_iter(states.keys().copied()))
        .bind(json(states))
        .execute(&mut **tx)
        .await?;
    Ok(())
}

/// Takes some of the unpublished batches after `after`. Each message of their payments that has yet to go out gets
/// its payment's present state. Returns where to go on, unless these were the last.
pub async fn bring_up_to_date(tx: &mut Tx, after: i64) -> Result<Option<i64>> {
    let update = sqlx::query_scalar(
        "WITH batches AS (SELECT * FROM hookledger.unpublished WHERE first_id > $1 ORDER BY first_id LIMIT 10
         ), updated AS (
             UPDATE hookledger.messages m SET corrected_data = NULL, data = (coalesce(corrected_data, data)::jsonb || coalesce((
                 SELECT to_jsonb(state) FROM (
                     SELECT reference, status, currency, amount, captured, refunded, disputed FROM hookledger.payments
                     WHERE (payment_id, provider, account, mode) = (m.payment_id, m.provider, m.account, m.mode)) state
             ), '{}'))::json
             WHERE payment_id = ANY (ARRAY(
                     SELECT payment_id FROM hookledger.messages WHERE id = ANY (ARRAY(SELECT unnest(message_ids) FROM batches))))
                 AND NOT withdrawn
                 AND (id >= (SELECT min(first_id) FROM hookledger.unpublished)
                      OR (SELECT bool_or(status = 'pending') FROM hookledger.deliveries WHERE outbox_id = m.id))
         )
         SELECT CASE WHEN count(*) = 10 THEN max(first_id) END FROM batches",
    );
    Ok(update.bind(after).fetch_one(&mut **tx).await?)
}
