//! Merges the settlement facts of a batch of events.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{NaiveTime, TimeDelta};

use crate::db::locks::IfBusy;
use crate::db::settlement::balances;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::Account;
use crate::domain::effect::Effect;
use crate::domain::entries::NewEntries;
use crate::domain::outcome::Source;
use crate::domain::settlement::facts::{ObservedBalance, SettlementFacts};
use crate::domain::settlement::message::{self, Occasion};
use crate::domain::settlement::payout::{Payout, PayoutStatus};
use crate::domain::settlement::records::RecordIds;
use crate::services::journal::{self, OpenRecords};
use crate::services::translation::TranslatedEvent;

/// A payout that a sync finds is history if it arrived longer ago than this.
const NEWS_FOR: TimeDelta = TimeDelta::days(14);

/// The lines and payouts that a batch tells of, in the accounts that are not busy.
#[derive(Default)]
pub struct LockedSettlement {
    accounts: BTreeMap<Account, OpenRecords>,
    balances: Vec<(Account, InboxId, ObservedBalance)>,
}

impl LockedSettlement {
    pub async fn lock(
        tx: &mut Tx,
        events: &[TranslatedEvent],
        if_busy: IfBusy,
    ) -> db::Result<Self> {
        let mut ids_by_account = BTreeMap::<&Account, RecordIds>::new();
        for event in events {
            if let Some(facts) = event.settlement_facts() {
                let ids = ids_by_account.entry(&event.stored.account).or_default();
                ids.add(facts);
            }
        }

        let mut locked = Self::default();
        if ids_by_account.is_empty() {
            return Ok(locked);
        }
        let names: BTreeSet<_> = ids_by_account
            .keys()
            .copied()
            .map(journal::lock_name)
            .collect();
        for name in db::locks::take(tx, names, if_busy).await?.held {
            let ids = ids_by_account.remove(&name.account).unwrap_or_default();
            let records = OpenRecords::read(tx, &name.account, ids).await?;
            locked.accounts.insert(name.account, records);
        }
        Ok(locked)
    }

    pub fn must_wait(&self, event: &TranslatedEvent) -> bool {
        event.settlement_facts().is_some() && !self.accounts.contains_key(&event.stored.account)
    }

    /// Merges an event's facts, and adds the messages that follow to `entries`.
    pub fn apply(
        &mut self,
        event: &TranslatedEvent,
        facts: &SettlementFacts,
        entries: &mut NewEntries,
    ) -> Effect {
        let account = &event.stored.account;
        let records = self.accounts.get_mut(account);
        let records = records.expect("an event of a busy account waits");

        let status_of = |records: &OpenRecords, told: &Payout| {
            let record = records.current.payouts.get(&told.payout_id)?;
            Some(record.payout.status)
        };
        let statuses_before: BTreeMap<&str, Option<PayoutStatus>> = facts
            .payouts
            .iter()
            .map(|told| (told.payout_id.as_str(), status_of(records, told)))
            .collect();
        let has_new_line =
            (facts.lines.iter()).any(|line| !records.current.lines.contains_key(&line.line_id));

        let has_news = records.current.merge(facts, event.id());
        records.note_unreadable(facts);
        if let Some(balance) = &facts.balance {
            let observed = (account.clone(), event.id(), balance.clone());
            self.balances.push(observed);
        }

        for (id, status_before) in statuses_before {
            let payout = &records.current.payouts[id].payout;
            if status_before != Some(payout.status) {
                announce(event, facts, payout, entries);
            }
        }

        if has_new_line && records.start.is_some() {
            Effect::Booked
        } else if has_news || facts.balance.is_some() {
            Effect::Updated
        } else if !facts.unreadable.is_empty() {
            Effect::Unbooked
        } else {
            Effect::NoChange
        }
    }

    /// Writes the records and their transfers. `entries` gets those only to report them.
    pub async fn save(self, tx: &mut Tx, entries: &mut NewEntries) -> db::Result<()> {
        for (account, inbox_id, balance) in &self.balances {
            balances::replace(tx, account, *inbox_id, Some(balance)).await?;
        }
        for records in self.accounts.into_values() {
            entries.posted.extend(records.save_news(tx).await?);
        }
        Ok(())
    }
}

/// Tells the app of a payout's new status, unless that is history.
fn announce(
    event: &TranslatedEvent,
    facts: &SettlementFacts,
    payout: &Payout,
    entries: &mut NewEntries,
) {
    let Some(message_type) = message::type_for(payout.status) else {
        return;
    };

    let arrived_at = payout.arrival_date.and_time(NaiveTime::MIN).and_utc();
    let was_only_found = event.stored.source == Source::Lookup;
    let happened_at = if was_only_found {
        arrived_at.max(payout.created_at).min(facts.told_at)
    } else {
        facts.told_at
    };
    let is_stale = facts.told_at - happened_at > NEWS_FOR;
    if is_stale || !event.announce.covers_event(happened_at) {
        return;
    }

    let occasion = Occasion {
        inbox_id: event.id(),
        at: facts.told_at,
        cause: event.announce.cause,
    };
    let account = &event.stored.account;
    let message = message::about(account, payout, message_type, occasion);
    entries.messages.push(message);
}
