//! What one run erases, and in which order.
//!
//! Some payments are tied to a customer only by a body that names both. The next run must find what
//! this one leaves, whether it is killed or has to spare a body. So what names the customer goes
//! last, and stays for as long as it leads to something that stays.

use std::collections::BTreeSet;

use super::ownership::ids_in;
use super::repeats::Item;
use super::search::{Belongings, IDS_AT_ONCE, Search, Sightings};
use crate::db::retention::search::{self, StoredBody};
use crate::db::retention::unbooked::{self, UnbookedEvent};
use crate::db::{self, Db};
use crate::domain::InboxId;
use crate::services::correction::Correction;

/// The fields are in the order of their erasure.
#[derive(Default)]
pub struct Plan<'a> {
    /// The repeats that only a link ties to the customer.
    pub linked_repeats: Vec<&'a Item>,
    /// Those that name the customer come last.
    pub events: Vec<InboxId>,
    pub naming_repeats: Vec<&'a Item>,
}

impl<'a> Plan<'a> {
    /// Each body that has to stay becomes a problem of `correction`.
    pub async fn make(
        search: &Search<'_>,
        sightings: &Sightings,
        belongings: &'a Belongings,
        correction: &mut Correction,
    ) -> db::Result<Self> {
        let db = search.db;
        let spared = spare_unbooked(db, belongings, correction).await?;
        let is_spared = |item: &Item| item.kept_for.iter().any(|id| spared.contains(id));
        let names_them = |item: &Item| item.named.has_customer(search.customer_id);
        let is_sighted = |id: &InboxId| sightings.events.contains_key(id);

        // The names by which the next run has to find what stays.
        let mut needed = BTreeSet::new();
        let (sighted, linked): (Vec<InboxId>, Vec<InboxId>) =
            belongings.events.iter().copied().partition(is_sighted);
        let (linked_and_spared, linked): (Vec<InboxId>, Vec<InboxId>) =
            linked.into_iter().partition(|id| spared.contains(id));
        needed.extend(names_leading_to(db, &linked_and_spared, &belongings.names).await?);
        for item in &belongings.repeats {
            if is_spared(item) && !names_them(item) {
                needed.extend(&item.named.links & &belongings.names);
            }
        }
        let needed = &needed - &belongings.names_from_rows;

        let mut plan = Self {
            events: linked,
            ..Self::default()
        };
        for id in sighted {
            if spared.contains(&id) {
                continue;
            }
            if leads_to(search, belongings, &sightings.events[&id], &needed).await? {
                correction.add_problem(why_a_lead_stays(id));
            } else {
                plan.events.push(id);
            }
        }

        let erased = BTreeSet::from_iter(plan.events.iter().copied());
        for item in &belongings.repeats {
            let goes_with_its_request = item.kept_for.iter().all(|id| erased.contains(id));
            if goes_with_its_request || is_spared(item) {
                continue;
            }

            if !names_them(item) {
                plan.linked_repeats.push(item);
            } else if leads_to(search, belongings, &item.named.links, &needed).await? {
                correction.add_problem(why_a_lead_stays(item.found_under));
            } else {
                plan.naming_repeats.push(item);
            }
        }
        Ok(plan)
    }

    /// The events whose bodies or conflicts it changes.
    pub fn touched_events(&self) -> impl Iterator<Item = InboxId> {
        let repeats = self.linked_repeats.iter().chain(&self.naming_repeats);
        let of_repeats = repeats.flat_map(|item| &item.kept_for);
        self.events.iter().chain(of_repeats).copied()
    }
}

/// The events that may hold unbooked money, among the customer's and those that hold a repeat.
async fn spare_unbooked(
    db: &Db,
    belongings: &Belongings,
    correction: &mut Correction,
) -> db::Result<BTreeSet<InboxId>> {
    let mut candidates = belongings.events.clone();
    candidates.extend(belongings.repeats.iter().flat_map(|item| &item.kept_for));
    candidates.sort_unstable();
    candidates.dedup();

    let mut spared = BTreeSet::new();
    for ids in candidates.chunks(IDS_AT_ONCE) {
        let mut tx = db.snapshot().await?;
        for event in unbooked::among(&mut tx, ids).await? {
            spared.insert(event.id);
            correction.add_problem(why_it_stays(&event));
        }
        tx.commit().await?;
    }
    Ok(spared)
}

/// Those of `names` through which these events may have been found.
async fn names_leading_to(
    db: &Db,
    events: &[InboxId],
    names: &BTreeSet<String>,
) -> db::Result<BTreeSet<String>> {
    let mut leading = BTreeSet::new();
    let mut note = |body: StoredBody| {
        let mut ids = ids_in(&body).unwrap_or_default().links;
        ids.extend(body.entity_id);
        if ids.is_disjoint(names) {
            // Only its facts or its look-up tie it to a name, which can be any.
            leading.clone_from(names);
        }
        leading.extend(&ids & names);
    };
    for ids in events.chunks(IDS_AT_ONCE) {
        let mut tx = db.snapshot().await?;
        search::each_body_of(&mut tx, ids, &mut note).await?;
        tx.commit().await?;
    }
    Ok(leading)
}

async fn leads_to(
    search: &Search<'_>,
    belongings: &Belongings,
    links: &BTreeSet<String>,
    needed: &BTreeSet<String>,
) -> db::Result<bool> {
    if needed.is_empty() {
        return Ok(false);
    }
    let reached = search.follow(links, &belongings.names_from_rows).await?;
    Ok(!reached.is_disjoint(needed))
}

fn why_a_lead_stays(id: InboxId) -> String {
    format!(
        "event {id} keeps its body, since that leads from the customer to a body that has to stay. \
         It goes when you erase again"
    )
}

pub fn why_it_stays(event: &UnbookedEvent) -> String {
    let id = event.id;
    let (Some(unapplied), Some(status)) = (event.unapplied_id, &event.unapplied_status) else {
        let mismatch = event.mismatch.unwrap_or_default();
        return format!(
            "event {id} keeps its body, since its money is not booked. Close mismatch {mismatch}, \
             and erase again"
        );
    };

    let which = if unapplied == id {
        "it".to_owned()
    } else {
        format!("event {unapplied} of the same request")
    };
    let remedy = match status.as_str() {
        "processing" | "waiting" => "Erase again once a worker has applied it",
        "held" => "Release or discard it, and erase again",
        _ => "Replay or discard it, and erase again",
    };
    format!("event {id} keeps its body, since {which} is {status} and not applied yet. {remedy}")
}
