use super::{BindKeys, Result, Tx, column};
use crate::domain::ledger::Transfer;

/// A trigger adds the transfers to the balances, which all workers share, so this is written last.
pub async fn append(tx: &mut Tx, transfers: &[Transfer]) -> Result<()> {
    if transfers.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "INSERT INTO hookledger.ledger_transfers (payment_id, provider, account, mode, effect_key, inbox_id, kind,
                                                  debit_account, credit_account, amount, currency, effective_at)
         SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]), unnest($4::text[]),
                unnest($5::text[]), unnest($6::bigint[]), unnest($7::text[]), unnest($8::text[]),
                unnest($9::text[]), unnest($10::bigint[]), unnest($11::text[]), unnest($12::timestamptz[])",
    )
    .bind_payments(transfers, |t| &t.payment)
    .bind(column(transfers, |t| t.effect_key.as_str()))
    .bind(column(transfers, |t| t.posting.inbox_id))
    .bind(column(transfers, |t| t.posting.kind()))
    .bind(column(transfers, |t| t.posting.debit_and_credit().0))
    .bind(column(transfers, |t| t.posting.debit_and_credit().1))
    .bind(column(transfers, |t| t.posting.change.abs()))
    .bind(column(transfers, |t| t.posting.currency.code()))
    .bind(column(transfers, |t| t.posting.effective_at))
    .execute(&mut **tx)
    .await?;
    Ok(())
}
