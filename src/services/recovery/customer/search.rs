//! Finds the events about one customer.
//!
//! 1. Every stored body is searched for those that name the customer.
//! 2. From what those name, and from the rows that have the customer, links lead to all their
//!    payments, subscriptions and invoices.
//! 3. The events of those are theirs too, and so are the events without facts that name one.

use std::collections::{BTreeMap, BTreeSet};

use crate::db::retention::customers;
use crate::db::retention::search::{self, Span, StoredBody};
use crate::db::{self, Db};
use crate::domain::InboxId;
use crate::domain::account::Account;
use crate::domain::facts::Facts;
use crate::providers::customers::NamedIds;
use crate::providers::{self, Meaning, StoredEvent};
use crate::services::translation;

/// How many events one statement searches.
const EVENTS_A_SPAN: i64 = 2000;
/// How many IDs one statement is given.
pub const IDS_AT_ONCE: usize = 200;

/// The bodies of one account that hold a customer's ID.
#[derive(Default)]
pub struct Sightings {
    /// The events whose body, or whose conflict's body, names the customer.
    pub events: BTreeSet<InboxId>,
    /// The events that hold the ID, and cannot be read.
    pub unreadable: BTreeSet<InboxId>,
    /// The other IDs in the bodies that name the customer.
    links: BTreeSet<String>,
}

/// What is known to be one customer's.
pub struct Belongings {
    /// The IDs of their payments, subscriptions and invoices, and the payments' other names.
    pub names: Vec<String>,
    pub events: Vec<InboxId>,
    /// Events that are tied to the customer, and whose own body names only somebody else.
    pub of_other_customers: BTreeSet<InboxId>,
}

/// Searches all accounts.
pub async fn sightings(db: &Db, customer_id: &str) -> db::Result<BTreeMap<Account, Sightings>> {
    let mut by_account: BTreeMap<Account, Sightings> = BTreeMap::new();
    let mut note = |body: StoredBody| match ids_in(&body) {
        Some(named) if named.has_customer(customer_id) => {
            let sightings = by_account.entry(true_account(&body)).or_default();
            sightings.events.insert(body.id);
            sightings.links.extend(named.links);
            sightings.links.extend(body.entity_id);
        }
        Some(_) => {}
        None => {
            let sightings = by_account.entry(body.account()).or_default();
            sightings.unreadable.insert(body.id);
        }
    };

    for span in spans(db).await? {
        let mut tx = db.snapshot().await?;
        search::each_body_with(&mut tx, span, customer_id, &mut note).await?;
        search::each_conflict_with(&mut tx, span, customer_id, &mut note).await?;
        tx.commit().await?;
    }
    Ok(by_account)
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

fn ids_in(body: &StoredBody) -> Option<NamedIds> {
    let provider = providers::named(&body.provider)?;
    provider.customer_fields().read(&body.payload)
}

/// An event that came to an endpoint of the wrong mode is about a customer of its own mode.
fn true_account(body: &StoredBody) -> Account {
    let account = body.account();
    if !is_of_wrong_mode(body, &account) {
        return account;
    }
    Account {
        provider: account.provider,
        name: body.account_in_other_mode.clone().unwrap_or(account.name),
        mode: account.mode.other(),
    }
}

fn is_of_wrong_mode(body: &StoredBody, account: &Account) -> bool {
    if body.has_facts {
        return false;
    }
    if body.is_marked_wrong_mode {
        return true;
    }

    // The marker of an event that is queued, held or discarded does not say.
    let stored = StoredEvent::new(&body.payload, body.mode, body.received_at);
    translation::translate(account, body.source, &stored) == Ok(Meaning::WrongMode)
}

/// One customer, in the account that gives their ID its meaning.
pub struct Search<'a> {
    pub db: &'a Db,
    pub account: &'a Account,
    pub customer_id: &'a str,
}

impl Search<'_> {
    pub async fn belongings(&self, sightings: &Sightings) -> db::Result<Belongings> {
        let names = self.names(&sightings.links).await?;

        // Those without facts come first, so that none is missed which a worker books meanwhile.
        let mut events = self.events_without_facts_naming(&names).await?;
        let names = Vec::from_iter(names);
        events.extend(self.events_filed_under(&names).await?);
        events.extend(&sightings.events);

        let mut events = Vec::from_iter(events);
        let of_other_customers = self.of_other_customers(&events).await?;
        events.retain(|id| !of_other_customers.contains(id));
        Ok(Belongings {
            names,
            events,
            of_other_customers,
        })
    }

    /// Follows links until they lead to nothing new. It stops at what is another customer's.
    async fn names(&self, in_their_bodies: &BTreeSet<String>) -> db::Result<BTreeSet<String>> {
        let Self {
            db,
            account,
            customer_id,
        } = *self;

        let mut tx = db.snapshot().await?;
        let mut seen = in_their_bodies.clone();
        seen.extend(customers::entities_of(&mut tx, account, customer_id).await?);
        tx.commit().await?;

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
            linked.retain(|id| seen.insert(id.clone()));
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
