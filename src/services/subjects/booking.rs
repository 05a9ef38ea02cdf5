//! What booking asks of the subjects: lock and read these entities, apply these facts, save.

use std::collections::BTreeSet;

use super::links::{LockedLinks, relink};
use super::orders::booking::LockedOrders;
use super::payments::booking::LockedPayments;
use super::settlement::booking::LockedSettlement;
use crate::config::Config;
use crate::db::locks::IfBusy;
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::account::{EntityKey, Subject};
use crate::domain::announce::Trigger;
use crate::domain::effect::Effect;
use crate::domain::entries::NewEntries;
use crate::domain::facts::Facts;
use crate::domain::failure::Failure;
use crate::domain::outcome::Outcome;
use crate::services::lookup_requests::LookupRequests;
use crate::services::translation::TranslatedEvent;

/// The entities that a batch of events is about, or can change, locked and read.
pub struct LockedEntities {
    payments: LockedPayments,
    orders: LockedOrders,
    links: LockedLinks,
    settlement: LockedSettlement,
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
        let links = LockedLinks::for_events(tx, events, &payments, if_busy, now).await?;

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
            links,
            settlement: LockedSettlement::lock(tx, events, if_busy).await?,
            now,
        })
    }

    /// The entity that a name stands for.
    pub fn resolve(&self, name: EntityKey) -> EntityKey {
        self.payments.resolve(name)
    }

    /// Whether another transaction has an entity that the event can change.
    pub fn must_wait(&self, event: &TranslatedEvent) -> bool {
        if self.settlement.must_wait(event) {
            return true;
        }

        let is_busy = |name: EntityKey| match event.subject() {
            Subject::Payments => self.payments.is_busy(name),
            Subject::Orders => self.orders.is_busy(&name),
        };
        if event.names().any(is_busy) || self.links.must_wait(event, &self.payments) {
            return true;
        }

        // Nearly every batch ends here.
        if !self.orders.is_any_busy() {
            return false;
        }
        let order_keys = self.payments.possible_orders_of(event);
        order_keys.iter().any(|key| self.orders.is_busy(key))
    }

    /// Merges an event's facts, and adds the messages and transfers that follow to `entries`. On
    /// failure nothing has changed.
    pub fn apply(
        &mut self,
        event: &TranslatedEvent,
        facts: &Facts,
        entries: &mut NewEntries,
    ) -> Result<Effect, Failure> {
        let billing = &mut self.links.billing;
        match facts {
            Facts::Payment(of_payment) => {
                // Billing comes first, so that the payment's message has the links that it brings.
                let mut billing_effect = Effect::NoChange;
                if !of_payment.billing.is_empty() {
                    self.payments
                        .batch
                        .check(&event.stored.account, of_payment)?;
                    billing_effect = billing.apply(event, facts, self.now, entries);
                }

                match self
                    .payments
                    .apply(event, of_payment, &billing.batch, entries)?
                {
                    Effect::NoChange => Ok(billing_effect),
                    effect => Ok(effect),
                }
            }
            Facts::Billing { .. } => Ok(billing.apply(event, facts, self.now, entries)),
            Facts::Settlement { settlement } => {
                Ok(self.settlement.apply(event, settlement, entries))
            }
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
        let effect = self.links.billing.apply(event, facts, self.now, entries);
        if let Some(of_payment) = facts.of_payment() {
            let key = self.resolve(event.stored.account.payment(&of_payment.payment));
            let billing = &self.links.billing.batch;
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
        self.links.billing.follow_up(event, outcome, lookups);
        if event.may_be_about_a_payment() {
            self.payments
                .follow_up(key, event, outcome, lookups, config);
        }
    }

    /// Writes the entities that have changed, and their mismatches. Those that follow from others
    /// change only now, and add their messages to `entries`.
    pub async fn save(mut self, tx: &mut Tx, entries: &mut NewEntries) -> db::Result<()> {
        relink(&mut self.payments.batch, &self.links.billing, entries);
        self.links.save(tx, &self.payments.batch, entries).await?;
        let touched_references = self.payments.save(tx).await?;
        self.orders.follow_payments(tx, touched_references).await?;
        self.orders.save(tx, self.now, entries).await?;
        self.settlement.save(tx, entries).await
    }
}

/// The keys of the entities that these names are aliases of.
pub async fn alias_targets(tx: &mut Tx, names: &BTreeSet<EntityKey>) -> db::Result<Vec<EntityKey>> {
    db::payments::alias_targets(tx, names).await
}
