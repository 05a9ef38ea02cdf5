//! Reads a month's entries as a stream. Postgres does the summing and sorting, on disk if need be.

use futures_util::{Stream, TryStreamExt};

use super::period::Period;
use crate::db::browse::Scope;
use crate::db::{Error, Result, Tx};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::accounting::entry::{Grouping, Heading, SingleTransfer};
use crate::domain::accounting::month::Month;
use crate::domain::money::Currency;

pub struct Selection<'a> {
    pub period: &'a Period,
    pub scope: &'a Scope,
    pub grouping: Grouping,
    /// Values money in the book currency where there is a rate, and leaves the deposits out.
    pub is_in_book_currency: bool,
}

impl Selection<'_> {
    pub fn mode(&self) -> Mode {
        self.scope.mode.unwrap_or(self.period.mode)
    }
}

/// Some transfers of one entry, between the same two accounts.
pub struct Summed {
    day: i32,
    is_late: bool,
    provider: String,
    account: String,
    payout_id: Option<String>,
    effect_key: Option<String>,
    kind: Option<String>,
    payment_id: Option<String>,
    effective_at: Option<Timestamp>,
    pub currency: Currency,
    pub debit_account: String,
    pub credit_account: String,
    pub amount: i64,
    pub transfer_count: i64,
    /// The payment or payout of one of them.
    pub example: String,
}

impl Summed {
    pub fn heading(&self, month: Month) -> Heading {
        Heading {
            date: month.day(self.day),
            is_late: self.is_late,
            provider: self.provider.clone(),
            account: self.account.clone(),
            currency: self.currency,
            payout_id: self.payout_id.clone(),
            transfer: self.single_transfer(),
        }
    }

    fn single_transfer(&self) -> Option<SingleTransfer> {
        Some(SingleTransfer {
            effect_key: self.effect_key.clone()?,
            kind: self.kind.clone()?,
            payment_id: self.payment_id.clone(),
            effective_at: self.effective_at?,
        })
    }
}

pub fn read<'a>(
    tx: &'a mut Tx,
    selection: &Selection<'_>,
) -> impl Stream<Item = Result<Summed>> + Unpin + use<'a> {
    let Selection { period, scope, .. } = selection;
    let book_currency = period.settings.currency;
    let converts_to = book_currency.filter(|_| selection.is_in_book_currency);

    sqlx::query_file_as!(
        Summed,
        "src/db/months/entries.sql",
        period.starts_at,
        period.ends_at,
        period.after_ledger_id(),
        period.last.ledger,
        period.after_settlement_id(),
        period.last.settlement,
        &period.day_starts,
        period.month.first_day(),
        period.closing.is_some(),
        selection.mode().into_str(),
        scope.provider,
        scope.account,
        selection.grouping.into_str(),
        converts_to.map(Currency::code),
        selection.is_in_book_currency,
    )
    .fetch(&mut **tx)
    .map_err(Error::from)
}
