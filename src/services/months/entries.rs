//! Reads a month's entries one at a time, for an export.

use std::collections::{BTreeMap, BTreeSet};

use chrono::DateTime;
use futures_util::TryStreamExt;

use crate::db::browse::Scope;
use crate::db::months::contents::{self, AccountSum};
use crate::db::months::entries::{self, Selection, Summed};
use crate::db::months::period::Period;
use crate::domain::accounting::entry::Entry;
use crate::domain::money::Currency;
use crate::services::{Context, Error};

const MOST_EXAMPLES: usize = 3;
/// 4000 BC, in seconds since 1970. Postgres has no time that is much older.
const BEFORE_ALL_TRANSFERS: i64 = -188_000_000_000;

/// The transfers that were read, by the currency in which they would be exported.
pub type CurrencyCounts = BTreeMap<Currency, CurrencyCount>;

#[derive(Default)]
pub struct CurrencyCount {
    pub transfers: u64,
    /// Some of their payments and payouts.
    pub examples: BTreeSet<String>,
}

impl CurrencyCount {
    fn add(&mut self, row: &Summed) {
        self.transfers += row.transfer_count.unsigned_abs();
        if self.examples.len() < MOST_EXAMPLES {
            self.examples.insert(row.example.clone());
        }
    }
}

/// Gives each entry to `write`, in the order of their dates.
pub async fn for_each(
    context: &Context,
    selection: &Selection<'_>,
    mut write: impl FnMut(&Entry) -> Result<(), Error>,
) -> Result<CurrencyCounts, Error> {
    let mut counts = CurrencyCounts::new();
    let mut current: Option<Entry> = None;

    let mut tx = context.db.begin_long().await?;
    let mut rows = entries::read(&mut tx, selection);
    while let Some(row) = rows.try_next().await? {
        counts.entry(row.currency).or_default().add(&row);

        let heading = row.heading(selection.period.month);
        if let Some(finished) = current.take_if(|entry| entry.heading != heading) {
            write(&finished)?;
        }
        let entry = current.get_or_insert_with(|| Entry::new(heading));
        entry.add(row.debit_account, row.credit_account, row.amount);
    }
    drop(rows);
    tx.rollback().await?;

    if let Some(last) = current {
        write(&last)?;
    }
    Ok(counts)
}

/// The sums of all months before this one.
pub async fn opening_balances(
    context: &Context,
    period: &Period,
    scope: &Scope,
) -> Result<Vec<AccountSum>, Error> {
    let all_before = Period {
        starts_at: DateTime::from_timestamp(BEFORE_ALL_TRANSFERS, 0).expect("a valid time"),
        ends_at: period.starts_at,
        after: None,
        last: period.after.unwrap_or(period.last),
        ..period.clone()
    };

    let mut tx = context.db.begin_long().await?;
    let sums = contents::sums(&mut tx, &all_before, scope).await?;
    tx.rollback().await?;
    Ok(sums)
}
