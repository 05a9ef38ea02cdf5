//! Joins the statements of one file that follow on from each other, wherever they stand in it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;

use chrono::NaiveDate;

use super::statement::StatementSummary;

/// Bounds the search where thousands of statements open with one balance.
const MOST_CANDIDATES: usize = 1000;

/// Statements of one account, each of which goes on from the one before.
pub struct Chain<'a> {
    /// Where each is among the statements of the file.
    pub places: Vec<usize>,
    pub first: &'a StatementSummary,
    pub last: &'a StatementSummary,
}

impl<'a> Chain<'a> {
    /// For each account, its statements as chains of one.
    pub fn by_account(statements: &'a [StatementSummary]) -> Vec<Vec<Self>> {
        let mut by_account = BTreeMap::<_, Vec<Self>>::new();
        for (place, statement) in statements.iter().enumerate() {
            let account = (&statement.account, statement.currency);
            by_account.entry(account).or_default().push(Self {
                places: vec![place],
                first: statement,
                last: statement,
            });
        }
        by_account.into_values().collect()
    }

    pub fn first_place(&self) -> usize {
        self.places[0]
    }

    pub fn last_place(&self) -> usize {
        self.places[self.places.len() - 1]
    }

    /// An entry that is dated back does not make it start earlier.
    pub fn start_day(&self) -> Option<NaiveDate> {
        self.first.start.day.max(self.first.first_day)
    }

    pub fn end_day(&self) -> Option<NaiveDate> {
        self.last.end.day.or(self.last.last_day)
    }

    fn days_apart(&self, next: &Self) -> Option<i64> {
        let between = next.start_day()? - self.end_day()?;
        Some(between.num_days().abs())
    }

    /// Appends to each chain one whose `start` is its `end`, and which `may_follow` it. Of several,
    /// it takes the nearest in days, and then the next in the file.
    pub fn join<Key: Hash + Eq>(
        chains: Vec<Self>,
        end: impl Fn(&Self) -> Key,
        start: impl Fn(&Self) -> Key,
        may_follow: impl Fn(&Self, &Self) -> bool,
    ) -> Vec<Self> {
        let mut by_start = HashMap::<Key, BTreeSet<usize>>::new();
        for (index, chain) in chains.iter().enumerate() {
            by_start.entry(start(chain)).or_default().insert(index);
        }

        let mut slots: Vec<Option<Self>> = chains.into_iter().map(Some).collect();
        for index in 0..slots.len() {
            // Out of its slot, it cannot follow itself.
            let Some(mut chain) = slots[index].take() else {
                continue;
            };
            let mut reached = index;
            while let Some(starting) = by_start.get_mut(&end(&chain)) {
                let in_order = starting.range(reached..).chain(starting.range(..reached));
                let nearest = in_order
                    .take(MOST_CANDIDATES)
                    .filter_map(|other| Some((*other, slots[*other].as_ref()?)))
                    .filter(|(_, next)| may_follow(&chain, next))
                    .min_by_key(|(_, next)| chain.days_apart(next));
                let Some((other, next)) = nearest else {
                    break;
                };

                chain.places.extend(&next.places);
                chain.last = next.last;
                starting.remove(&other);
                slots[other] = None;
                reached = other;
            }
            slots[index] = Some(chain);
        }
        slots.into_iter().flatten().collect()
    }
}
