//! The payments that a run has compared, and those that it must compare again.

use std::collections::HashSet;

use super::runs::RunRow;
use crate::db::columns::{EntityKeyColumns, column};
use crate::db::{Result, Session};
use crate::domain::account::PaymentKey;

/// A payment that has changed since the run compared it.
pub struct ChangedPayment {
    pub payment_id: String,
    changes: i32,
}

impl RunRow {
    /// Which of these payments the run has compared.
    pub async fn compared_among(
        &self,
        conn: &mut Session,
        payment_ids: &[String],
    ) -> Result<HashSet<String>> {
        let compared = sqlx::query_scalar!(
            "SELECT payment_id
             FROM hookledger.reconciled_payments
             WHERE run_id = $1 AND payment_id = ANY ($2)",
            self.id,
            payment_ids,
        )
        .fetch_all(conn)
        .await?;
        Ok(HashSet::from_iter(compared))
    }

    /// Has the run compare these payments again before it ends.
    pub async fn note_changed(&self, conn: &mut Session, payment_ids: &[String]) -> Result<()> {
        sqlx::query!(
            "INSERT INTO hookledger.reconciled_payments AS p (run_id, payment_id, changes)
             SELECT $1, unnest($2::text[]), 1
             ORDER BY 2
             ON CONFLICT (run_id, payment_id) DO UPDATE SET changes = p.changes + 1",
            self.id,
            payment_ids,
        )
        .execute(conn)
        .await?;
        Ok(())
    }

    /// Some of the payments that are to be compared again.
    pub async fn changed(&self, conn: &mut Session) -> Result<Vec<ChangedPayment>> {
        let changed = sqlx::query!(
            "SELECT payment_id, changes
             FROM hookledger.reconciled_payments
             WHERE run_id = $1 AND changes > 0
             LIMIT 100",
            self.id,
        )
        .map(|row| ChangedPayment {
            payment_id: row.payment_id,
            changes: row.changes,
        })
        .fetch_all(conn)
        .await?;
        Ok(changed)
    }

    /// Takes off the changes that [`Self::changed`] gave. A change that has come since stays.
    pub async fn note_compared_again(
        &self,
        conn: &mut Session,
        changed: &[ChangedPayment],
    ) -> Result<()> {
        let payment_ids = column(changed, |payment| payment.payment_id.as_str());
        let changes = column(changed, |payment| payment.changes);
        sqlx::query!(
            "UPDATE hookledger.reconciled_payments
             SET changes = changes - ($3::int[])[array_position($2::text[], payment_id)]
             WHERE run_id = $1 AND payment_id = ANY ($2)",
            self.id,
            payment_ids as _,
            &changes,
        )
        .execute(conn)
        .await?;
        Ok(())
    }
}

/// Has each unfinished run of these payments' accounts compare them again, since some of their
/// facts are gone.
pub async fn note_retracted(conn: &mut Session, payments: &[&PaymentKey]) -> Result<()> {
    let keys = EntityKeyColumns::of(payments.iter().copied());
    sqlx::query!(
        "INSERT INTO hookledger.reconciled_payments AS p (run_id, payment_id, changes)
         SELECT r.id, k.payment_id, 1
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
             AS k (payment_id, provider, account, mode)
         JOIN hookledger.reconciliations r USING (provider, account, mode)
         -- The schedule's row stays between its runs, without progress.
         WHERE r.progress IS NOT NULL OR r.request <> 'schedule'
         ORDER BY 1, 2
         ON CONFLICT (run_id, payment_id) DO UPDATE SET changes = p.changes + 1",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}
