//! Where payments meet billing: a payment's links follow its invoices and its subscription.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::billing::audit::missing_mentions;
use super::billing::locking::{LockedBilling, PossibleLinks};
use super::billing::rederive::DerivedBilling;
use super::differences::field_differences;
use super::payments::booking::LockedPayments;
use super::{CheckedEntities, Problem};
use crate::db::billing::mentions::{self, Mention};
use crate::db::locks::IfBusy;
use crate::db::payments::Payments;
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::account::{Account, EntityKey, PaymentKey};
use crate::domain::billing::entity::BillingKey;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::links::PaymentLinks;
use crate::domain::entries::NewEntries;
use crate::domain::payment::Payment;
use crate::domain::payment::batch::{PaymentBatch, TouchedReference};
use crate::domain::payment::event_facts::EventFacts;

/// The links that these payments have, and those that further facts about a payment give it.
pub fn possible_links<'a>(
    payments: &Payments,
    further_facts: impl Iterator<Item = (PaymentKey, &'a EventFacts)>,
) -> PossibleLinks {
    let mut possible = PossibleLinks::new();
    for (key, facts) in further_facts {
        let links = possible.entry(key).or_default();
        for link in facts.links() {
            if !links.contains(link) {
                links.push(link.clone());
            }
        }
    }
    for (key, payment) in payments.iter().filter(|(_, payment)| !payment.is_alias()) {
        let own = payment.record.facts.links.to_billing();
        match possible.get_mut(key) {
            Some(links) => links.extend(own),
            None => _ = possible.insert(key.clone(), own.collect()),
        }
    }
    possible
}

/// The subscriptions and invoices that are about to give their payments other links, or may be.
#[derive(Default)]
pub struct Relinking {
    entities: BTreeSet<BillingKey>,
    /// What the invoices among them are about to be paid through.
    payers: BTreeSet<EntityKey>,
}

impl Relinking {
    pub fn by_facts(billing: &LockedBilling, facts: &[(&Account, &BillingFacts)]) -> Self {
        let mut relinking = Self::default();
        for (account, facts) in facts {
            let key = BillingKey::new(account, facts.kind, &facts.id);
            let stored = billing.batch.get(&key);
            if stored.is_none_or(|entity| entity.record.facts.may_relink(facts)) {
                relinking.add(key, &facts.paid_through);
            }
        }
        relinking
    }

    pub fn by_derivation(derived: &DerivedBilling) -> Self {
        let mut relinking = Self::default();
        for (key, facts) in derived {
            relinking.add(key.clone(), &facts.paid_through);
        }
        relinking
    }

    fn add<'a>(&mut self, key: BillingKey, payers: impl IntoIterator<Item = &'a String>) {
        let account = &key.name.account;
        self.payers
            .extend(payers.into_iter().map(|id| account.entity(id)));
        self.entities.insert(key);
    }

    /// Locks and reads the payments that follow those entities, with all else that their links
    /// follow from. It leaves out the ones that the caller holds.
    pub async fn lock_followers(
        self,
        tx: &mut Tx,
        billing: &mut LockedBilling,
        is_held: impl Fn(&PaymentKey) -> bool,
        if_busy: IfBusy,
        now: Timestamp,
    ) -> db::Result<LockedPayments> {
        let mut keys = billing
            .payments_following(tx, &self.entities, self.payers)
            .await?;
        keys.retain(|key| !is_held(key));

        let followers = LockedPayments::lock_rows(tx, &Vec::from_iter(keys), if_busy, now).await?;
        let their_links = possible_links(followers.payments(), std::iter::empty());
        billing.lock(tx, &[], &their_links).await?;
        Ok(followers)
    }
}

/// Saves the payments, with the links that follow from the transaction's billing facts. Returns the
/// references whose money has changed.
pub async fn save(
    tx: &mut Tx,
    payments: &mut LockedPayments,
    billing: &LockedBilling,
    entries: &mut NewEntries,
) -> db::Result<Vec<TouchedReference>> {
    follow_billing(&mut payments.batch, billing, entries);
    save_mentions(tx, &payments.batch).await?;
    payments.save(tx).await
}

fn follow_billing(batch: &mut PaymentBatch, billing: &LockedBilling, entries: &mut NewEntries) {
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

/// Lets invoices find the batch's changed payments.
pub async fn save_mentions(tx: &mut Tx, batch: &PaymentBatch) -> db::Result<()> {
    let changed = batch.changed_payments().into_iter();
    let needed: Vec<Mention> = changed.flat_map(mentions_by_payment).collect();
    mentions::add(tx, &needed).await
}

/// What the payment names, and its row does not show.
fn mentions_by_payment<'a>(
    (key, payment): (&'a PaymentKey, &'a Payment),
) -> impl Iterator<Item = Mention> + use<'a> {
    let own = &payment.record.facts.links;
    let is_shown = |id: &String| payment.links.invoice_id.as_ref() == Some(id);
    let other_invoices = own.invoices.iter().filter(move |id| !is_shown(id));

    other_invoices
        .chain(&own.provider_orders)
        .map(|id| Mention {
            name: key.account.entity(id),
            by_invoice: false,
            by: key.id.clone(),
        })
}

/// After a discard: has the messages of these payments go out with their true links. `before` are
/// the links that they had.
pub async fn correct_messages(
    tx: &mut Tx,
    before: &BTreeMap<PaymentKey, PaymentLinks>,
    after: &Payments,
) -> db::Result<()> {
    // A correction of the money has put the payment's own reference in the place of an inherited one.
    let needs_correction = |(key, payment): &(&PaymentKey, &Payment)| {
        let has_changed = before.get(key).is_some_and(|links| *links != payment.links);
        has_changed || payment.links.inherited_reference.is_some()
    };
    let payments: BTreeMap<&PaymentKey, &Payment> = after.iter().filter(needs_correction).collect();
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

/// Compares these payments' links with what their own facts and the stored invoices and
/// subscriptions give. All of those are audited by themselves.
pub async fn check(
    tx: &mut Tx,
    payments: &Payments,
    checked: &mut CheckedEntities,
) -> db::Result<()> {
    let mut billing = LockedBilling::without_locks();
    let their_links = possible_links(payments, std::iter::empty());
    billing.lock(tx, &[], &their_links).await?;

    let sorted: BTreeMap<&PaymentKey, &Payment> = payments.iter().collect();
    for (key, payment) in &sorted {
        let derived = payment.links_in(key, &billing.batch);
        if payment.links != derived {
            let text = field_differences(&payment.links, &derived);
            checked
                .problems
                .push(Problem::mendable((*key).clone(), text));
        }
    }

    let needed = sorted.into_iter().flat_map(mentions_by_payment).collect();
    for mention in missing_mentions(tx, needed).await? {
        let text = format!("{} does not lead to it", mention.name.id);
        let payment = mention.name.account.payment(&mention.by);
        checked.problems.push(Problem::mendable(payment, text));
    }
    Ok(())
}
