//! Matches by a reference that both sides hold.
//!
//! Two files can list equal entries in different orders, so nobody knows which text is whose. A
//! payout therefore claims a group of equal entries, and gets one of them.

use std::collections::{BTreeMap, BTreeSet};

use super::days::DaySpan;
use super::evidence::{Basis, Entry, EntryId, Leg, Likeness, Mention, is_near};
use super::pairing::Pairing;
use crate::domain::account::EntityKey;
use crate::domain::settlement::payout::PayoutStatus;

/// The free entries of one day, amount and bank account.
#[derive(Default)]
struct Group<'a> {
    entries: Vec<&'a Entry>,
    mentions: Vec<&'a Mention>,
    claims: Vec<Claim<'a>>,
}

#[derive(Clone, Copy)]
struct Claim<'a> {
    payout: &'a EntityKey,
    has_exact_amount: bool,
}

type Groups<'a> = BTreeMap<Likeness<'a>, Group<'a>>;

pub fn pair(pairing: &mut Pairing) {
    let mut groups = groups_with_mentions(pairing);
    lay_claims(pairing, &mut groups);
    for group in groups.into_values() {
        share_out(pairing, group);
    }
}

fn groups_with_mentions<'a>(pairing: &Pairing<'a>) -> Groups<'a> {
    let evidence = pairing.evidence;
    let mut by_text = BTreeMap::<(EntryId, i64), Vec<&Mention>>::new();
    for mention in &evidence.mentions {
        let text = (mention.entry, mention.import);
        by_text.entry(text).or_default().push(mention);
    }

    let mut groups = Groups::new();
    for mentions in by_text.values() {
        for mention in mentions {
            let is_part_of_another = mentions
                .iter()
                .any(|other| mention.place.lies_within(other.place));
            if !is_part_of_another && counts(pairing, mention) {
                let likeness = evidence.entries[&mention.entry].likeness();
                groups.entry(likeness).or_default().mentions.push(mention);
            }
        }
    }

    for entry in evidence.entries.values() {
        if let Some(group) = groups.get_mut(&entry.likeness())
            && pairing.is_free(entry)
        {
            group.entries.push(entry);
        }
    }
    groups
}

/// A mention that could be a part of something else needs the amount to bear it out.
fn counts(pairing: &Pairing, mention: &Mention) -> bool {
    let evidence = pairing.evidence;
    let Some(entry) = evidence.entries.get(&mention.entry) else {
        return false;
    };
    let Some(payout) = evidence.payouts.get(&mention.payout) else {
        return false;
    };

    let reach = DaySpan::of_day(payout.arrival_date).reach_of_references();
    let expected = Leg::of(entry, payout).amount(payout);
    pairing.is_free(entry)
        && entry.can_belong_to(&mention.payout, payout)
        && reach.contains(entry.booked_on)
        && !evidence.is_rejected(entry.id, &mention.payout)
        && (mention.place.is_certain || is_near(entry.amount, expected))
}

/// Each leg claims the earliest group that names it and has its amount, or else the only group
/// that names it.
fn lay_claims<'a>(pairing: &mut Pairing<'a>, groups: &mut Groups<'a>) {
    let evidence = pairing.evidence;
    let mut naming = BTreeMap::<(&EntityKey, Leg), BTreeSet<Likeness>>::new();
    for mention in groups.values().flat_map(|group| &group.mentions) {
        let entry = &evidence.entries[&mention.entry];
        let leg = Leg::of(entry, &evidence.payouts[&mention.payout]);
        if pairing.booked_on(&mention.payout, leg).is_none() {
            let named = naming.entry((&mention.payout, leg)).or_default();
            named.insert(entry.likeness());
        }
    }

    for ((key, leg), likenesses) in naming {
        let payout = &evidence.payouts[key];
        let expected = leg.amount(payout);
        let exact = likenesses.iter().find(|(.., amount)| *amount == expected);

        // Such a debit is the bank's fee for the deposit.
        if exact.is_none() && leg == Leg::Return && payout.status != PayoutStatus::Failed {
            continue;
        }
        if exact.is_none() && likenesses.len() > 1 {
            pairing.ambiguous.insert(key);
            continue;
        }

        let chosen = exact.or(likenesses.first());
        if let Some(group) = chosen.and_then(|likeness| groups.get_mut(likeness)) {
            group.claims.push(Claim {
                payout: key,
                has_exact_amount: exact.is_some(),
            });
        }
    }
}

/// If the entries are too few, the claims with the exact amount come first. If they are too few
/// for those too, nobody gets one.
fn share_out<'a>(pairing: &mut Pairing<'a>, mut group: Group<'a>) {
    let mut granted = group.claims.clone();
    if granted.len() > group.entries.len() {
        granted.retain(|claim| claim.has_exact_amount);
    }
    if granted.len() > group.entries.len() {
        granted.clear();
    }

    let names = NamesOfEntries::of(&group.mentions);
    group.entries.sort_by_key(|entry| entry.occurrence);
    let mut refused: BTreeSet<_> = group.claims.iter().map(|claim| claim.payout).collect();
    let mut given_out = 0;
    for claim in granted {
        if let Some(entry) = best_entry(pairing, &group, &names, claim.payout) {
            pairing.add(entry, claim.payout, Basis::Reference);
            refused.remove(claim.payout);
            given_out += 1;
        }
    }
    pairing.ambiguous.extend(refused);

    group.entries.retain(|entry| pairing.is_free(entry));
    group.entries.sort_by_key(|entry| names.count(entry) == 0);
    let still_named = names.most_in_one_file.saturating_sub(given_out);
    let named_entries = group.entries.iter().take(still_named);
    pairing.set_aside.extend(named_entries.map(|it| it.id));
}

/// One whose own text names the payout, and the fewest others. Or else any.
fn best_entry<'a>(
    pairing: &Pairing<'a>,
    group: &Group<'a>,
    names: &NamesOfEntries,
    payout: &EntityKey,
) -> Option<&'a Entry> {
    let evidence = pairing.evidence;
    let is_open =
        |entry: &&Entry| pairing.is_free(entry) && !evidence.is_rejected(entry.id, payout);

    let naming_it = names.by_payout.get(payout).into_iter().flatten();
    let own = naming_it.map(|id| &evidence.entries[id]).filter(is_open);
    let best = own.min_by_key(|entry| (names.count(entry), entry.occurrence));
    best.or_else(|| group.entries.iter().copied().find(is_open))
}

/// Which entries of a group name which payouts.
#[derive(Default)]
struct NamesOfEntries<'a> {
    by_entry: BTreeMap<EntryId, BTreeSet<&'a EntityKey>>,
    by_payout: BTreeMap<&'a EntityKey, BTreeSet<EntryId>>,
    /// At least this many of the entries truly name a payout.
    most_in_one_file: usize,
}

impl<'a> NamesOfEntries<'a> {
    fn of(mentions: &[&'a Mention]) -> Self {
        let mut names = Self::default();
        let mut by_file = BTreeMap::<i64, BTreeSet<EntryId>>::new();
        for mention in mentions {
            let (entry, payout) = (mention.entry, &mention.payout);
            names.by_entry.entry(entry).or_default().insert(payout);
            names.by_payout.entry(payout).or_default().insert(entry);
            by_file.entry(mention.import).or_default().insert(entry);
        }
        names.most_in_one_file = by_file.values().map(BTreeSet::len).max().unwrap_or(0);
        names
    }

    fn count(&self, entry: &Entry) -> usize {
        self.by_entry.get(&entry.id).map_or(0, BTreeSet::len)
    }
}
