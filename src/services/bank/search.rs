//! Looks for payouts in the texts of the entries that are within their reach.

use std::collections::BTreeMap;

use super::neighbourhood::read_payouts;
use crate::db::bank::mentions;
use crate::db::{self, Tx};
use crate::domain::account::{EntityKey, Mode};
use crate::domain::bank::days::{self, DaySpan};
use crate::domain::bank::evidence::{EntryId, Mention};
use crate::domain::bank::references::Finder;
use crate::domain::money::Currency;
use crate::domain::settlement::payout::Payout;

/// Replaces the mentions of these payouts. Returns the entries that named them before.
pub async fn find_mentions(tx: &mut Tx, keys: &[EntityKey]) -> db::Result<Vec<EntryId>> {
    let once_naming = mentions::forget(tx, keys).await?;

    let records = read_payouts(tx, keys).await?;
    let mut by_money = BTreeMap::<(Mode, Currency), BTreeMap<&EntityKey, &Payout>>::new();
    for (key, record) in &records {
        let money = (key.account.mode, record.payout.currency);
        by_money
            .entry(money)
            .or_default()
            .insert(key, &record.payout);
    }

    for ((mode, currency), payouts) in by_money {
        let found = search(tx, mode, currency, &payouts).await?;
        mentions::add(tx, &found).await?;
    }
    Ok(once_naming)
}

async fn search(
    tx: &mut Tx,
    mode: Mode,
    currency: Currency,
    payouts: &BTreeMap<&EntityKey, &Payout>,
) -> db::Result<Vec<Mention>> {
    let finder = Finder::new(payouts.iter().map(|(key, payout)| (*key, *payout)))
        .map_err(|error| db::Error::Failed(format!("too many references: {error}")))?;
    let reach = |payout: &Payout| DaySpan::of_day(payout.arrival_date).reach_of_references();

    let mut found = Vec::new();
    for days in days::joined(payouts.values().map(|payout| reach(payout)).collect()) {
        mentions::for_each_text(tx, mode, currency, days, |text| {
            for (payout, place) in finder.find(&text.reference) {
                if reach(payouts[payout]).contains(text.booked_on) {
                    found.push(Mention {
                        entry: text.entry,
                        import: text.import,
                        payout: payout.clone(),
                        place,
                    });
                }
            }
        })
        .await?;
    }
    Ok(found)
}
