//! Sub-account names that are in truth their parent account, as an organisation's events name its members.

use std::collections::{BTreeSet, HashSet};

use super::{BindKeys, Conn, Result, Tx, account};
use crate::domain::account::{Account, PaymentKey};

/// Sorted, so that two workers cannot deadlock.
pub async fn note(tx: &mut Tx, members: BTreeSet<&Account>) -> Result<()> {
    let note = sqlx::query(
        "INSERT INTO hookledger.member_accounts
         SELECT m.*, EXISTS (SELECT FROM hookledger.ledger_balances b
                             WHERE (b.provider, b.account, b.mode) = (m.provider, m.account, m.mode) AND balance <> 0)
         FROM unnest($1::text[], $2::text[], $3::text[]) AS m (provider, account, mode)
         ON CONFLICT DO NOTHING",
    );
    note.bind_accounts(&Vec::from_iter(members), |member| member)
        .execute(&mut **tx)
        .await?;
    Ok(())
}

/// Those that still hold money of their parent account.
pub async fn awaiting_rebuild(conn: &mut Conn) -> Result<HashSet<Account>> {
    let awaiting = sqlx::query(
        "SELECT provider, account, mode FROM hookledger.member_accounts WHERE awaits_rebuild",
    );
    awaiting
        .fetch_all(conn)
        .await?
        .iter()
        .map(account)
        .collect()
}

pub async fn note_rebuilt(conn: &mut Conn, members: &HashSet<Account>) -> Result<()> {
    let rebuilt = sqlx::query(
        "UPDATE hookledger.member_accounts SET awaits_rebuild = false
         WHERE (provider, account, mode) IN (SELECT * FROM unnest($1::text[], $2::text[], $3::text[]))",
    );
    rebuilt
        .bind_accounts(&Vec::from_iter(members), |member| member)
        .execute(conn)
        .await?;
    Ok(())
}

/// Those of these names under which a payment is stored.
pub async fn stored_among(conn: &mut Conn, names: &[PaymentKey]) -> Result<HashSet<PaymentKey>> {
    let stored = sqlx::query(
        "SELECT payment_id, provider, account, mode FROM hookledger.payment_records
         WHERE payment_id = ANY ($1)
           AND (payment_id, provider, account, mode) IN (SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]))",
    );
    let rows = stored
        .bind_payments(names, |name| name)
        .fetch_all(conn)
        .await?;
    rows.iter().map(super::payment_key).collect()
}
