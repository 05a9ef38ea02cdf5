//! Reads the payouts and entries around a change, so that matching costs the same however long the
//! history is.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;

use crate::db::bank::deposits::{self, LastSeen};
use crate::db::bank::neighbours::{self, Search};
use crate::db::bank::{matches, mentions};
use crate::db::{self, Session};
use crate::domain::account::{Account, EntityKey};
use crate::domain::bank::days::DaySpan;
use crate::domain::bank::evidence::{Entry, EntryId, Evidence, Leg};
use crate::domain::bank::matching::STEPS_OF_INFLUENCE;
use crate::domain::money::Currency;
use crate::domain::settlement::payout::PayoutRecord;
use crate::providers;

#[derive(Default)]
pub struct Neighbourhood {
    /// The payouts whose matches the change can alter. Some may be gone.
    pub affected: BTreeSet<EntityKey>,
    /// All that bears on those. It is not complete for the others that it holds.
    pub evidence: Evidence,
    pub records: BTreeMap<EntityKey, PayoutRecord>,
    pub last_seen: BTreeMap<EntityKey, LastSeen>,
}

impl Neighbourhood {
    /// `once_naming` are the entries that have named the changed payouts.
    pub async fn around(
        conn: &mut Session,
        changed: &[EntityKey],
        once_naming: Vec<EntryId>,
    ) -> db::Result<Self> {
        let mut neighbourhood = Self::default();
        neighbourhood.evidence.closed_until = matches::closed_until(conn).await?;

        let mut reached = BTreeSet::from_iter(changed.iter().cloned());
        let mut frontier = changed.to_vec();
        let mut further_entries = once_naming;
        // As far as the change can bear, and as far again for what bears on those.
        for step in 0..=2 * STEPS_OF_INFLUENCE {
            if frontier.is_empty() {
                break;
            }
            if step <= STEPS_OF_INFLUENCE {
                neighbourhood.affected.extend(frontier.iter().cloned());
            }

            let further = std::mem::take(&mut further_entries);
            let new_entries = neighbourhood.read(conn, &frontier, further).await?;
            frontier = payouts_near(conn, &new_entries).await?;
            frontier.retain(|payout| reached.insert(payout.clone()));
        }

        for account in by_account(&reached).into_keys() {
            if is_unproven_seller(conn, account).await? {
                neighbourhood
                    .evidence
                    .unproven_sellers
                    .insert(account.clone());
            }
        }
        Ok(neighbourhood)
    }

    /// Only these payouts, with their own entries.
    pub async fn of(conn: &mut Session, payouts: &[EntityKey]) -> db::Result<Self> {
        let mut neighbourhood = Self::default();
        neighbourhood.read(conn, payouts, Vec::new()).await?;
        Ok(neighbourhood)
    }

    /// Adds these payouts, and the entries that could be theirs. Returns the entries that are new.
    async fn read(
        &mut self,
        conn: &mut Session,
        keys: &[EntityKey],
        mut entry_ids: Vec<EntryId>,
    ) -> db::Result<Vec<Entry>> {
        let mut searches = BTreeSet::new();
        for (key, record) in read_payouts(conn, keys).await? {
            let payout = record.payout.clone();
            searches.extend(legs(
                &key,
                payout.currency,
                payout.amount,
                payout.arrival_date,
            ));
            self.evidence.payouts.insert(key.clone(), payout);
            self.records.insert(key, record);
        }
        // It may have been a rival where it was before.
        for (key, seen) in deposits::last_seen(conn, keys).await? {
            searches.extend(legs(&key, seen.currency, seen.amount, seen.arrival_date));
            self.last_seen.insert(key, seen);
        }
        entry_ids.extend(self.read_ties(conn, keys).await?);

        let mut entries = neighbours::entries(conn, &searches, &entry_ids).await?;
        let known = &mut self.evidence.entries;
        entries.retain(|entry| known.insert(entry.id, entry.clone()).is_none());
        Ok(entries)
    }

    /// Adds the mentions, matches and decisions of these payouts, and returns their entries.
    async fn read_ties(
        &mut self,
        conn: &mut Session,
        keys: &[EntityKey],
    ) -> db::Result<Vec<EntryId>> {
        let evidence = &mut self.evidence;
        let mut entry_ids = Vec::new();

        for mention in mentions::of_payouts(conn, keys).await? {
            entry_ids.push(mention.entry);
            evidence.mentions.push(mention);
        }
        for (entry, matched) in matches::of_payouts(conn, keys).await? {
            entry_ids.push(entry);
            evidence.earlier.insert(entry, matched);
        }
        for decision in matches::decisions_on(conn, keys).await? {
            entry_ids.push(decision.entry);
            if decision.is_match {
                evidence.confirmed.insert(decision.entry, decision.payout);
            } else {
                let rejected = evidence.rejected.entry(decision.entry).or_default();
                rejected.insert(decision.payout);
            }
        }
        Ok(entry_ids)
    }
}

fn legs(key: &EntityKey, currency: Currency, amount: i64, arrival_date: NaiveDate) -> [Search; 2] {
    [(Leg::Deposit, amount), (Leg::Return, -amount)].map(|(leg, amount)| Search {
        mode: key.account.mode,
        currency,
        amount,
        days: leg.window(arrival_date),
    })
}

async fn payouts_near(conn: &mut Session, entries: &[Entry]) -> db::Result<Vec<EntityKey>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }

    let mut searches = BTreeSet::new();
    for entry in entries {
        let search = |amount, days| Search {
            mode: entry.mode,
            currency: entry.currency,
            amount,
            days,
        };
        let day = entry.booked_on;
        searches.insert(search(entry.amount, DaySpan::arrivals_deposited_on(day)));
        searches.insert(search(-entry.amount, DaySpan::arrivals_returned_on(day)));
    }
    let ids: Vec<EntryId> = entries.iter().map(|entry| entry.id).collect();
    neighbours::payouts(conn, &searches, &ids).await
}

/// Those of these payouts that are stored.
pub async fn read_payouts(
    conn: &mut Session,
    keys: &[EntityKey],
) -> db::Result<BTreeMap<EntityKey, PayoutRecord>> {
    let mut records = BTreeMap::new();
    for (account, ids) in by_account(keys) {
        for record in db::settlement::records::read_payouts(conn, account, &ids).await? {
            records.insert(account.entity(&record.payout.payout_id), record);
        }
    }
    Ok(records)
}

pub fn by_account<'k>(
    keys: impl IntoIterator<Item = &'k EntityKey>,
) -> BTreeMap<&'k Account, Vec<&'k str>> {
    let mut ids = BTreeMap::<&Account, Vec<&str>>::new();
    for key in keys {
        ids.entry(&key.account).or_default().push(&key.id);
    }
    ids
}

/// See [`Evidence::unproven_sellers`].
pub async fn is_unproven_seller(conn: &mut Session, account: &Account) -> db::Result<bool> {
    if !providers::is_connected_account(account) {
        return Ok(false);
    }
    Ok(!deposits::has_certain_match(conn, account).await?)
}
