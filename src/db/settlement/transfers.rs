//! Reading and appending the transfers of settlement.

use std::collections::HashMap;

use crate::db::columns::column;
use crate::db::{Result, Session, Tx};
use crate::domain::account::Account;
use crate::domain::money::Currency;
use crate::domain::settlement::journal::{
    JournalTransfer, LedgerAccount, Links, Posting, Source, TransferKind,
};

/// All that one source has posted.
#[derive(Default)]
pub struct Booked {
    pub postings: Vec<Posting>,
    pub last_sequence: i32,
    /// Those of its last transfer.
    pub links: Links,
}

/// What these sources have posted, by the text of each source.
pub async fn booked(
    conn: &mut Session,
    account: &Account,
    sources: &[Source],
) -> Result<HashMap<String, Booked>> {
    let rows = sqlx::query!(
        r#"SELECT source AS "source!", sequence AS "sequence!", inbox_id, payment_id, payout_id,
                  kind AS "kind!: TransferKind", debit_account AS "debit!: LedgerAccount",
                  credit_account AS "credit!: LedgerAccount", amount AS "amount!",
                  currency AS "currency!: Currency", effective_at AS "effective_at!"
           FROM unnest($4::text[]) AS wanted (name),
                LATERAL (SELECT * FROM hookledger.settlement_transfers
                         WHERE (source, provider, account, mode) = (wanted.name, $1, $2, $3)
                         OFFSET 0) t"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        &column(sources, Source::to_string),
    )
    .fetch_all(conn)
    .await?;

    let mut by_source = HashMap::<String, Booked>::new();
    for row in rows {
        let booked = by_source.entry(row.source).or_default();
        booked.postings.push(Posting {
            effective_at: row.effective_at,
            kind: row.kind,
            debit: row.debit,
            credit: row.credit,
            currency: row.currency,
            amount: row.amount,
        });
        if row.sequence > booked.last_sequence {
            booked.last_sequence = row.sequence;
            booked.links = Links {
                inbox_id: row.inbox_id,
                payment_id: row.payment_id,
                payout_id: row.payout_id,
            };
        }
    }
    Ok(by_source)
}

/// All of `transfers` are the account's. A trigger adds them to the balances.
pub async fn append(tx: &mut Tx, account: &Account, transfers: &[JournalTransfer]) -> Result<()> {
    if transfers.is_empty() {
        return Ok(());
    }

    let links = || transfers.iter().map(|transfer| &transfer.links);
    let postings = || transfers.iter().map(|transfer| &transfer.posting);
    sqlx::query!(
        "INSERT INTO hookledger.settlement_transfers
             (provider, account, mode, source, sequence, inbox_id, payment_id, payout_id,
              kind, debit_account, credit_account, amount, currency, effective_at)
         SELECT $1, $2, $3, unnest($4::text[]), unnest($5::integer[]), unnest($6::bigint[]),
                unnest($7::text[]), unnest($8::text[]), unnest($9::text[]), unnest($10::text[]),
                unnest($11::text[]), unnest($12::bigint[]), unnest($13::text[]),
                unnest($14::timestamptz[])",
        account.provider,
        account.name,
        account.mode.into_str(),
        &column(transfers, |transfer| transfer.source.to_string()),
        &column(transfers, |transfer| transfer.sequence),
        column(links(), |links| links.inbox_id) as _,
        column(links(), |links| links.payment_id.as_deref()) as _,
        column(links(), |links| links.payout_id.as_deref()) as _,
        column(postings(), |posting| posting.kind.into_str()) as _,
        column(postings(), |posting| posting.debit.into_str()) as _,
        column(postings(), |posting| posting.credit.into_str()) as _,
        &column(postings(), |posting| posting.amount),
        column(postings(), |posting| posting.currency.code()) as _,
        &column(postings(), |posting| posting.effective_at),
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
