//! The matches so far, while the rules are applied one after another.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;

use super::evidence::{Basis, Entry, EntryId, Evidence, Leg, Match, Matches};
use crate::domain::account::EntityKey;

pub struct Pairing<'a> {
    pub evidence: &'a Evidence,
    pub matches: Matches,
    /// The payouts that an entry fits, but not alone.
    pub ambiguous: BTreeSet<&'a EntityKey>,
    /// The entries that name a payout, and so are no other's.
    pub set_aside: BTreeSet<EntryId>,
    /// The day of each leg that has an entry.
    booked: BTreeMap<(&'a EntityKey, Leg), NaiveDate>,
}

impl<'a> Pairing<'a> {
    pub fn new(evidence: &'a Evidence) -> Self {
        Self {
            evidence,
            matches: Matches::new(),
            ambiguous: BTreeSet::new(),
            set_aside: BTreeSet::new(),
            booked: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, entry: &Entry, payout: &'a EntityKey, basis: Basis) {
        let leg = Leg::of(entry, &self.evidence.payouts[payout]);
        let day = self.booked.entry((payout, leg)).or_insert(entry.booked_on);
        *day = entry.booked_on.min(*day);

        let payout = payout.clone();
        self.matches.insert(entry.id, Match { payout, basis });
    }

    pub fn booked_on(&self, payout: &'a EntityKey, leg: Leg) -> Option<NaiveDate> {
        self.booked.get(&(payout, leg)).copied()
    }

    pub fn is_free(&self, entry: &Entry) -> bool {
        entry.amount != 0
            && !self.matches.contains_key(&entry.id)
            && !self.set_aside.contains(&entry.id)
    }
}
