//! Removing what is stored of a payment, and what is left of it afterwards.

use std::collections::{BTreeSet, HashMap};

use super::Payments;
use crate::db::columns::{EntityKeyColumns, column};
use crate::db::rows::{MaybeUnreadable, entity_key_of};
use crate::db::{Result, Tx};
use crate::domain::account::{Mode, PaymentKey};
use crate::domain::payment::Retracted;
use crate::domain::payment::milestones::Milestones;

/// Deletes these payments' rows of `payment_items`.
pub async fn delete_items(tx: &mut Tx, payments: &[PaymentKey]) -> Result<()> {
    let keys = EntityKeyColumns::of(payments.iter());
    sqlx::query!(
        "DELETE FROM hookledger.payment_items
         WHERE record_id = ANY (ARRAY(
             SELECT (SELECT id FROM hookledger.payment_records
                     WHERE (payment_id, provider, account, mode)
                         = (k.payment_id, k.provider, k.account, k.mode))
             FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                 AS k (payment_id, provider, account, mode)))",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Deletes payments of which no facts are left. Only their revisions and milestones are kept.
pub async fn retract(tx: &mut Tx, payments: &[PaymentKey]) -> Result<()> {
    let keys = EntityKeyColumns::of(payments.iter());
    sqlx::query!(
        "WITH gone AS (
             DELETE FROM hookledger.payment_records
             WHERE payment_id = ANY ($1)
               AND id = ANY (ARRAY(
                   SELECT (SELECT id FROM hookledger.payment_records
                           WHERE (payment_id, provider, account, mode)
                               = (k.payment_id, k.provider, k.account, k.mode))
                   FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                       AS k (payment_id, provider, account, mode)))
             RETURNING payment_id, provider, account, mode, revision,
                       coalesce(memory -> 'milestones', '{}')
         )
         INSERT INTO hookledger.retracted_payments AS r
         SELECT * FROM gone
         ON CONFLICT (payment_id, provider, account, mode) DO UPDATE
         SET revision = greatest(r.revision, excluded.revision), milestones = excluded.milestones",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// What is left of the payments with these names that were retracted, and are not in `present`.
pub async fn retracted(
    tx: &mut Tx,
    names: &BTreeSet<PaymentKey>,
    present: &Payments,
) -> Result<HashMap<PaymentKey, Retracted>> {
    let absent: BTreeSet<&PaymentKey> = names
        .iter()
        .filter(|name| !present.contains_key(name))
        .collect();
    if absent.is_empty() {
        return Ok(HashMap::new());
    }

    let payment_ids = column(&absent, |name| name.id.as_str());
    let rows = sqlx::query!(
        r#"SELECT payment_id, provider, account, mode AS "mode: Mode", revision,
                  milestones AS "milestones: MaybeUnreadable<Milestones>"
           FROM hookledger.retracted_payments
           WHERE payment_id = ANY ($1)"#,
        payment_ids as _,
    )
    .fetch_all(&mut **tx)
    .await?;

    let mut retracted = HashMap::new();
    for row in rows {
        // The same ID can also name a payment of another account.
        let key = entity_key_of!(row);
        if absent.contains(&key) {
            let milestones = row.milestones.read("milestones")?;
            retracted.insert(
                key,
                Retracted {
                    revision: row.revision,
                    milestones,
                },
            );
        }
    }
    Ok(retracted)
}
