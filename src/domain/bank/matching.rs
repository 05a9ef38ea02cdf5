//! The rule: a person's word first, then a reference, then an amount that is unique.

use std::collections::BTreeSet;

use super::evidence::{Basis, EntryId, Evidence, Matches};
use super::pairing::Pairing;
use super::{by_amount, by_reference};
use crate::domain::account::EntityKey;

/// A payout's matches depend on nothing that is more steps away than this, where a step leads from
/// a payout to an entry that could be its own, and on to that entry's other payouts.
///
/// The longest way is that of a return: to a rival for it, whose deposit has a rival, which is named
/// by an entry, which names a further payout.
pub const STEPS_OF_INFLUENCE: usize = 4;

#[derive(Debug, PartialEq)]
pub struct Decision {
    pub matches: Matches,
    /// The payouts that an entry fits, but not alone. A person has to choose.
    pub ambiguous: BTreeSet<EntityKey>,
}

pub fn decide(evidence: &Evidence) -> Decision {
    let mut pairing = Pairing::new(evidence);
    for (entry, payout) in &evidence.confirmed {
        keep(&mut pairing, *entry, payout, Basis::Person);
    }
    keep_those_of_closed_months(&mut pairing);
    by_reference::pair(&mut pairing);
    by_amount::pair(&mut pairing);

    Decision {
        matches: pairing.matches,
        ambiguous: pairing.ambiguous.into_iter().cloned().collect(),
    }
}

/// No later rival withdraws such a match. A person still can.
fn keep_those_of_closed_months(pairing: &mut Pairing) {
    let evidence = pairing.evidence;
    let Some(closed_until) = evidence.closed_until else {
        return;
    };

    let chosen_by_people: BTreeSet<_> = evidence.confirmed.values().collect();
    for (id, earlier) in &evidence.earlier {
        let entry = evidence.entries.get(id);
        let is_closed = entry.is_some_and(|entry| entry.booked_on <= closed_until);
        let is_overruled = evidence.is_rejected(*id, &earlier.payout)
            || chosen_by_people.contains(&earlier.payout);
        if is_closed && earlier.basis == Basis::Amount && !is_overruled {
            keep(pairing, *id, &earlier.payout, Basis::Amount);
        }
    }
}

/// Adds a match that is settled already, as long as both its sides are there and still fit.
fn keep<'a>(pairing: &mut Pairing<'a>, entry: EntryId, key: &'a EntityKey, basis: Basis) {
    let evidence = pairing.evidence;
    if let Some(entry) = evidence.entries.get(&entry)
        && let Some(payout) = evidence.payouts.get(key)
        && pairing.is_free(entry)
        && entry.can_belong_to(key, payout)
    {
        pairing.add(entry, key, basis);
    }
}
