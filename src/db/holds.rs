//! Events that are held behind a dead letter of their payment.

use std::collections::HashMap;

use sqlx::Row;

use super::outcomes::of_payment;
use super::{BindKeys, Result, Tx, payment_key};
use crate::domain::InboxId;
use crate::domain::account::PaymentKey;

/// The first open dead letter of each of these payments. One that only waits for its capture holds nothing.
pub async fn first_dead_letters(
    tx: &mut Tx,
    payments: &[PaymentKey],
) -> Result<HashMap<PaymentKey, InboxId>> {
    if payments.is_empty() {
        return Ok(HashMap::new());
    }
    let first = sqlx::query(concat!(
        "SELECT k.*, min(o.inbox_id) AS inbox_id
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) AS k (payment_id, provider, account, mode), LATERAL ",
        of_payment!(),
        " o WHERE o.status = 'failed' AND o.early IS NULL GROUP BY 1, 2, 3, 4",
    ));
    let rows = first.bind_payments(payments, |key| key).fetch_all(&mut **tx).await?;
    rows.iter().map(|row| Ok((payment_key(row)?, row.try_get("inbox_id")?))).collect()
}

/// The events that are held behind dead letters of the payments with these IDs.
pub async fn held_behind(tx: &mut Tx, payment_ids: &[&str]) -> Result<Vec<InboxId>> {
    let held = sqlx::query_scalar(
        "SELECT inbox_id FROM hookledger.outcomes WHERE payment_id = ANY ($1) AND outcome = 'behind_dead_letter' ORDER BY 1",
    );
    Ok(held.bind(payment_ids).fetch_all(&mut **tx).await?)
}
