//! The stores that each account's own webhooks have named, at a provider whose one key reads
//! several.

use std::collections::BTreeSet;

use super::columns::{AccountColumns, column};
use super::{Result, Session, Tx};
use crate::domain::account::Account;

/// Notes each store for its account. They are sorted, so that two workers cannot deadlock.
pub async fn note(tx: &mut Tx, named: BTreeSet<(&Account, &str)>) -> Result<()> {
    if named.is_empty() {
        return Ok(());
    }

    let accounts = AccountColumns::of(named.iter().map(|(account, _)| *account));
    let stores = column(&named, |(_, store)| *store);
    sqlx::query!(
        "INSERT INTO hookledger.stores (provider, account, mode, store)
         SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
         ON CONFLICT DO NOTHING",
        accounts.provider as _,
        accounts.account as _,
        accounts.mode as _,
        stores as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The account's stores, in order.
pub async fn of_account(conn: &mut Session, account: &Account) -> Result<Vec<String>> {
    let stores = sqlx::query_scalar!(
        "SELECT store
         FROM hookledger.stores
         WHERE (provider, account, mode) = ($1, $2, $3)
         ORDER BY store",
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .fetch_all(conn)
    .await?;
    Ok(stores)
}
