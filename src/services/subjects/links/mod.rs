//! Where payments meet billing: a payment's links follow its invoices and its subscription.

pub mod audit;
mod names;
mod relinking;

use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::billing::locking::LockedBilling;
use super::billing::rederive::DerivedBilling;
use super::payments::booking::LockedPayments;
use crate::db::billing::mentions::{self, Mention};
use crate::db::locks::IfBusy;
use crate::db::payments::Payments;
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::account::{Account, PaymentKey};
use crate::domain::billing::facts::{BillingFacts, to_merge};
use crate::domain::billing::links::PaymentLinks;
use crate::domain::entries::NewEntries;
use crate::domain::payment::Payment;
use crate::domain::payment::batch::PaymentBatch;
use crate::services::translation::{RereadEvent, TranslatedEvent};
use names::{mentions_by_payment, possible_links};
use relinking::Relinking;

/// All that a transaction holds besides the payments whose money it can change.
pub struct LockedLinks {
    pub billing: LockedBilling,
    /// The other payments whose links can change.
    followers: LockedPayments,
}

impl LockedLinks {
    /// For a batch of events, whose `payments` the caller holds.
    pub async fn for_events(
        tx: &mut Tx,
        events: &[TranslatedEvent],
        payments: &LockedPayments,
        if_busy: IfBusy,
        now: Timestamp,
    ) -> db::Result<Self> {
        let billing_facts: Vec<_> = events.iter().flat_map(billing_facts_of).collect();
        let payment_facts = events.iter().filter_map(|event| {
            let facts = event.facts()?;
            Some((payments.resolve(event.entity()?), facts))
        });
        let their_links = possible_links(payments.payments(), payment_facts);

        let mut billing = LockedBilling::new(if_busy.into());
        billing.lock(tx, &billing_facts, &their_links).await?;

        let is_held = |key: &PaymentKey| payments.payments().contains_key(key);
        let followers = Relinking::by_facts(&billing, &billing_facts)
            .lock_followers(tx, &mut billing, is_held, if_busy, now)
            .await?;
        billing.spread_busy(payments.busy().chain(followers.busy()));
        Ok(Self { billing, followers })
    }

    /// For a rebuild or a discard, which holds the `derived` entities and the `stored` payments.
    /// `events` are all of theirs.
    pub async fn for_rederivation(
        tx: &mut Tx,
        mut billing: LockedBilling,
        derived: &DerivedBilling,
        stored: &Payments,
        events: &[RereadEvent],
        now: Timestamp,
    ) -> db::Result<Self> {
        let payment_facts = events.iter().filter_map(|event| {
            let facts = event.payment_facts()?;
            Some((event.account.payment(&facts.payment), facts))
        });
        let their_links = possible_links(stored, payment_facts);
        billing.lock(tx, &[], &their_links).await?;

        let is_held = |key: &PaymentKey| stored.contains_key(key);
        let followers = Relinking::by_derivation(derived)
            .lock_followers(tx, &mut billing, is_held, IfBusy::Wait, now)
            .await?;
        Ok(Self { billing, followers })
    }

    /// Whether another transaction has anything that the event's entities are tied to.
    pub fn must_wait(&self, event: &TranslatedEvent, payments: &LockedPayments) -> bool {
        if !self.billing.is_any_busy() {
            return false;
        }
        let own_names = event.names().map(|name| payments.resolve(name));
        let of_billing = billing_facts_of(event).map(|(account, facts)| account.entity(&facts.id));
        let mut names = own_names.chain(of_billing);
        names.any(|name| self.billing.is_busy(&name))
    }

    /// Saves billing and the followers. The caller saves its own `payments`. Returns how many
    /// followers have new links.
    pub async fn save(
        &mut self,
        tx: &mut Tx,
        payments: &PaymentBatch,
        entries: &mut NewEntries,
    ) -> db::Result<u64> {
        self.billing.save(tx).await?;
        relink(&mut self.followers.batch, &self.billing, entries);

        let relinked = self.followers.batch.changed_payments();
        let relinked_count = relinked.len() as u64;
        let changed = payments.changed_payments().into_iter().chain(relinked);
        let needed: Vec<Mention> = changed.flat_map(mentions_by_payment).collect();
        mentions::add(tx, &needed).await?;

        self.followers.save(tx).await?;
        Ok(relinked_count)
    }

    /// The links of these payments, and of the followers.
    pub fn as_they_stand(&self, payments: &Payments) -> HashMap<PaymentKey, PaymentLinks> {
        let all = payments.iter().chain(self.followers.payments());
        all.map(|(key, payment)| (key.clone(), payment.links.clone()))
            .collect()
    }

    /// After a discard: has the messages of these payments, and of the followers, go out with their
    /// true links.
    pub async fn correct_messages(
        &self,
        tx: &mut Tx,
        old_links: &HashMap<PaymentKey, PaymentLinks>,
        payments: &Payments,
    ) -> db::Result<()> {
        // A correction of the money has put a payment's own reference in place of an inherited one.
        let needs_correction = |(key, payment): &(&PaymentKey, &Payment)| {
            let has_changed = old_links.get(key).is_some_and(|old| *old != payment.links);
            has_changed || payment.links.inherited_reference.is_some()
        };
        let all = payments.iter().chain(self.followers.payments());
        let payments: HashMap<&PaymentKey, &Payment> = all.filter(needs_correction).collect();
        if payments.is_empty() {
            return Ok(());
        }

        let keys: Vec<&PaymentKey> = payments.keys().copied().collect();
        let mut corrected = BTreeMap::new();
        for (key, messages) in db::outbox::headers(tx, &keys).await? {
            let payment = payments[&key];
            let links = json!({
                "reference": payment.shown_reference(),
                "customer_id": payment.links.customer_id,
                "invoice_id": payment.links.invoice_id,
                "subscription_id": payment.links.subscription_id,
            });
            for message in messages.iter().filter(|of| of.kind.starts_with("payment.")) {
                corrected.insert(message.id, links.clone());
            }
        }
        db::outbox::correct(tx, &corrected).await
    }
}

/// The billing facts that the event gives to merge, each with its account.
fn billing_facts_of(event: &TranslatedEvent) -> impl Iterator<Item = (&Account, &BillingFacts)> {
    to_merge(event.billing_facts()).map(|facts| (&event.stored.account, facts))
}

/// Gives the batch's payments the links that follow from the transaction's billing facts, and adds
/// their messages to `entries`.
pub fn relink(batch: &mut PaymentBatch, billing: &LockedBilling, entries: &mut NewEntries) {
    if !billing.batch.has_relinked() {
        return;
    }

    // Not all that a busy payment follows from has been read.
    let mut keys: Vec<PaymentKey> = batch.payments.keys().cloned().collect();
    keys.retain(|key| !billing.is_busy(key));
    keys.sort();
    for key in &keys {
        batch.follow_billing(key, &billing.batch);
    }
    entries.append(&mut batch.entries);
}
