use super::{BindKeys, Result, Tx, column};
use crate::domain::message::Message;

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
