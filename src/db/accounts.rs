//! Since when each account has been served. A sub-account has its account's time.

use std::time::Duration;

use sqlx::Row;

use super::{BindKeys, Conn, Result};
use crate::domain::Timestamp;
use crate::domain::account::Account;

/// Notes that the account has been served since `ago`, unless that is known already. Its events may have been
/// coming for longer, to an endpoint that had the wrong mode.
pub async fn note_served(conn: &mut Conn, account: &Account, ago: Duration) -> Result<()> {
    let note = sqlx::query(
        "INSERT INTO hookledger.accounts (provider, account, mode, served_since)
         SELECT $1, $2, $3, date_trunc('second', least(
             now() - $4, min(greatest(coalesce(e.occurred_at, e.received_at), e.received_at - interval '4 days'))))
         FROM hookledger.outcomes o JOIN hookledger.events e ON e.id = o.inbox_id
         WHERE o.status = 'failed' AND o.reason = 'wrong_mode'
           AND e.provider = $1 AND split_part(e.account, '/', 1) = $2 AND e.mode <> $3
         ON CONFLICT DO NOTHING",
    );
    note.bind_account(account).bind(ago).execute(conn).await?;
    Ok(())
}

pub async fn served_since(conn: &mut Conn, account: &Account) -> Result<Option<Timestamp>> {
    let since = sqlx::query(
        "SELECT (SELECT served_since FROM hookledger.accounts
                 WHERE (provider, account, mode) = ($1, split_part($2, '/', 1), $3))",
    );
    Ok(since
        .bind_account(account)
        .fetch_one(conn)
        .await?
        .try_get(0)?)
}

pub async fn any_is_live(conn: &mut Conn) -> Result<bool> {
    let any =
        sqlx::query_scalar("SELECT EXISTS (SELECT FROM hookledger.accounts WHERE mode = 'live')");
    Ok(any.fetch_one(conn).await?)
}
