//! Appending transfers to the ledger.

use super::columns::{EntityKeyColumns, column};
use super::{Result, Tx};
use crate::domain::ledger::Transfer;
use crate::domain::{InboxId, Timestamp};

struct TransferColumns<'a> {
    payment: EntityKeyColumns<'a>,
    effect_key: Vec<&'a str>,
    inbox_id: Vec<InboxId>,
    kind: Vec<&'static str>,
    debit_account: Vec<&'static str>,
    credit_account: Vec<&'static str>,
    amount: Vec<i64>,
    currency: Vec<&'static str>,
    effective_at: Vec<Timestamp>,
}

impl<'a> TransferColumns<'a> {
    fn of(transfers: &'a [Transfer]) -> Self {
        let postings = || transfers.iter().map(|transfer| &transfer.posting);
        let (debit_account, credit_account) =
            postings().map(|posting| posting.debit_and_credit()).unzip();
        Self {
            payment: EntityKeyColumns::of(transfers.iter().map(|transfer| &transfer.payment)),
            effect_key: column(transfers, |transfer| transfer.effect_key.as_str()),
            inbox_id: column(postings(), |posting| posting.inbox_id),
            kind: column(postings(), |posting| posting.kind()),
            debit_account,
            credit_account,
            amount: column(postings(), |posting| posting.change.abs()),
            currency: column(postings(), |posting| posting.currency.code()),
            effective_at: column(postings(), |posting| posting.effective_at),
        }
    }
}

/// A trigger adds the transfers to the balances, which all workers share, so this is written last.
pub async fn append(tx: &mut Tx, transfers: &[Transfer]) -> Result<()> {
    if transfers.is_empty() {
        return Ok(());
    }

    let columns = TransferColumns::of(transfers);
    sqlx::query!(
        "INSERT INTO hookledger.ledger_transfers
             (payment_id, provider, account, mode,
              effect_key, inbox_id, kind, debit_account,
              credit_account, amount, currency, effective_at)
         SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]), unnest($4::text[]),
                unnest($5::text[]), unnest($6::bigint[]), unnest($7::text[]), unnest($8::text[]),
                unnest($9::text[]), unnest($10::bigint[]), unnest($11::text[]),
                unnest($12::timestamptz[])",
        columns.payment.payment_id as _,
        columns.payment.provider as _,
        columns.payment.account as _,
        columns.payment.mode as _,
        columns.effect_key as _,
        &columns.inbox_id,
        columns.kind as _,
        columns.debit_account as _,
        columns.credit_account as _,
        &columns.amount,
        columns.currency as _,
        &columns.effective_at,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
