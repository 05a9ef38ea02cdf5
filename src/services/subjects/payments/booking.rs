//! The payments of one batch of events: how they are read, and what an event does beyond its merge.

use std::collections::BTreeSet;

use super::references::possible_orders;
use super::save::save;
use crate::config::Config;
use crate::db::events::Event;
use crate::db::locks::IfBusy;
use crate::db::payments::{PaymentLocks, Payments};
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::account::PaymentKey;
use crate::domain::billing::batch::BillingBatch;
use crate::domain::effect::Effect;
use crate::domain::entries::NewEntries;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::domain::order::OrderKey;
use crate::domain::outcome::{EventStatus, Outcome, Source};
use crate::domain::payment::batch::{Linking, PaymentBatch, TouchedReference};
use crate::domain::payment::doubt::doubts;
use crate::domain::payment::event_facts::{EventFacts, SourcedFacts};
use crate::providers;
use crate::providers::api::LookupTarget;
use crate::services::lookup_requests::LookupRequests;
use crate::services::translation::TranslatedEvent;

pub struct LockedPayments {
    locks: PaymentLocks,
    pub(in crate::services::subjects) batch: PaymentBatch,
}

impl LockedPayments {
    /// Locks the payments that the events name, and reads as much of them as the events can touch.
    pub async fn try_lock(
        tx: &mut Tx,
        events: &[TranslatedEvent],
        now: Timestamp,
    ) -> db::Result<Self> {
        let names: BTreeSet<PaymentKey> = events
            .iter()
            .filter(|event| event.may_be_about_a_payment())
            .flat_map(TranslatedEvent::names)
            .collect();
        let (locks, payments) = db::payments::try_lock(tx, names.clone()).await?;
        let mut batch = PaymentBatch::new(payments, now);
        batch.retracted = db::payments::retracted(tx, &names, &batch.payments).await?;

        // A payment that an event shows to be an alias gives all its events to the true one.
        let future_aliases = payments_named_as_aliases(&batch, events);
        batch.histories = db::outcomes::histories(tx, &future_aliases).await?;

        let item_keys = item_keys(&batch, events);
        locks
            .load_items(tx, &mut batch.payments, &item_keys)
            .await?;
        Ok(Self { locks, batch })
    }

    /// Locks and reads stored payments whose money is not to change.
    pub async fn lock_rows(
        tx: &mut Tx,
        keys: &[PaymentKey],
        if_busy: IfBusy,
        now: Timestamp,
    ) -> db::Result<Self> {
        let (locks, payments) = db::payments::lock_rows(tx, keys, if_busy).await?;
        let batch = PaymentBatch::new(payments, now);
        Ok(Self { locks, batch })
    }

    pub fn payments(&self) -> &Payments {
        &self.batch.payments
    }

    pub fn busy(&self) -> impl Iterator<Item = PaymentKey> {
        self.locks.busy().cloned()
    }

    pub fn resolve(&self, name: PaymentKey) -> PaymentKey {
        self.batch.resolve(name)
    }

    pub fn is_busy(&self, name: PaymentKey) -> bool {
        self.locks.is_busy(&self.resolve(name))
    }

    /// The orders that these events' payments have, or can have once the events are applied.
    pub fn possible_orders(&self, events: &[TranslatedEvent]) -> BTreeSet<OrderKey> {
        let facts = events
            .iter()
            .filter_map(|event| Some((event.stored.account.mode, event.facts()?)));
        possible_orders(&self.batch.payments, facts)
    }

    /// The part of [`Self::possible_orders`] that this one event can change.
    pub fn possible_orders_of(&self, event: &TranslatedEvent) -> BTreeSet<OrderKey> {
        let payments = event
            .names()
            .filter_map(|name| self.batch.payments.get_key_value(&self.resolve(name)));
        let mode = event.stored.account.mode;
        possible_orders(payments, event.facts().map(|facts| (mode, facts)))
    }

    pub fn apply(
        &mut self,
        event: &TranslatedEvent,
        facts: &EventFacts,
        billing: &BillingBatch,
        entries: &mut NewEntries,
    ) -> Result<Effect, Failure> {
        let sourced = SourcedFacts {
            inbox_id: event.id(),
            event_facts: facts.clone(),
        };
        let account = &event.stored.account;
        let linking = Linking {
            billing,
            policy: event.billing_policy(),
        };
        let effect = self
            .batch
            .apply_linked(account, sourced, event.announce, linking)?;

        entries.append(&mut self.batch.entries);
        Ok(effect)
    }

    pub fn announce_what_was_found(&mut self, event: &TranslatedEvent, entries: &mut NewEntries) {
        let Some(name) = event.entity() else {
            return;
        };
        let key = self.resolve(name);
        self.batch
            .announce_reported_money(&key, event.id(), event.announce);
        entries.append(&mut self.batch.entries);
    }

    pub fn follow_up(
        &self,
        key: &PaymentKey,
        event: &TranslatedEvent,
        outcome: &mut Outcome,
        lookups: &mut LookupRequests,
        config: &Config,
    ) {
        outcome.early = match outcome.payment_facts() {
            Some(facts) => self.batch.early_movement(key, facts),
            None => None,
        };
        if let Some(movement) = outcome.early {
            wait_for_capture(key, movement, &event.stored, outcome, lookups, config);
        } else if outcome.effect == Some(Effect::AwaitsCapture) {
            // A later event of this batch has brought the capture.
            outcome.succeed(Effect::AppliedLate);
        }

        if self.has_doubt_to_ask_about(key, &event.stored) {
            lookups.ask(&event.stored, LookupTarget::payment(&key.id));
        }
        wake_lookups_of_aliases(event, lookups);
    }

    fn has_doubt_to_ask_about(&self, key: &PaymentKey, event: &Event) -> bool {
        let Some(payment) = self.batch.payments.get(key) else {
            return false;
        };
        let facts = &payment.record.facts;

        // A look-up prompts another only if a webhook has overtaken it, so they cannot loop.
        if event.source == Source::Lookup {
            let began_at = event.occurred_at;
            let is_overtaken = began_at.is_some_and(|at| facts.has_unordered_event_since(at));
            if !is_overtaken {
                return false;
            }
        }
        !doubts(facts).is_empty()
    }

    /// Returns the references whose money has changed.
    pub async fn save(&mut self, tx: &mut Tx) -> db::Result<Vec<TouchedReference>> {
        save(tx, &self.locks, &mut self.batch).await?;
        Ok(std::mem::take(&mut self.batch.touched_references))
    }
}

/// The stored payments that one of the events names as an alias of another.
fn payments_named_as_aliases(batch: &PaymentBatch, events: &[TranslatedEvent]) -> Vec<PaymentKey> {
    let is_stored_payment = |name: &PaymentKey| {
        let stored = batch.payments.get(name);
        stored.is_some_and(|payment| !payment.is_alias())
    };
    let names: BTreeSet<PaymentKey> = events
        .iter()
        .flat_map(TranslatedEvent::aliases)
        .filter(is_stored_payment)
        .collect();
    Vec::from_iter(names)
}

/// The keys of all items that the batch may merge.
fn item_keys(batch: &PaymentBatch, events: &[TranslatedEvent]) -> Vec<String> {
    let mut keys = BTreeSet::new();
    for facts in events.iter().filter_map(TranslatedEvent::facts) {
        keys.extend(facts.item_keys());
    }
    for earlier in batch.histories.values().flatten() {
        keys.extend(earlier.event_facts.item_keys());
    }
    Vec::from_iter(keys)
}

/// A refund or dispute that has come before its capture goes through three steps, one each time
/// that it is back in the queue: it waits, it has its payment looked up, and it is given up.
fn wait_for_capture(
    key: &PaymentKey,
    movement: Movement,
    event: &Event,
    outcome: &mut Outcome,
    lookups: &mut LookupRequests,
    config: &Config,
) {
    let has_waited = event.outcome.status == EventStatus::Waiting;
    if !has_waited {
        let until = event.received_at + config.worker.wait_for_payment;
        outcome.wait(Effect::AwaitsCapture, Some(until));
        return;
    }

    let was_looked_up = event.outcome.effect == Some(Effect::LookedUp);
    if !was_looked_up && lookups.ask_and_wait(event, LookupTarget::payment(&key.id)) {
        outcome.wait(Effect::AwaitsLookup, None);
        return;
    }

    let id = &key.id;
    let searched = if was_looked_up {
        ", and the provider shows none"
    } else {
        ""
    };
    let cause = format!(
        "no capture of {id} has arrived{searched}, so this {movement} cannot be booked yet"
    );
    outcome.give_up(&Failure::Permanent(Reason::MissingPayment, cause));
}

/// An earlier event may have named only an alias that this one brings, and be waiting for it. The
/// look-up is dropped without a request to the provider if none is.
fn wake_lookups_of_aliases(event: &TranslatedEvent, lookups: &mut LookupRequests) {
    for alias in event.aliases() {
        let api = providers::api_of(&alias.account.provider);
        let Some(kind) = api.and_then(|api| api.alias_kind()) else {
            return;
        };
        let target = LookupTarget {
            id: alias.id,
            kind: Some(kind.to_owned()),
        };
        lookups.ask(&event.stored, target);
    }
}
