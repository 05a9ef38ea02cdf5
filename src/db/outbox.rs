use super::{BindKeys, Result, Tx, column};
use crate::domain::message::Message;

pub async fn append(tx: &mut Tx, messages: &[Message]) -> Result<()> {
    if messages.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "WITH written AS (
         INSERT INTO hookledger.messages (provider, account, mode, message_id, type, payment_id, inbox_id, happened_at, data)
         SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]::uuid[], $5::text[], $6::text[],
                              $7::bigint[], $8::timestamptz[], $9::text[]::json[])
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
