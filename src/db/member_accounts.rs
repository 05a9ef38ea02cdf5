//! Sub-account names that are in truth their parent account, as an organisation's events name its
//! members.

use std::collections::{BTreeSet, HashSet};

use super::columns::{AccountColumns, EntityKeyColumns};
use super::rows::{account_of, entity_key_of};
use super::{Result, Session, Tx};
use crate::domain::account::{Account, Mode, PaymentKey};

/// Notes these names as members. They are sorted, so that two workers cannot deadlock.
pub async fn note(tx: &mut Tx, members: BTreeSet<&Account>) -> Result<()> {
    let accounts = AccountColumns::of(members.iter().copied());
    sqlx::query!(
        "INSERT INTO hookledger.member_accounts (provider, account, mode, awaits_rebuild)
         SELECT m.*,
                EXISTS (SELECT FROM hookledger.ledger_balances b
                        WHERE (b.provider, b.account, b.mode) = (m.provider, m.account, m.mode)
                          AND balance <> 0)
         FROM unnest($1::text[], $2::text[], $3::text[]) AS m (provider, account, mode)
         ON CONFLICT DO NOTHING",
        accounts.provider as _,
        accounts.account as _,
        accounts.mode as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The members that still hold money of their parent account.
pub async fn awaiting_rebuild(conn: &mut Session) -> Result<HashSet<Account>> {
    let rows = sqlx::query!(
        r#"SELECT provider, account, mode AS "mode: Mode"
           FROM hookledger.member_accounts
           WHERE awaits_rebuild"#
    )
    .fetch_all(conn)
    .await?;
    Ok(rows.into_iter().map(|row| account_of!(row)).collect())
}

/// Notes that a rebuild has moved these members' money to their parent accounts.
pub async fn note_rebuilt(conn: &mut Session, members: &HashSet<Account>) -> Result<()> {
    let accounts = AccountColumns::of(members.iter());
    sqlx::query!(
        "UPDATE hookledger.member_accounts
         SET awaits_rebuild = false
         WHERE (provider, account, mode)
             IN (SELECT * FROM unnest($1::text[], $2::text[], $3::text[]))",
        accounts.provider as _,
        accounts.account as _,
        accounts.mode as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Which of these names have a stored payment.
pub async fn stored_among(conn: &mut Session, names: &[PaymentKey]) -> Result<HashSet<PaymentKey>> {
    let keys = EntityKeyColumns::of(names.iter());
    let rows = sqlx::query!(
        r#"SELECT payment_id, provider, account, mode AS "mode: Mode"
           FROM hookledger.payment_records
           WHERE payment_id = ANY ($1)
             AND (payment_id, provider, account, mode)
                 IN (SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]))"#,
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .fetch_all(conn)
    .await?;
    Ok(rows.into_iter().map(|row| entity_key_of!(row)).collect())
}
