//! The subscriptions and invoices that a transaction has locked, and the links that they give to
//! payments.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::entity::{Applied, BillingEntity, BillingKey, Occasion};
use super::facts::BillingFacts;
use super::links::{OwnLinks, PaymentLinks};
use super::merged_facts::MergedBilling;
use super::state::{BillingKind, BillingState};
use crate::domain::Timestamp;
use crate::domain::account::{Account, EntityKey, PaymentKey};
use crate::domain::announce::Trigger;
use crate::domain::entries::NewEntries;

#[derive(Default)]
pub struct BillingBatch {
    /// An entity that is absent here does not exist yet.
    entities: HashMap<BillingKey, BillingEntity>,
    /// The IDs of the invoices that are paid through each name, or once were.
    invoices_naming: HashMap<EntityKey, BTreeSet<String>>,
    /// The entities that the batch has touched, as they were before.
    before: BTreeMap<BillingKey, BillingEntity>,
    /// The last event to change the links of the entities with each name.
    relinked_by: HashMap<EntityKey, Trigger>,
    /// It is the batch of a rebuild or a discard.
    has_corrections: bool,
}

/// An entity that the batch has touched, changed or not.
pub struct TouchedEntity<'a> {
    pub key: &'a BillingKey,
    pub before: &'a BillingEntity,
    pub after: &'a BillingEntity,
    /// Its row may be wrong, even if its facts were right.
    is_corrected: bool,
}

impl<'a> TouchedEntity<'a> {
    pub fn must_be_saved(&self) -> bool {
        self.is_corrected
            || self.before.record != self.after.record
            || self.before.revision != self.after.revision
    }

    /// What the invoice is paid through, and may not be known to be.
    pub fn new_payers(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        let known = &self.before.record.facts.paid_through;
        let is_corrected = self.is_corrected;
        let all = self.after.record.facts.paid_through.iter();
        all.filter(move |id| is_corrected || !known.contains(*id))
    }

    /// A subscription stays overdue until news moves the time at which it is.
    pub fn is_still_overdue(&self) -> bool {
        let overdue_at = |entity: &BillingEntity| entity.record.facts.overdue_at();
        self.before.is_overdue && overdue_at(self.before) == overdue_at(self.after)
    }
}

impl BillingBatch {
    pub fn get(&self, key: &BillingKey) -> Option<&BillingEntity> {
        self.entities.get(key)
    }

    /// Adds an entity as it is stored.
    pub fn add(&mut self, key: BillingKey, entity: BillingEntity) {
        self.note_payers(&key, &entity.record.facts.paid_through.clone());
        self.entities.insert(key, entity);
    }

    /// Merges an event's facts, and adds their message to `entries`. Returns whether readers see a
    /// change, in the entity or in what it gives to its payments.
    pub fn apply(
        &mut self,
        account: &Account,
        facts: &BillingFacts,
        occasion: Occasion,
        now: Timestamp,
        entries: &mut NewEntries,
    ) -> bool {
        let key = BillingKey::new(account, facts.kind, &facts.id);
        self.change(&key, entries, |entity| {
            entity.apply(&key.name, facts, occasion, now)
        })
    }

    /// Puts derived facts in the place of the entity's own. `shown` is its stored state.
    pub fn correct(
        &mut self,
        key: &BillingKey,
        shown: Option<BillingState>,
        derived: MergedBilling,
        trigger: Trigger,
        now: Timestamp,
        entries: &mut NewEntries,
    ) {
        self.has_corrections = true;
        self.change(key, entries, |entity| {
            entity.correct(&key.name, shown, derived, trigger, now)
        });
        // Its payments may have been wrong even where its own facts were right.
        self.relinked_by.entry(key.name.clone()).or_insert(trigger);
    }

    fn change(
        &mut self,
        key: &BillingKey,
        entries: &mut NewEntries,
        change: impl FnOnce(&mut BillingEntity) -> Applied,
    ) -> bool {
        let entity = self.entities.entry(key.clone()).or_default();
        if !self.before.contains_key(key) {
            self.before.insert(key.clone(), entity.clone());
        }

        let links_before = GivenLinks::of(&entity.record.facts);
        let applied = change(entity);
        entries.messages.extend(applied.message);

        let links = GivenLinks::of(&entity.record.facts);
        if links == links_before {
            return applied.is_visible;
        }
        self.note_payers(key, &links.paid_through);
        self.relinked_by
            .entry(key.name.clone())
            .and_modify(|earlier| *earlier = earlier.followed_by(applied.trigger))
            .or_insert(applied.trigger);
        true
    }

    fn note_payers(&mut self, invoice: &BillingKey, paid_through: &BTreeSet<String>) {
        for id in paid_through {
            let name = invoice.name.account.entity(id);
            let invoices = self.invoices_naming.entry(name).or_default();
            invoices.insert(invoice.name.id.clone());
        }
    }

    pub fn touched(&self) -> impl Iterator<Item = TouchedEntity<'_>> {
        self.before.iter().map(|(key, before)| TouchedEntity {
            key,
            before,
            after: &self.entities[key],
            is_corrected: self.has_corrections,
        })
    }

    /// A payment's links. The batch must hold every invoice that the payment names or is named by,
    /// and their subscriptions.
    pub fn links_of(&self, key: &PaymentKey, own: &OwnLinks, has_reference: bool) -> PaymentLinks {
        let account = &key.account;
        let invoice_id = self.lowest_invoice(key, own);
        let invoice = invoice_id.and_then(|id| self.facts_of(account, BillingKind::Invoice, id));

        let subscription_id = own.subscription().or_else(|| invoice?.subscription_id());
        let subscription =
            subscription_id.and_then(|id| self.facts_of(account, BillingKind::Subscription, id));

        // The invoice comes first, since a provider may only guess who made a payment.
        let customer_id = invoice
            .and_then(MergedBilling::customer_id)
            .or(own.customer())
            .or_else(|| subscription?.customer_id());
        let inherited_reference = subscription
            .and_then(MergedBilling::reference)
            .filter(|_| !has_reference);

        PaymentLinks {
            customer_id: customer_id.cloned(),
            invoice_id: invoice_id.cloned(),
            subscription_id: subscription_id.cloned(),
            inherited_reference: inherited_reference.cloned(),
        }
    }

    fn lowest_invoice<'a>(&'a self, key: &PaymentKey, own: &'a OwnLinks) -> Option<&'a String> {
        let mut invoices: BTreeSet<&String> = own.invoices.iter().collect();
        if !self.invoices_naming.is_empty() {
            for id in own.provider_orders.iter().chain([&key.id]) {
                invoices.extend(self.invoices_paid_through(&key.account, id));
            }
        }
        invoices.pop_first()
    }

    fn invoices_paid_through<'a>(&'a self, account: &Account, id: &String) -> Vec<&'a String> {
        let Some(invoice_ids) = self.invoices_naming.get(&account.entity(id)) else {
            return Vec::new();
        };
        // A correction can have taken the link away.
        let still_names_it = |invoice_id: &&String| {
            let invoice = self.facts_of(account, BillingKind::Invoice, invoice_id);
            invoice.is_some_and(|facts| facts.paid_through.contains(id))
        };
        invoice_ids.iter().filter(still_names_it).collect()
    }

    fn facts_of(&self, account: &Account, kind: BillingKind, id: &str) -> Option<&MergedBilling> {
        let entity = self.get(&BillingKey::new(account, kind, id))?;
        Some(&entity.record.facts)
    }

    /// Whether the batch has changed what any entity gives to its payments.
    pub fn has_relinked(&self) -> bool {
        !self.relinked_by.is_empty()
    }

    /// The event of this batch that has taken a payment from one set of links to the other.
    pub fn cause_of_relinking(
        &self,
        account: &Account,
        links: [&PaymentLinks; 2],
    ) -> Option<Trigger> {
        let ids = links
            .into_iter()
            .flat_map(|of| of.invoice_id.iter().chain(&of.subscription_id));
        ids.filter_map(|id| self.relinked_by.get(&account.entity(id)).copied())
            .reduce(Trigger::followed_by)
    }
}

/// All that an entity gives to its payments.
#[derive(PartialEq)]
struct GivenLinks {
    customer_id: Option<String>,
    subscription_id: Option<String>,
    reference: Option<String>,
    paid_through: BTreeSet<String>,
}

impl GivenLinks {
    fn of(facts: &MergedBilling) -> Self {
        Self {
            customer_id: facts.customer_id().cloned(),
            subscription_id: facts.subscription_id().cloned(),
            reference: facts.reference().cloned(),
            paid_through: facts.paid_through.clone(),
        }
    }
}
