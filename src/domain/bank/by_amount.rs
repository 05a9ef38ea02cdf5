//! Matches by currency and exact amount, where that is unique in both directions.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;

use super::days::DaySpan;
use super::evidence::{Basis, Entry, EntryId, Leg};
use super::pairing::Pairing;
use crate::domain::account::{EntityKey, Mode};
use crate::domain::money::Currency;
use crate::domain::settlement::payout::{Payout, PayoutStatus};

/// A leg that has no entry yet.
struct Awaited<'a> {
    payout: &'a EntityKey,
    currency: Currency,
    amount: i64,
    window: DaySpan,
}

/// Most failed payouts never reach the bank, and are sent again with the same amount. So they are
/// no rivals of the others, and get only what none of those could be.
pub fn pair(pairing: &mut Pairing) {
    let standing = awaited_deposits(pairing, |status| !status.is_undone());
    pair_where_unique(pairing, &standing);

    let failed = awaited_deposits(pairing, |status| status == PayoutStatus::Failed);
    pair_where_unique(pairing, &failed);

    let returns = awaited_returns(pairing);
    pair_where_unique(pairing, &returns);
}

fn awaited_deposits<'a>(
    pairing: &Pairing<'a>,
    has_turn: fn(PayoutStatus) -> bool,
) -> Vec<Awaited<'a>> {
    // An entry that has a seller's amount is most likely somebody else's.
    let mut strangers: BTreeSet<_> = pairing.evidence.unproven_sellers.iter().collect();
    for matched in pairing
        .matches
        .values()
        .filter(|it| it.basis != Basis::Amount)
    {
        strangers.remove(&matched.payout.account);
    }

    let mut awaited = Vec::new();
    for (key, payout) in &pairing.evidence.payouts {
        let is_open = pairing.booked_on(key, Leg::Deposit).is_none();
        let is_for_our_bank = payout.goes_to_bank && !strangers.contains(&key.account);
        if is_open && is_for_our_bank && has_turn(payout.status) {
            awaited.push(Awaited::new(key, payout, Leg::Deposit));
        }
    }
    awaited
}

/// Only what was deposited can be returned, and not before that.
fn awaited_returns<'a>(pairing: &Pairing<'a>) -> Vec<Awaited<'a>> {
    let mut awaited = Vec::new();
    for (key, payout) in &pairing.evidence.payouts {
        if payout.status == PayoutStatus::Failed
            && pairing.booked_on(key, Leg::Return).is_none()
            && let Some(deposited_on) = pairing.booked_on(key, Leg::Deposit)
        {
            let mut returned = Awaited::new(key, payout, Leg::Return);
            returned.window.first = returned.window.first.max(deposited_on);
            awaited.push(returned);
        }
    }
    awaited
}

impl<'a> Awaited<'a> {
    fn new(key: &'a EntityKey, payout: &Payout, leg: Leg) -> Self {
        Self {
            payout: key,
            currency: payout.currency,
            amount: leg.amount(payout),
            window: leg.window(payout.arrival_date),
        }
    }
}

/// Every entry that fits any of these is out of reach of later turns.
fn pair_where_unique<'a>(pairing: &mut Pairing<'a>, awaited: &[Awaited<'a>]) {
    let free = FreeEntries::of(pairing);
    let mut takers = BTreeMap::<EntryId, usize>::new();
    let mut with_one_entry = Vec::new();

    for leg in awaited {
        let mut fitting = free.fitting(leg);
        fitting.retain(|entry| !pairing.evidence.is_rejected(entry.id, leg.payout));
        for entry in &fitting {
            *takers.entry(entry.id).or_default() += 1;
        }
        match fitting[..] {
            [] => {}
            [entry] => with_one_entry.push((leg.payout, entry)),
            _ => _ = pairing.ambiguous.insert(leg.payout),
        }
    }

    for (payout, entry) in with_one_entry {
        if takers[&entry.id] == 1 {
            pairing.add(entry, payout, Basis::Amount);
        } else {
            pairing.ambiguous.insert(payout);
        }
    }
    pairing.set_aside.extend(takers.into_keys());
}

struct FreeEntries<'a> {
    entries: &'a BTreeMap<EntryId, Entry>,
    sorted: BTreeSet<(Mode, Currency, i64, NaiveDate, EntryId)>,
}

impl<'a> FreeEntries<'a> {
    fn of(pairing: &Pairing<'a>) -> Self {
        let entries = &pairing.evidence.entries;
        let free = entries.values().filter(|entry| pairing.is_free(entry));
        let sorted = free.map(|it| (it.mode, it.currency, it.amount, it.booked_on, it.id));
        Self {
            entries,
            sorted: sorted.collect(),
        }
    }

    fn fitting(&self, leg: &Awaited) -> Vec<&'a Entry> {
        if leg.window.first > leg.window.last {
            return Vec::new();
        }
        let bound = |day, id| (leg.payout.account.mode, leg.currency, leg.amount, day, id);
        let first = bound(leg.window.first, EntryId::MIN);
        let last = bound(leg.window.last, EntryId::MAX);
        let fitting = self.sorted.range(first..=last);
        fitting.map(|(.., id)| &self.entries[id]).collect()
    }
}
