//! Finds the events about one customer.
//!
//! 1. Every stored body is searched for those that name the customer.
//! 2. From what those name, and from the rows that have the customer, links lead to all their
//!    payments, subscriptions and invoices.
//! 3. The events of those are theirs too, and so are the events without facts that name one.
//! 4. So are the items that repeat one of those in a request which is kept for somebody else.

use std::collections::{BTreeMap, BTreeSet};

use super::ownership::{ids_in, true_account};
use super::repeats::{self, Item};
use crate::db::retention::customers;
use crate::db::retention::repeats::Place;
use crate::db::retention::search::{self, Span, StoredBody};
use crate::db::{self, Db};
use crate::domain::InboxId;
use crate::domain::account::Account;
use crate::domain::facts::Facts;
use crate::providers::customers::NamedIds;

/// How many events one statement searches.
const EVENTS_A_SPAN: i64 = 2000;
/// How many IDs one statement is given.
pub const IDS_AT_ONCE: usize = 200;

/// The bodies of one account that hold a customer's ID.
#[derive(Default)]
pub struct Sightings {
    /// The events whose body, or whose conflict's body, names the customer, each with the other IDs
    /// in those bodies.
    pub events: BTreeMap<InboxId, BTreeSet<String>>,
    /// The items that name the customer in a request which is kept for another event.
    repeats: Vec<Item>,
    /// The events that hold the ID, and cannot be read.
    pub unreadable: BTreeSet<InboxId>,
}

impl Sightings {
    /// The events under which something names the customer.
    pub fn holders(&self) -> BTreeSet<InboxId> {
        let of_repeats = self.repeats.iter().map(|item| item.found_under);
        self.events.keys().copied().chain(of_repeats).collect()
    }

    fn links(&self) -> BTreeSet<String> {
        let in_events = self.events.values().flatten();
        let in_repeats = self.repeats.iter().flat_map(|item| &item.named.links);
        in_events.chain(in_repeats).cloned().collect()
    }

    fn add_event(&mut self, id: InboxId, links: BTreeSet<String>, entity_id: Option<String>) {
        let known_links = self.events.entry(id).or_default();
        known_links.extend(links);
        known_links.extend(entity_id);
    }
}

/// What is known to be one customer's.
pub struct Belongings {
    /// The IDs of their payments, subscriptions and invoices, and the payments' other names.
    pub names: BTreeSet<String>,
    /// Those of the names that are found without any body.
    pub names_from_rows: BTreeSet<String>,
    pub events: Vec<InboxId>,
    pub repeats: Vec<Item>,
    /// Events that are tied to the customer, and whose own body names only somebody else.
    pub of_other_customers: BTreeSet<InboxId>,
}

/// Searches all accounts.
pub async fn sightings(db: &Db, customer_id: &str) -> db::Result<BTreeMap<Account, Sightings>> {
    let names_them = |named: &NamedIds| named.has_customer(customer_id);
    let mut by_account: BTreeMap<Account, Sightings> = BTreeMap::new();
    let mut items = Vec::new();

    for span in spans(db).await? {
        let mut tx = db.snapshot().await?;

        let note_event = |body: StoredBody| match ids_in(&body) {
            Some(named) if names_them(&named) => {
                let sightings = by_account.entry(true_account(&body)).or_default();
                sightings.add_event(body.id, named.links, body.entity_id);
            }
            Some(_) => {}
            None => note_unreadable(&mut by_account, &body),
        };
        search::each_body_with(&mut tx, span, customer_id, note_event).await?;

        let note_conflict = |body: StoredBody| {
            if ids_in(&body).is_none() {
                note_unreadable(&mut by_account, &body);
            }
            for item in repeats::items_of(Place::Conflict(body.row_id), &body, names_them) {
                if item.own_conflict().is_none() {
                    items.push(item);
                    continue;
                }
                let sightings = by_account.entry(item.account).or_default();
                sightings.add_event(body.id, item.named.links, body.entity_id.clone());
            }
        };
        search::each_conflict_with(&mut tx, span, customer_id, note_conflict).await?;

        let note_batch = |body: StoredBody| {
            items.extend(repeats::items_of(
                Place::Body(body.row_id),
                &body,
                names_them,
            ));
        };
        search::each_batch_with(&mut tx, span, customer_id, note_batch).await?;
        tx.commit().await?;
    }

    for item in repeats::among(db, items).await? {
        let sightings = by_account.entry(item.account.clone()).or_default();
        sightings.repeats.push(item);
    }
    Ok(by_account)
}

fn note_unreadable(by_account: &mut BTreeMap<Account, Sightings>, body: &StoredBody) {
    let sightings = by_account.entry(body.account()).or_default();
    sightings.unreadable.insert(body.id);
}

/// The whole inbox, in pieces. The last has no end.
async fn spans(db: &Db) -> db::Result<Vec<Span>> {
    let mut conn = db.conn().await?;
    let mut spans = Vec::new();
    let mut after = 0;
    while let Some(last) = db::events::nth_after(&mut conn, after, EVENTS_A_SPAN).await? {
        spans.push(Span { after, last });
        after = last;
    }

    let last = InboxId::MAX;
    spans.push(Span { after, last });
    Ok(spans)
}

/// One customer, in the account that gives their ID its meaning.
pub struct Search<'a> {
    pub db: &'a Db,
    pub account: &'a Account,
    pub customer_id: &'a str,
}

impl Search<'_> {
    pub async fn belongings(&self, sightings: &Sightings) -> db::Result<Belongings> {
        let names_from_rows = self.names_from_rows().await?;
        let mut names = self.follow(&sightings.links(), &names_from_rows).await?;
        names.extend(names_from_rows.iter().cloned());

        // Those without facts come first, so that none is missed which a worker books meanwhile.
        let mut events = self.events_without_facts_naming(&names).await?;
        let listed_names = Vec::from_iter(names.iter().cloned());
        events.extend(self.events_filed_under(&listed_names).await?);
        events.extend(sightings.events.keys());

        let mut events = Vec::from_iter(events);
        let of_other_customers = self.of_other_customers(&events).await?;
        events.retain(|id| !of_other_customers.contains(id));

        let repeats = self.repeats(&names, &of_other_customers).await?;
        Ok(Belongings {
            names,
            names_from_rows,
            events,
            repeats,
            of_other_customers,
        })
    }

    async fn names_from_rows(&self) -> db::Result<BTreeSet<String>> {
        let mut tx = self.db.snapshot().await?;
        let entities = customers::entities_of(&mut tx, self.account, self.customer_id).await?;
        tx.commit().await?;

        let entities = BTreeSet::from_iter(entities);
        self.follow(&entities, &BTreeSet::new()).await
    }

    /// Follows links until they lead to nothing new, and returns the names that it has come to. It
    /// stops at the `known` names, and at what is another customer's.
    pub async fn follow(
        &self,
        links: &BTreeSet<String>,
        known: &BTreeSet<String>,
    ) -> db::Result<BTreeSet<String>> {
        let Self {
            db,
            account,
            customer_id,
        } = *self;

        let mut seen = links - known;
        let mut names = BTreeSet::new();
        let mut to_visit = Vec::from_iter(seen.clone());
        while !to_visit.is_empty() {
            let ids = to_visit.split_off(to_visit.len().saturating_sub(IDS_AT_ONCE));

            let mut tx = db.snapshot().await?;
            let theirs = customers::entities_among(&mut tx, account, customer_id, &ids).await?;
            let mut linked = customers::linked_to(&mut tx, account, &theirs).await?;
            for event in customers::filed_under(&mut tx, account, &theirs).await? {
                linked.extend(event.facts.iter().flat_map(names_in));
            }
            tx.commit().await?;

            names.extend(theirs);
            linked.retain(|id| !known.contains(id) && seen.insert(id.clone()));
            to_visit.extend(linked);
        }
        Ok(names)
    }

    async fn events_without_facts_naming(
        &self,
        names: &BTreeSet<String>,
    ) -> db::Result<BTreeSet<InboxId>> {
        let mut events = BTreeSet::new();
        if names.is_empty() {
            return Ok(events);
        }

        let mut note = |body: StoredBody| {
            let names_one = ids_in(&body).is_some_and(|named| !named.links.is_disjoint(names));
            if names_one && true_account(&body) == *self.account {
                events.insert(body.id);
            }
        };
        let provider = &self.account.provider;
        for span in spans(self.db).await? {
            let mut tx = self.db.snapshot().await?;
            search::each_body_without_facts(&mut tx, span, provider, &mut note).await?;
            tx.commit().await?;
        }
        Ok(events)
    }

    async fn events_filed_under(&self, names: &[String]) -> db::Result<Vec<InboxId>> {
        let mut events = Vec::new();
        for some_names in names.chunks(IDS_AT_ONCE) {
            let mut tx = self.db.snapshot().await?;
            let filed = customers::filed_under(&mut tx, self.account, some_names).await?;
            tx.commit().await?;
            events.extend(filed.iter().map(|event| event.id));
        }
        Ok(events)
    }

    /// The customer's items that do not go with one of their events.
    async fn repeats(
        &self,
        names: &BTreeSet<String>,
        of_other_customers: &BTreeSet<InboxId>,
    ) -> db::Result<Vec<Item>> {
        let is_theirs = |named: &NamedIds| {
            if named.is_of_other_customer_than(self.customer_id) {
                return false;
            }
            named.has_customer(self.customer_id) || !named.links.is_disjoint(names)
        };

        let mut items = Vec::new();
        let provider = &self.account.provider;
        for span in spans(self.db).await? {
            let mut tx = self.db.snapshot().await?;
            let note_conflict = |body: StoredBody| {
                items.extend(repeats::items_of(
                    Place::Conflict(body.row_id),
                    &body,
                    is_theirs,
                ));
            };
            search::each_conflict(&mut tx, span, provider, note_conflict).await?;
            let note_batch = |body: StoredBody| {
                items.extend(repeats::items_of(
                    Place::Body(body.row_id),
                    &body,
                    is_theirs,
                ));
            };
            search::each_batch(&mut tx, span, provider, note_batch).await?;
            tx.commit().await?;
        }

        // A conflict goes with its event, unless that is somebody else's and it names this customer.
        let goes_by_itself = |item: &Item| {
            of_other_customers.contains(&item.found_under)
                && item.named.has_customer(self.customer_id)
        };
        items.retain(|item| item.account == *self.account);
        items.retain(|item| item.own_conflict().is_none() || goes_by_itself(item));
        repeats::among(self.db, items).await
    }

    /// A payment or a subscription can have changed hands.
    async fn of_other_customers(&self, events: &[InboxId]) -> db::Result<BTreeSet<InboxId>> {
        let mut of_others = BTreeSet::new();
        let mut note = |body: StoredBody| {
            let named = ids_in(&body).unwrap_or_default();
            if named.is_of_other_customer_than(self.customer_id) {
                of_others.insert(body.id);
            }
        };
        for ids in events.chunks(IDS_AT_ONCE) {
            let mut tx = self.db.snapshot().await?;
            search::each_body_of(&mut tx, ids, &mut note).await?;
            tx.commit().await?;
        }
        Ok(of_others)
    }
}

/// What the facts are about, and the payments that they say pay an invoice.
fn names_in(facts: &Facts) -> Vec<String> {
    let mut names: Vec<String> = facts.names().map(str::to_owned).collect();
    for billing in facts.of_billing() {
        names.extend(billing.paid_through.iter().cloned());
    }
    names
}
