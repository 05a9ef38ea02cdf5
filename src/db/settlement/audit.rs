//! What an audit of events cannot find: rows that no event stands for, and wrong balances. Each
//! statement reads whole tables.

use crate::db::rows::{account_of, entity_key_of};
use crate::db::{Result, Tx};
use crate::domain::account::{Account, EntityKey, Mode};

/// A finding lists no more than this many of one kind, and a rebuild mends as many at once.
const MOST_FOUND: i64 = 1000;

/// The lines and payouts that the first of their events does not tell of, and the lines that are
/// gone but for their transfers.
pub async fn stray_records(tx: &mut Tx) -> Result<Vec<EntityKey>> {
    let keys = sqlx::query!(
        r#"WITH stored AS (
               SELECT provider, account, mode, line_id AS id, inbox_ids[1] AS inbox_id
               FROM hookledger.line_records
               UNION ALL
               SELECT provider, account, mode, payout_id, inbox_ids[1] FROM hookledger.payout_records
           ), told AS (
               SELECT inbox_id, coalesce(thing ->> 'line_id', thing ->> 'payout_id') AS id
               FROM hookledger.outcomes,
                    unnest(ARRAY['lines', 'payouts']) AS list,
                    json_array_elements(evidence::json -> 'settlement' -> list) AS thing
               WHERE inbox_id IN (SELECT DISTINCT inbox_id FROM stored)
           ), without_line AS (
               SELECT provider, account, mode, substr(source, 6) AS id
               FROM hookledger.settlement_transfers t
               WHERE starts_with(source, 'line:')
                 AND NOT EXISTS (SELECT FROM hookledger.line_records l
                                 WHERE (l.line_id, l.provider, l.account, l.mode)
                                     = (substr(t.source, 6), t.provider, t.account, t.mode))
               GROUP BY provider, account, mode, source, currency,
                        least(debit_account, credit_account), greatest(debit_account, credit_account)
               HAVING sum(CASE WHEN debit_account < credit_account THEN amount ELSE -amount END) <> 0
           )
           SELECT provider AS "provider!", account AS "account!", mode AS "mode!: Mode",
                  id AS "payment_id!"
           FROM (SELECT provider, account, mode, id FROM stored
                 WHERE NOT EXISTS (SELECT FROM told
                                   WHERE (told.inbox_id, told.id) = (stored.inbox_id, stored.id))
                 UNION
                 SELECT * FROM without_line) stray
           ORDER BY 1, 2, 3, 4
           LIMIT $1"#,
        MOST_FOUND,
    )
    .map(|row| entity_key_of!(row))
    .fetch_all(&mut **tx)
    .await?;
    Ok(keys)
}

/// A stored balance that is not the sum of its transfers.
pub struct WrongBalance {
    pub account: Account,
    pub ledger_account: String,
    pub currency: String,
    /// What it lacks.
    pub shortfall: i64,
}

pub async fn wrong_balances(tx: &mut Tx) -> Result<Vec<WrongBalance>> {
    let wrong = sqlx::query!(
        r#"SELECT provider AS "provider!", account AS "account!", mode AS "mode!: Mode",
                  ledger_account AS "ledger_account!", currency AS "currency!",
                  sum(amount)::bigint AS "shortfall!"
           FROM (SELECT provider, account, mode, side.ledger_account, currency, side.amount
                 FROM hookledger.settlement_transfers t,
                      LATERAL (VALUES (t.debit_account, t.amount), (t.credit_account, -t.amount))
                          side (ledger_account, amount)
                 UNION ALL
                 SELECT provider, account, mode, ledger_account, currency, -balance
                 FROM hookledger.settlement_balances) parts
           GROUP BY 1, 2, 3, 4, 5
           HAVING sum(amount) <> 0
           ORDER BY 1, 2, 3, 4, 5
           LIMIT $1"#,
        MOST_FOUND,
    )
    .map(|row| WrongBalance {
        account: account_of!(row),
        ledger_account: row.ledger_account,
        currency: row.currency,
        shortfall: row.shortfall,
    })
    .fetch_all(&mut **tx)
    .await?;
    Ok(wrong)
}

/// Adds what a balance lacks. An addition is right even if more has been posted meanwhile.
pub async fn mend_balance(tx: &mut Tx, wrong: &WrongBalance) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.settlement_balances AS b VALUES ($1, $2, $3, $4, $5, $6::bigint)
         ON CONFLICT ON CONSTRAINT settlement_balances_pkey DO UPDATE
         SET balance = b.balance + excluded.balance",
        wrong.account.provider,
        wrong.account.name,
        wrong.account.mode.into_str(),
        wrong.ledger_account,
        wrong.currency,
        wrong.shortfall,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The IDs of all of the account's payouts, and of those that are gone and have posted an opening.
pub async fn payout_ids(tx: &mut Tx, account: &Account) -> Result<Vec<String>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT payout_id AS "id!" FROM hookledger.payout_records
           WHERE (provider, account, mode) = ($1, $2, $3)
           UNION
           SELECT substr(source, length('opening_payout:') + 1) FROM hookledger.settlement_transfers
           WHERE source > 'opening_payout:' AND source < 'opening_payout;'
             AND (provider, account, mode) = ($1, $2, $3)
           ORDER BY 1"#,
        account.provider,
        account.name,
        account.mode.into_str(),
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(ids)
}

/// The accounts with a start in which any of these payments is stored.
pub async fn accounts_of_payments(tx: &mut Tx, ids: &[String]) -> Result<Vec<Account>> {
    let accounts = sqlx::query!(
        r#"SELECT DISTINCT provider AS "provider!", account AS "account!", mode AS "mode!: Mode"
           FROM hookledger.ledger_transfers t
           WHERE EXISTS (SELECT FROM hookledger.settlement_accounts)
             AND payment_id = ANY ($1)
             AND (SELECT true FROM hookledger.settlement_accounts a
                  WHERE (a.provider, a.account, a.mode) = (t.provider, t.account, t.mode))"#,
        ids,
    )
    .map(|row| account_of!(row))
    .fetch_all(&mut **tx)
    .await?;
    Ok(accounts)
}
