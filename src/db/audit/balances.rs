//! Checking each balance against the sum of its transfers, and mending it.

use crate::db::fragments::query_with_balance_shortfalls;
use crate::db::{Result, Tx};

/// Says of each balance that is not the sum of its transfers how far it is off.
pub async fn wrong_balances(tx: &mut Tx) -> Result<Vec<String>> {
    let rows = query_with_balance_shortfalls!(
        r#"SELECT format('the balance of %s in %s:%s:%s is off by %s minor units of %s',
                         ledger_account, provider, account, mode, -shortfall, currency)
                      AS "finding!"
           FROM ("#
            + BALANCE_SHORTFALLS
            + ") wrong
           LIMIT 1000"
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(rows.into_iter().map(|row| row.finding).collect())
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

    let mended = query_with_balance_shortfalls!(
        "INSERT INTO hookledger.balance_slots AS s "
            + BALANCE_SHORTFALLS
            + "
         ON CONFLICT ON CONSTRAINT balance_slots_pkey DO UPDATE
         SET balance = s.balance + excluded.balance"
    )
    .execute(&mut **tx)
    .await?;
    Ok(mended.rows_affected())
}
