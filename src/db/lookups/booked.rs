//! What some answers have booked, whichever worker booked them.

use crate::db::rows::account_of;
use crate::db::{Result, Session};
use crate::domain::InboxId;
use crate::domain::account::{Account, Mode};

/// The newest rows from before the answers were stored. Neither table has an index by event, so
/// only the rows after these are searched.
pub struct NewestRows {
    transfer: i64,
    message: i64,
}

pub struct BookedTransfer {
    pub account: Account,
    pub payment_id: String,
    pub kind: String,
    pub amount: i64,
    pub currency: String,
}

pub struct BookedMessage {
    pub kind: String,
    pub payment_id: Option<String>,
    pub account: Account,
    /// A forwarded event has none.
    pub data: Option<Vec<u8>>,
}

pub async fn newest_rows(conn: &mut Session) -> Result<NewestRows> {
    let newest = sqlx::query_as!(
        NewestRows,
        r#"SELECT (SELECT coalesce(max(id), 0) FROM hookledger.ledger_transfers) AS "transfer!",
                  (SELECT coalesce(max(id), 0) FROM hookledger.messages) AS "message!""#
    )
    .fetch_one(conn)
    .await?;
    Ok(newest)
}

/// A refund that has waited for an answer's capture cites its own event. So this takes all that the
/// answer's transaction booked for its payment.
pub async fn transfers(
    conn: &mut Session,
    answers: &[InboxId],
    after: &NewestRows,
) -> Result<Vec<BookedTransfer>> {
    let transfers = sqlx::query!(
        r#"SELECT provider, account, mode AS "mode: Mode", payment_id, kind, amount, currency
           FROM hookledger.ledger_transfers
           WHERE id > $2
             AND (payment_id, created_at) IN (SELECT payment_id, created_at
                                              FROM hookledger.ledger_transfers
                                              WHERE id > $2 AND inbox_id = ANY ($1))
           ORDER BY id"#,
        answers,
        after.transfer,
    )
    .map(|row| BookedTransfer {
        account: account_of!(row),
        payment_id: row.payment_id,
        kind: row.kind,
        amount: row.amount,
        currency: row.currency,
    })
    .fetch_all(conn)
    .await?;
    Ok(transfers)
}

pub async fn messages(
    conn: &mut Session,
    answers: &[InboxId],
    after: &NewestRows,
) -> Result<Vec<BookedMessage>> {
    let messages = sqlx::query!(
        r#"SELECT type AS kind, payment_id, provider, account, mode AS "mode: Mode",
                  convert_to(data::text, 'UTF8') AS data
           FROM hookledger.messages
           WHERE id > $2 AND inbox_id = ANY ($1)
           ORDER BY id"#,
        answers,
        after.message,
    )
    .map(|row| BookedMessage {
        account: account_of!(row),
        kind: row.kind,
        payment_id: row.payment_id,
        data: row.data,
    })
    .fetch_all(conn)
    .await?;
    Ok(messages)
}
