//! Where the engine meets its subjects.
//!
//! A **subject** has facts, a merge that ignores order, a state, and the transfers and messages
//! that follow from a change of state. Each of its **entities**, such as one payment, has a key.
//! All else is the engine's, and is written once: claiming, isolation of bad events, dead letters,
//! holds, look-ups, mismatches, `audit`, `rebuild` and `discard`.
//!
//! This file lists all that the engine asks of a subject. A new subject is a private folder here,
//! and a field or an arm in each item below. It is also the only place where one subject meets
//! another: orders follow their payments, and payments follow billing through [`links`].

// What the subjects share.
mod corrections;
mod differences;
mod outcomes;

// The subjects.
mod billing;
mod links;
mod orders;
mod payments;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

pub use orders::booking::LockedOrders;
pub use payments::lookups::{API_BEHIND, Lag};

use super::correction::Correction;
use super::lookup_requests::LookupRequests;
use super::translation::{RereadEvent, TranslatedEvent};
use crate::config::Config;
use crate::db::locks::IfBusy;
use crate::db::{self, Session, Tx};
use crate::domain::account::{Account, EntityKey, Subject};
use crate::domain::announce::Trigger;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::effect::Effect;
use crate::domain::entries::NewEntries;
use crate::domain::facts::Facts;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::order::OrderKey;
use crate::domain::outcome::Outcome;
use crate::domain::payment::event_facts::EventFacts;
use crate::domain::{InboxId, Timestamp};
use crate::providers::api::Answers;
use billing::locking::LockedBilling;
use corrections::CorrectionRules;
use links::Relinking;
use payments::booking::LockedPayments;
use payments::rederive::StoredPayments;

// Booking

/// The entities that a batch of events is about, or can change, locked and read.
pub struct LockedEntities {
    payments: LockedPayments,
    orders: LockedOrders,
    billing: LockedBilling,
    /// The other payments whose links can change.
    followers: LockedPayments,
    now: Timestamp,
}

impl LockedEntities {
    /// It only tries the locks of the entities that the events name, so that a busy one holds up no
    /// other. Whoever wants to wait for those locks them first. `if_busy` is for the entities that
    /// follow from them, which nobody knows beforehand.
    pub async fn lock(
        tx: &mut Tx,
        events: &[TranslatedEvent],
        now: Timestamp,
        if_busy: IfBusy,
    ) -> db::Result<Self> {
        let payments = LockedPayments::try_lock(tx, events, now).await?;

        let billing_facts: Vec<(&Account, &BillingFacts)> =
            events.iter().flat_map(billing_facts_of).collect();
        let payment_facts = events
            .iter()
            .filter_map(|event| Some((payments.resolve(event.entity()?), event.facts()?)));
        let possible_links = links::possible_links(payments.payments(), payment_facts);
        let mut billing = LockedBilling::new(if_busy);
        billing.lock(tx, &billing_facts, &possible_links).await?;

        let is_held = |key: &EntityKey| payments.payments().contains_key(key);
        let followers = Relinking::by_facts(&billing, &billing_facts)
            .lock_followers(tx, &mut billing, is_held, if_busy, now)
            .await?;
        billing.spread_busy(payments.busy().chain(followers.busy()));

        let mut order_keys = payments.possible_orders(events);
        let registrations = events
            .iter()
            .filter(|event| event.subject() == Subject::Orders);
        order_keys.extend(registrations.flat_map(TranslatedEvent::names));

        let mut orders = LockedOrders::default();
        orders.lock(tx, order_keys, if_busy).await?;
        Ok(Self {
            payments,
            orders,
            billing,
            followers,
            now,
        })
    }

    /// The entity that a name stands for.
    pub fn resolve(&self, name: EntityKey) -> EntityKey {
        self.payments.resolve(name)
    }

    /// Whether another transaction has an entity that the event can change.
    pub fn must_wait(&self, event: &TranslatedEvent) -> bool {
        let is_busy = |name: EntityKey| match event.subject() {
            Subject::Payments => self.payments.is_busy(name),
            Subject::Orders => self.orders.is_busy(&name),
        };
        if event.names().any(is_busy) || self.has_busy_billing(event) {
            return true;
        }

        // Nearly every batch ends here.
        if !self.orders.is_any_busy() {
            return false;
        }
        let order_keys = self.payments.possible_orders_of(event);
        order_keys.iter().any(|key| self.orders.is_busy(key))
    }

    fn has_busy_billing(&self, event: &TranslatedEvent) -> bool {
        if !self.billing.is_any_busy() {
            return false;
        }
        let payments = event.names().map(|name| self.resolve(name));
        let of_billing = billing_facts_of(event).map(|(account, facts)| account.entity(&facts.id));
        let mut names = payments.chain(of_billing);
        names.any(|name| self.billing.is_busy(&name))
    }

    /// Merges an event's facts, and adds the messages and transfers that follow to `entries`. On
    /// failure nothing has changed.
    pub fn apply(
        &mut self,
        event: &TranslatedEvent,
        facts: &Facts,
        entries: &mut NewEntries,
    ) -> Result<Effect, Failure> {
        match facts {
            Facts::Payment(of_payment) => {
                // Billing comes first, so that the payment's message has the links that it brings.
                let mut billing_effect = Effect::NoChange;
                if !of_payment.billing.is_empty() {
                    self.payments
                        .batch
                        .check(&event.stored.account, of_payment)?;
                    billing_effect = self.billing.apply(event, facts, self.now, entries);
                }

                let billing = &self.billing.batch;
                match self.payments.apply(event, of_payment, billing, entries)? {
                    Effect::NoChange => Ok(billing_effect),
                    effect => Ok(effect),
                }
            }
            Facts::Billing { .. } => Ok(self.billing.apply(event, facts, self.now, entries)),
            Facts::Order(registration) => {
                let key = event.stored.account.entity(&registration.reference);
                let trigger = Trigger::of_event(event.id(), self.now, event.announce);
                self.orders
                    .register(&key, &registration.terms, event.id(), trigger);
                Ok(Effect::Registered)
            }
        }
    }

    /// For an event whose money is booked already: merges the rest of its facts.
    pub fn add_billing_and_links(
        &mut self,
        event: &TranslatedEvent,
        facts: &Facts,
        entries: &mut NewEntries,
    ) -> Effect {
        let effect = self.billing.apply(event, facts, self.now, entries);
        if let Some(of_payment) = facts.of_payment() {
            let key = self.resolve(event.stored.account.payment(&of_payment.payment));
            let billing = &self.billing.batch;
            self.payments.batch.add_links(&key, of_payment, billing);
        }
        effect
    }

    /// For an event whose look-up's answer is booked by now. That answer may have taken for history
    /// what the event reports as news.
    pub fn announce_what_was_found(&mut self, event: &TranslatedEvent, entries: &mut NewEntries) {
        self.payments.announce_what_was_found(event, entries);
    }

    /// For each merged event, once the whole batch is applied. The subject can have the event wait,
    /// and can ask for look-ups.
    pub fn follow_up(
        &self,
        key: &EntityKey,
        event: &TranslatedEvent,
        outcome: &mut Outcome,
        lookups: &mut LookupRequests,
        config: &Config,
    ) {
        self.billing.follow_up(event, outcome, lookups);
        if event.subject() == Subject::Payments && !event.is_only_about_billing() {
            self.payments
                .follow_up(key, event, outcome, lookups, config);
        }
    }

    /// Writes the entities that have changed, and their mismatches. Those that follow from others
    /// change only now, and add their messages to `entries`.
    pub async fn save(mut self, tx: &mut Tx, entries: &mut NewEntries) -> db::Result<()> {
        self.billing.save(tx).await?;
        links::save(tx, &mut self.followers, &self.billing, entries).await?;
        let touched_references =
            links::save(tx, &mut self.payments, &self.billing, entries).await?;
        self.orders.follow_payments(tx, touched_references).await?;
        self.orders.save(tx, self.now, entries).await?;
        Ok(())
    }
}

/// The billing facts that the event gives to merge, each with its account.
fn billing_facts_of(event: &TranslatedEvent) -> impl Iterator<Item = (&Account, &BillingFacts)> {
    let to_merge = event.billing_facts().iter().filter(|of| of.tell_anything());
    to_merge.map(|facts| (&event.stored.account, facts))
}

/// The keys of the entities that these names are aliases of.
pub async fn alias_targets(tx: &mut Tx, names: &BTreeSet<EntityKey>) -> db::Result<Vec<EntityKey>> {
    db::payments::alias_targets(tx, names).await
}

// Look-ups

/// Finds out whether the answer about `target_id`, which gives these facts, is behind a signed
/// notice.
pub async fn find_lag(
    conn: &mut Session,
    account: &Account,
    target_id: &str,
    answers: &Answers,
    facts: &EventFacts,
) -> db::Result<Option<Lag>> {
    payments::lookups::find_lag(conn, account, target_id, answers, facts).await
}

/// The revision of the entity that these facts are about, or 0 if it is not stored.
pub async fn revision(tx: &mut Tx, account: &Account, facts: &EventFacts) -> db::Result<i64> {
    payments::lookups::revision(tx, account, facts).await
}

/// Names what an event with a weak signature claims, and the provider's answer does not bear out.
/// `reported` is the movement that the event was sent to report.
pub fn contradiction(
    claim: &EventFacts,
    reported: Option<Movement>,
    answer: Option<&EventFacts>,
) -> Option<&'static str> {
    payments::lookups::contradiction(claim, reported, answer)
}

// Audit

const PAYMENT_IDS_A_PAGE: i64 = 400;
/// Most of them are those of payments, and registrations are small.
const IDS_A_PAGE_OF_ORDERS: i64 = 2000;

/// Some IDs of one subject's entities, in order.
pub struct PageOfIds {
    pub ids: Vec<String>,
    /// The next page begins after this. A short page is the last, since under live traffic an empty
    /// one might never come.
    pub goes_on_after: Option<String>,
}

/// How much an audit has checked so far.
#[derive(Clone, Copy, Default, Serialize)]
pub struct CheckedCounts {
    pub payments: u64,
    pub orders: u64,
    pub subscriptions: u64,
    pub invoices: u64,
    pub events: u64,
}

/// What an audit has found on one page of entities.
pub struct CheckedEntities {
    pub counts: CheckedCounts,
    pub problems: Vec<Problem>,
}

/// A difference between an entity and what its events give.
pub struct Problem {
    pub entity: EntityKey,
    pub text: String,
    /// Whether `rebuild` can mend it.
    pub is_mendable: bool,
}

impl Problem {
    fn mendable(entity: EntityKey, text: String) -> Self {
        Self {
            entity,
            text,
            is_mendable: true,
        }
    }
}

/// The next IDs that any of the subject's tables knows.
pub async fn ids_after(tx: &mut Tx, subject: Subject, after: &str) -> db::Result<PageOfIds> {
    match subject {
        Subject::Payments => {
            let ids = db::audit::payment_ids_after(tx, after, PAYMENT_IDS_A_PAGE).await?;
            let goes_on_after = ids.get(PAYMENT_IDS_A_PAGE as usize - 1).cloned();
            Ok(PageOfIds { ids, goes_on_after })
        }
        Subject::Orders => {
            let seen = db::audit::order_references_after(tx, after, IDS_A_PAGE_OF_ORDERS).await?;
            let last_of_full_page = seen.get(IDS_A_PAGE_OF_ORDERS as usize - 1);
            let goes_on_after = last_of_full_page.map(|(id, _)| id.clone());

            let of_orders = seen.into_iter().filter(|(_, is_order)| *is_order);
            let ids = of_orders.map(|(id, _)| id).collect();
            Ok(PageOfIds { ids, goes_on_after })
        }
    }
}

/// This ID, and those that it is an alias of in any account.
pub async fn ids_meant_by(tx: &mut Tx, subject: Subject, id: &str) -> db::Result<Vec<String>> {
    match subject {
        Subject::Payments => payments::audit::ids_meant_by(tx, id).await,
        Subject::Orders => Ok(vec![id.to_owned()]),
    }
}

/// Compares the entities with these IDs with what `events`, which are all of theirs, give.
pub async fn check(
    tx: &mut Tx,
    config: &Config,
    subject: Subject,
    ids: &[String],
    events: &[RereadEvent],
    checked: &mut CheckedEntities,
) -> db::Result<()> {
    match subject {
        Subject::Payments => {
            let payments = payments::audit::check(tx, ids, events, checked).await?;
            billing::audit::check(tx, config, ids, events, checked).await?;
            links::check(tx, &payments, checked).await
        }
        Subject::Orders => orders::audit::check(tx, ids, events, checked).await,
    }
}

// Rebuild and discard

/// Why some entities are derived again, and what the app is to hear of it.
#[derive(Default)]
pub struct Rederivation<'a> {
    /// The events that no longer count. Their own outcomes are left to the caller.
    pub discarded: &'a [InboxId],
    /// The events whose first body has made way for another. What that body has told the app is in
    /// doubt, as after a discard.
    pub replaced: &'a [InboxId],
    /// The provider's answers that are filed under the entities, and take effect only now.
    pub new_answers: &'a [InboxId],
    pub announcing: Announcing,
}

impl Rederivation<'_> {
    /// The events whose word no longer counts.
    fn discredited(&self) -> impl Iterator<Item = InboxId> {
        self.discarded.iter().chain(self.replaced).copied()
    }
}

/// Which corrections the app hears of.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Announcing {
    #[default]
    All,
    /// All but the sales that change because their events have another meaning now. The app has
    /// long dealt with those orders.
    AllButOldSales,
    Nothing,
}

/// Entities as they are stored, to be replaced by what their events give. The caller has locked
/// them.
#[derive(Default)]
pub struct StoredEntities {
    payments: StoredPayments,
    // The entities with these keys are read only when they are derived.
    billing_names: BTreeSet<EntityKey>,
    order_keys: BTreeSet<OrderKey>,
}

impl StoredEntities {
    /// Reads these entities too. Returns the keys of the entities that they are aliases of.
    pub async fn read(
        &mut self,
        tx: &mut Tx,
        keys: &BTreeSet<EntityKey>,
    ) -> db::Result<Vec<EntityKey>> {
        let is_order = |key: &EntityKey| key.account.subject() == Subject::Orders;
        let (mut order_keys, payment_keys): (_, BTreeSet<_>) =
            keys.iter().cloned().partition(is_order);
        self.order_keys.append(&mut order_keys);
        self.billing_names.extend(payment_keys.iter().cloned());
        self.payments.read(tx, &payment_keys).await
    }

    /// Replaces the entities by what `events`, which are all of theirs, give now. Returns the
    /// messages and transfers that make up the difference.
    pub async fn rederive(
        self,
        tx: &mut Tx,
        config: &Config,
        events: Vec<RereadEvent>,
        request: &Rederivation<'_>,
        correction: &mut Correction,
    ) -> db::Result<NewEntries> {
        let now = db::now(tx).await?;
        let (registrations, of_payments): (Vec<_>, Vec<_>) = events
            .into_iter()
            .partition(|event| event.subject() == Subject::Orders);

        // Billing is derived first, since the payments' links follow from it.
        let names = &self.billing_names;
        let mut billing = LockedBilling::new(IfBusy::Wait);
        let derived = billing
            .derive(tx, config, names, &of_payments, request)
            .await?;
        let payment_facts = of_payments.iter().filter_map(|event| {
            let facts = event.payment_facts()?;
            Some((event.account.payment(&facts.payment), facts))
        });
        let possible_links = links::possible_links(self.payments.payments(), payment_facts);
        billing.lock(tx, &[], &possible_links).await?;
        let mut followers = Relinking::by_derivation(&derived)
            .lock_followers(
                tx,
                &mut billing,
                |key| names.contains(key),
                IfBusy::Wait,
                now,
            )
            .await?;
        let mut old_links = BTreeMap::new();
        for (key, payment) in self.payments.payments().iter().chain(followers.payments()) {
            old_links.insert(key.clone(), payment.links.clone());
        }

        // All orders are locked before any destination, as a worker does it, or the two could
        // deadlock.
        let mut orders = LockedOrders::default();
        let mut order_keys = self.payments.possible_orders(&of_payments);
        order_keys.extend(self.order_keys.iter().cloned());
        orders.lock(tx, order_keys, IfBusy::Wait).await?;

        let mut entries = NewEntries::default();
        let rules = CorrectionRules::new(config, &of_payments, request, now);
        let corrected = billing.correct(derived, &rules, now, &mut entries);
        let discredited: HashSet<InboxId> = request.discredited().collect();
        billing.save(tx).await?;
        billing::rederive::finish(tx, &corrected, &discredited, correction).await?;

        let mut payments = self
            .payments
            .rederive(tx, config, of_payments, request, &billing.batch, correction)
            .await?;
        entries.append(&mut payments.entries);
        links::save_mentions(tx, &payments).await?;
        links::save(tx, &mut followers, &billing, &mut entries).await?;
        correction.payments += followers.batch.changed_payments().len() as u64;
        if !discredited.is_empty() {
            links::correct_messages(tx, &old_links, &payments.payments).await?;
            links::correct_messages(tx, &old_links, followers.payments()).await?;
        }

        let rules = CorrectionRules::new(config, &registrations, request, now);
        orders
            .register_anew(tx, &self.order_keys, registrations, request, &rules, now)
            .await?;
        orders
            .follow_payments(tx, payments.touched_references)
            .await?;
        let settled = orders.save(tx, now, &mut entries).await?;

        correction.orders += settled.visible_changes;
        correction.deliveries_canceled += settled.deliveries_canceled;
        Ok(entries)
    }
}
