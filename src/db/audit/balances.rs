//! Checking each balance against the sum of its transfers, and mending it.
//!
//! A balance's shortfall is its debits, less its credits, less what its slots hold. After debits of
//! 1000 and credits of 300, slots that hold 650 have a shortfall of 50: they are off by -50.

use crate::db::{Result, Tx};

/// Says of each balance that is not the sum of its transfers how far it is off.
pub async fn wrong_balances(tx: &mut Tx) -> Result<Vec<String>> {
    // `mend_balances` has the same sum.
    let findings = sqlx::query_scalar!(
        r#"SELECT format('the balance of %s in %s:%s:%s is off by %s minor units of %s',
                         ledger_account, provider, account, mode, -shortfall, currency)
                      AS "finding!"
           FROM (
               SELECT provider, account, mode, ledger_account, currency, sum(amount) AS shortfall
               FROM (
                   SELECT t.provider, t.account, t.mode, side.ledger_account, t.currency,
                          side.amount
                   FROM hookledger.ledger_transfers t,
                   LATERAL (VALUES (t.debit_account, t.amount), (t.credit_account, -t.amount))
                       side (ledger_account, amount)
                   UNION ALL
                   SELECT provider, account, mode, ledger_account, currency, -balance
                   FROM hookledger.balance_slots
               ) parts
               GROUP BY 1, 2, 3, 4, 5
               HAVING sum(amount) <> 0
               ORDER BY 1, 2, 3, 4, 5
           ) wrong
           LIMIT 1000"#
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(findings)
}

/// Adds what each balance lacks, and returns how many were wrong. An addition is right even while
/// workers add to the same balances.
pub async fn mend_balances(tx: &mut Tx) -> Result<u64> {
    // One mender at a time, and each in a new statement, or two would both add what was lacking.
    // The compiler cannot check several statements in one string.
    sqlx::raw_sql(
        "SET LOCAL lock_timeout = 0;
         SELECT pg_advisory_xact_lock(hashtext('hookledger'), 2);
         SET LOCAL lock_timeout = '1min'",
    )
    .execute(&mut **tx)
    .await?;

    // `wrong_balances` has the same sum.
    let mended = sqlx::query!(
        "INSERT INTO hookledger.balance_slots AS s
         SELECT provider, account, mode, ledger_account, currency,
                0 AS slot, sum(amount) AS shortfall
         FROM (
             SELECT t.provider, t.account, t.mode, side.ledger_account, t.currency, side.amount
             FROM hookledger.ledger_transfers t,
             LATERAL (VALUES (t.debit_account, t.amount), (t.credit_account, -t.amount))
                 side (ledger_account, amount)
             UNION ALL
             SELECT provider, account, mode, ledger_account, currency, -balance
             FROM hookledger.balance_slots
         ) parts
         GROUP BY 1, 2, 3, 4, 5
         HAVING sum(amount) <> 0
         ORDER BY 1, 2, 3, 4, 5
         ON CONFLICT ON CONSTRAINT balance_slots_pkey DO UPDATE
         SET balance = s.balance + excluded.balance"
    )
    .execute(&mut **tx)
    .await?;
    Ok(mended.rows_affected())
}
