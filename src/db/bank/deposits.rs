//! How each payout stands with the bank, and the queue of those that have changed.

use std::collections::BTreeMap;

use chrono::NaiveDate;

use crate::db::columns::{EntityKeyColumns, column};
use crate::db::rows::entity_key_of;
use crate::db::{Result, Session, Tx};
use crate::domain::account::{Account, EntityKey, Mode};
use crate::domain::bank::deposit::Deposit;
use crate::domain::bank::evidence::EntryId;
use crate::domain::money::Currency;

/// A payout as the matcher last saw it.
pub struct LastSeen {
    pub currency: Currency,
    pub amount: i64,
    pub arrival_date: NaiveDate,
    pub is_deposited: bool,
}

pub async fn last_seen(
    conn: &mut Session,
    payouts: &[EntityKey],
) -> Result<BTreeMap<EntityKey, LastSeen>> {
    let keys = EntityKeyColumns::of(payouts.iter());
    let rows = sqlx::query!(
        r#"SELECT d.payout_id AS "payout_id!", d.provider AS "provider!", d.account AS "account!",
                  d.mode AS "mode!: Mode", currency AS "currency!: Currency", amount AS "amount!",
                  arrival_date AS "arrival_date!", is_deposited AS "is_deposited!"
           FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                    AS k (payout_id, provider, account, mode),
                LATERAL (SELECT * FROM hookledger.deposit_records
                         WHERE (payout_id, provider, account, mode)
                             = (k.payout_id, k.provider, k.account, k.mode)
                         OFFSET 0) d"#,
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .map(|row| {
        let seen = LastSeen {
            currency: row.currency,
            amount: row.amount,
            arrival_date: row.arrival_date,
            is_deposited: row.is_deposited,
        };
        (entity_key_of!(row, payout_id), seen)
    })
    .fetch_all(conn)
    .await?;
    Ok(BTreeMap::from_iter(rows))
}

/// Also sets each payout's `bank_entry_id`. Rows that are right already are not written.
pub async fn save(tx: &mut Tx, account: &Account, deposits: &[Deposit<'_>]) -> Result<()> {
    let awaited_amount = |it: &Deposit| it.awaited().map(|leg| leg.amount(it.payout));
    let window = |it: &Deposit| it.awaited().map(|leg| leg.window(it.payout.arrival_date));
    sqlx::query!(
        "WITH fresh AS (
             SELECT * FROM unnest($4::text[], $5::text[], $6::bigint[], $7::date[], $8::bigint[],
                                  $9::bigint[], $10::date[], $11::date[])
                 AS f (payout_id, currency, amount, arrival_date, entry_id,
                       awaited_amount, awaited_from, awaited_until)
         ), payouts AS (
             UPDATE hookledger.payout_records p SET bank_entry_id = f.entry_id
             FROM fresh f
             -- With a plain `=`, the planner could read all of the account's payouts for each one.
             WHERE p.payout_id = f.payout_id
               AND (p.provider, p.account, p.mode) IS NOT DISTINCT FROM ($1, $2, $3)
               AND p.bank_entry_id IS DISTINCT FROM f.entry_id
         )
         INSERT INTO hookledger.deposit_records AS d
             (provider, account, mode, payout_id, currency, amount, arrival_date, is_deposited,
              awaited_amount, awaited_from, awaited_until)
         SELECT $1, $2, $3, payout_id, currency, amount, arrival_date, entry_id IS NOT NULL,
                awaited_amount, awaited_from, awaited_until
         FROM fresh
         ON CONFLICT ON CONSTRAINT deposit_records_pkey DO UPDATE
         SET currency = excluded.currency, amount = excluded.amount,
             arrival_date = excluded.arrival_date, is_deposited = excluded.is_deposited,
             awaited_amount = excluded.awaited_amount, awaited_from = excluded.awaited_from,
             awaited_until = excluded.awaited_until
         WHERE (d.currency, d.amount, d.arrival_date, d.is_deposited, d.awaited_amount)
               IS DISTINCT FROM (excluded.currency, excluded.amount, excluded.arrival_date,
                                 excluded.is_deposited, excluded.awaited_amount)",
        account.provider,
        account.name,
        account.mode.into_str(),
        column(deposits, |it| it.payout.payout_id.as_str()) as _,
        column(deposits, |it| it.payout.currency.code()) as _,
        &column(deposits, |it| it.payout.amount),
        &column(deposits, |it| it.payout.arrival_date),
        column(deposits, |it| it.entry().map(|entry| entry.id)) as _,
        column(deposits, awaited_amount) as _,
        column(deposits, |it| window(it).map(|days| days.first)) as _,
        column(deposits, |it| window(it).map(|days| days.last)) as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// For payouts that are gone.
pub async fn delete(tx: &mut Tx, account: &Account, ids: &[&str]) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "DELETE FROM hookledger.deposit_records
         WHERE payout_id = ANY ($4) AND (provider, account, mode) = ($1, $2, $3)",
        account.provider,
        account.name,
        account.mode.into_str(),
        ids as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub async fn is_any_queued(conn: &mut Session) -> Result<bool> {
    let is_any_queued = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM hookledger.settlement_work WHERE kind = 'match') AS "exists!""#
    )
    .fetch_one(conn)
    .await?;
    Ok(is_any_queued)
}

/// Takes up to `most` rows from the queue. A payout can be there more than once.
pub async fn take_queued(tx: &mut Tx, most: i64) -> Result<Vec<EntityKey>> {
    let payouts = sqlx::query!(
        r#"DELETE FROM hookledger.settlement_work
           WHERE ctid = ANY (ARRAY(SELECT ctid FROM hookledger.settlement_work
                                   WHERE kind = 'match'
                                   ORDER BY entity_id
                                   LIMIT $1))
           RETURNING entity_id AS payout_id, provider, account, mode AS "mode: Mode""#,
        most,
    )
    .map(|row| entity_key_of!(row, payout_id))
    .fetch_all(&mut **tx)
    .await?;
    Ok(payouts)
}

/// A payout that an audit has to look at.
pub struct Audited {
    pub key: EntityKey,
    pub bank_entry_id: Option<EntryId>,
    /// It has changed, and the matcher has yet to follow.
    pub is_queued: bool,
}

/// The payouts that have the next `most` IDs after `after`, with those that are gone but for a match
/// or a transfer.
pub async fn audited_after(conn: &mut Session, after: &str, most: i64) -> Result<Vec<Audited>> {
    let payouts = sqlx::query!(
        r#"WITH ids AS (
               (SELECT DISTINCT payout_id FROM hookledger.payout_records
                WHERE payout_id > $1 ORDER BY 1 LIMIT $2)
               UNION
               (SELECT DISTINCT payout_id FROM hookledger.bank_matches
                WHERE payout_id > $1 ORDER BY 1 LIMIT $2)
               UNION
               SELECT substr(source, length('deposit:') + 1)
               FROM (SELECT DISTINCT source FROM hookledger.settlement_transfers
                     WHERE source > 'deposit:' || $1 AND source < 'deposit;'
                     ORDER BY 1 LIMIT $2) sources
               ORDER BY 1
               LIMIT $2
           )
           SELECT ids.payout_id AS "payout_id!", k.provider AS "provider!",
                  k.account AS "account!", k.mode AS "mode!: Mode",
                  (SELECT bank_entry_id FROM hookledger.payout_records
                   WHERE (payout_id, provider, account, mode)
                       = (ids.payout_id, k.provider, k.account, k.mode)) AS bank_entry_id,
                  EXISTS (SELECT FROM hookledger.settlement_work
                          WHERE kind = 'match' AND (entity_id, provider, account, mode)
                              = (ids.payout_id, k.provider, k.account, k.mode)) AS "is_queued!"
           FROM ids,
                LATERAL (SELECT provider, account, mode FROM hookledger.payout_records
                         WHERE payout_id = ids.payout_id
                         UNION
                         SELECT provider, account, mode FROM hookledger.bank_matches
                         WHERE payout_id = ids.payout_id
                         UNION
                         SELECT provider, account, mode FROM hookledger.settlement_transfers
                         WHERE source = 'deposit:' || ids.payout_id) k
           ORDER BY 1"#,
        after,
        most,
    )
    .map(|row| Audited {
        key: entity_key_of!(row, payout_id),
        bank_entry_id: row.bank_entry_id,
        is_queued: row.is_queued,
    })
    .fetch_all(conn)
    .await?;
    Ok(payouts)
}

/// Whether a reference or a person has matched any payout of the account.
pub async fn has_certain_match(conn: &mut Session, account: &Account) -> Result<bool> {
    let has_any = sqlx::query_scalar!(
        r#"SELECT EXISTS (
               SELECT FROM hookledger.bank_matches
               WHERE (provider, account, mode) = ($1, $2, $3) AND basis <> 'amount'
           ) AS "exists!""#,
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .fetch_one(conn)
    .await?;
    Ok(has_any)
}

/// Has the matcher look again at each payout of the account.
pub async fn queue_all(tx: &mut Tx, account: &Account) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.settlement_work (kind, provider, account, mode, entity_id)
         SELECT 'match', provider, account, mode, payout_id
         FROM hookledger.payout_records
         WHERE (provider, account, mode) = ($1, $2, $3) AND created_at > '-infinity'",
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
