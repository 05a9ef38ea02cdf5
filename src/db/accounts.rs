//! Since when each account has been served. A sub-account has its account's time.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::rows::account_of;
use super::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};

#[derive(Clone, Copy, Default)]
pub struct AccountDates {
    /// When it was first served, if it ever was.
    pub served_since: Option<Timestamp>,
    /// When it gained billing, if it was served before that.
    pub billing_since: Option<Timestamp>,
}

/// Notes that the account has been served since `ago`, unless that is known already. Its events may
/// have been coming for longer, to an endpoint that had the wrong mode.
pub async fn note_served(conn: &mut Session, account: &Account, ago: Duration) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.accounts (provider, account, mode, served_since)
         SELECT $1, $2, $3, date_trunc('second', least(
             now() - $4::interval,
             min(greatest(coalesce(e.occurred_at, e.received_at),
                          e.received_at - interval '4 days'))))
         FROM hookledger.outcomes o
         JOIN hookledger.events e ON e.id = o.inbox_id
         WHERE o.status = 'failed' AND o.reason = 'wrong_mode'
           AND e.provider = $1 AND split_part(e.account, '/', 1) = $2 AND e.mode <> $3
         ON CONFLICT DO NOTHING",
        account.provider,
        account.name,
        account.mode.into_str(),
        ago as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// `None` if the account was never served.
pub async fn served_since(conn: &mut Session, account: &Account) -> Result<Option<Timestamp>> {
    let since = sqlx::query_scalar!(
        "SELECT served_since
         FROM hookledger.accounts
         WHERE (provider, account, mode) = ($1, split_part($2, '/', 1), $3)",
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .fetch_optional(conn)
    .await?;
    Ok(since)
}

/// There are no more of these than endpoints that were ever configured.
pub(super) async fn dates_of_all(conn: &mut Session) -> Result<HashMap<Account, AccountDates>> {
    let rows = sqlx::query!(
        r#"SELECT provider, account, mode AS "mode: Mode", served_since, billing_since
           FROM hookledger.accounts
           ORDER BY provider, account, mode"#
    )
    .fetch_all(conn)
    .await?;

    let mut by_account = HashMap::new();
    for row in rows {
        let dates = AccountDates {
            served_since: Some(row.served_since),
            billing_since: row.billing_since,
        };
        by_account.insert(account_of!(row), dates);
    }
    Ok(by_account)
}

/// Every account that was ever served.
pub async fn ever_served(conn: &mut Session) -> Result<BTreeSet<Account>> {
    let rows =
        sqlx::query!(r#"SELECT provider, account, mode AS "mode: Mode" FROM hookledger.accounts"#)
            .fetch_all(conn)
            .await?;
    Ok(rows.into_iter().map(|row| account_of!(row)).collect())
}

/// The first and the last of the account's sub-accounts that have had money. That tells one from
/// several, and costs the same however many there are.
pub async fn outermost_sub_accounts(conn: &mut Session, account: &Account) -> Result<Vec<Account>> {
    let row = sqlx::query!(
        "SELECT min(account) AS first, max(account) AS last
         FROM hookledger.balance_slots
         WHERE provider = $1 AND starts_with(account, $2 || '/') AND mode = $3",
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .fetch_one(conn)
    .await?;

    let with_name = |name| Account {
        name,
        ..account.clone()
    };
    Ok(row
        .first
        .into_iter()
        .chain(row.last)
        .map(with_name)
        .collect())
}

/// Whether a live account was ever served.
pub async fn any_is_live(conn: &mut Session) -> Result<bool> {
    let any_is_live = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM hookledger.accounts WHERE mode = 'live') AS "exists!""#
    )
    .fetch_one(conn)
    .await?;
    Ok(any_is_live)
}
