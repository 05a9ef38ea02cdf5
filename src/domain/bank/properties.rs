//! Random payouts and entries. Few amounts and days make them meet often.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::days::DaySpan;
use super::evidence::{Basis, Evidence, Leg, Match};
use super::matching::decide;
use super::tests::World;
use crate::domain::settlement::payout::PayoutStatus;

#[derive(Clone, Debug)]
enum Thing {
    Payout {
        number: usize,
        amount: i64,
        day: u64,
        has_failed: bool,
    },
    Entry {
        amount: i64,
        day: u64,
        names: Option<usize>,
    },
}

fn things() -> impl Strategy<Value = Vec<Thing>> {
    let amount = || select(&[1000, 1000, 999, 500, -1000][..]);
    let payouts = vec((amount(), 0..20u64, prop::bool::weighted(0.2)), 0..6);
    let entries = vec(
        (amount(), 0..20u64, prop::option::weighted(0.3, 0..6usize)),
        0..8,
    );

    (payouts, entries).prop_map(|(payouts, entries)| {
        let mut things = Vec::new();
        for (number, (amount, day, has_failed)) in payouts.into_iter().enumerate() {
            things.push(Thing::Payout {
                number,
                amount,
                day,
                has_failed,
            });
        }
        for (amount, day, names) in entries {
            things.push(Thing::Entry { amount, day, names });
        }
        things
    })
}

/// Adds one thing after another, and matches after each, as the matcher does.
fn played(things: &[Thing]) -> Evidence {
    let mut world = World::default();
    for (id, thing) in (1..).zip(things) {
        match *thing {
            Thing::Payout {
                number,
                amount,
                day,
                has_failed,
            } => {
                let payout = world.payout(&format!("po_{number}"), amount, day);
                if has_failed {
                    payout.status = PayoutStatus::Failed;
                }
            }
            Thing::Entry { amount, day, names } => {
                let text = names.map_or(String::new(), |number| format!("po_{number}"));
                world.entry(id, amount, day, &text);
            }
        }
        world.evidence.earlier = decide(&world.with_mentions()).matches;
    }
    world.with_mentions()
}

/// The matches without the entries' row numbers, which do depend on the order.
fn result(evidence: &Evidence) -> (BTreeSet<String>, BTreeSet<String>) {
    let decision = decide(evidence);
    let mut matches = BTreeSet::new();
    for (id, matched) in &decision.matches {
        matches.insert(format!("{:?} {matched:?}", evidence.entries[id].likeness()));
    }
    let ambiguous = decision.ambiguous.into_iter().map(|payout| payout.id);
    (matches, ambiguous.collect())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_order_gives_the_same_matches(
        (things, shuffled) in things().prop_flat_map(|all| (Just(all.clone()), Just(all).prop_shuffle()))
    ) {
        prop_assert_eq!(result(&played(&things)), result(&played(&shuffled)));
    }

    #[test]
    fn a_match_by_amount_has_no_rival_on_either_side(things in things()) {
        let evidence = played(&things);
        let matches = &evidence.earlier;
        let is_named = |id| evidence.mentions.iter().any(|mention| mention.entry == id);

        let mut legs = BTreeSet::new();
        for (id, matched) in matches {
            let (entry, payout) = (&evidence.entries[id], &evidence.payouts[&matched.payout]);
            let leg = Leg::of(entry, payout);
            prop_assert!(legs.insert((&matched.payout, leg)), "a leg has two entries");
            if matched.basis != Basis::Amount {
                continue;
            }
            prop_assert_eq!(entry.amount, leg.amount(payout));
            prop_assert!(leg.window(payout.arrival_date).contains(entry.booked_on));
            if payout.status == PayoutStatus::Failed {
                continue;
            }

            let window = DaySpan::of_deposit(payout.arrival_date);
            for other in evidence.entries.values().filter(|other| other.id != *id) {
                let fits = other.amount == payout.amount && window.contains(other.booked_on);
                prop_assert!(!fits || is_named(other.id), "entry {} fits too", other.id);
            }
            for (key, other) in evidence.payouts.iter().filter(|(key, _)| **key != matched.payout) {
                let fits = other.amount == entry.amount
                    && other.status == PayoutStatus::Paid
                    && DaySpan::of_deposit(other.arrival_date).contains(entry.booked_on);
                let has_reference = |it: &Match| it.payout == *key && it.basis == Basis::Reference;
                prop_assert!(!fits || matches.values().any(has_reference), "{key} fits too");
            }
        }
    }
}
