//! What delivering an event leaves of its body: the forwarded copy, and the app's answers.

use crate::db::{Result, Session, Tx};
use crate::domain::InboxId;
use crate::domain::account::Account;

pub struct MessageOfEvent {
    pub id: i64,
    pub inbox_id: InboxId,
}

/// The next messages after the number `after`. No index leads from an event to its messages.
pub async fn messages_after(
    conn: &mut Session,
    after: i64,
    limit: i64,
) -> Result<Vec<MessageOfEvent>> {
    let messages = sqlx::query_as!(
        MessageOfEvent,
        "SELECT id, inbox_id FROM hookledger.messages WHERE id > $1 ORDER BY id LIMIT $2",
        after,
        limit,
    )
    .fetch_all(conn)
    .await?;
    Ok(messages)
}

/// The messages about the account's entities with these IDs.
pub async fn messages_about(
    conn: &mut Session,
    account: &Account,
    entity_ids: &[String],
) -> Result<Vec<MessageOfEvent>> {
    let messages = sqlx::query_as!(
        MessageOfEvent,
        "SELECT id, inbox_id FROM hookledger.messages
         WHERE payment_id = ANY ($4) AND (provider, account, mode) = ($1, $2, $3)",
        account.provider,
        account.name,
        account.mode.into_str(),
        entity_ids,
    )
    .fetch_all(conn)
    .await?;
    Ok(messages)
}

/// Empties those of these messages that still forward an event, and returns them. Most have only
/// pointed to the event's body, but the signed part of an Adyen item is a copy.
pub async fn empty_forwarded(tx: &mut Tx, message_ids: &[i64]) -> Result<Vec<i64>> {
    let emptied = sqlx::query_scalar!(
        "UPDATE hookledger.messages
         SET data = NULL, corrected_data = NULL
         WHERE id = ANY ($1) AND payment_id IS NULL AND starts_with(type, provider || '.')
           AND (data IS NOT NULL OR NOT withdrawn)
         RETURNING id",
        message_ids,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(emptied)
}

/// Removes what destinations answered to these messages. Returns how many answers there were. An
/// attempt's error stays, since it has only the answer's status.
pub async fn erase_answers_to(tx: &mut Tx, message_ids: &[i64]) -> Result<u64> {
    let erased = sqlx::query!(
        "UPDATE hookledger.delivery_attempts
         SET answer = NULL
         WHERE delivery_id = ANY (ARRAY(SELECT id FROM hookledger.deliveries
                                        WHERE outbox_id = ANY ($1)))
           AND answer IS NOT NULL",
        message_ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(erased.rows_affected())
}

/// Keeps senders from storing any further answer to these messages.
pub async fn keep_no_answers_to(tx: &mut Tx, message_ids: &[i64]) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.messages
         SET keeps_no_answers = true
         WHERE id = ANY ($1) AND NOT keeps_no_answers",
        message_ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
