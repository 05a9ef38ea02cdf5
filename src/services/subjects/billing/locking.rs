//! Locks and reads subscriptions and invoices, and all that a payment's links follow from.
//!
//! A link joins two names, and either can bring it. So whoever changes a payment holds the names of
//! its invoices and their subscriptions, and whoever changes an invoice holds its subscription's.
//! That goes for names without a row too, or two events that commit together would each miss the
//! other.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::db::billing::also_filed::Filing;
use crate::db::billing::{BillingRow, mentions};
use crate::db::locks::IfBusy;
use crate::db::{self, Tx};
use crate::domain::account::{Account, EntityKey, PaymentKey};
use crate::domain::billing::batch::BillingBatch;
use crate::domain::billing::entity::{BillingEntity, BillingKey};
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::links::Link;
use crate::domain::billing::state::BillingState;

/// Payments, each with the links that it has or can get from its own events.
pub type PossibleLinks = HashMap<PaymentKey, Vec<Link>>;

#[derive(Default)]
struct NamedByPayments {
    invoices: BTreeSet<EntityKey>,
    subscriptions: BTreeSet<EntityKey>,
    provider_orders: BTreeSet<EntityKey>,
}

/// Who reads the entities, which decides how they are locked.
#[derive(Clone, Copy)]
pub enum Holder {
    /// Passes over what is busy, and fails on a damaged row.
    Worker,
    /// Waits for what is busy, and takes a damaged row for empty, so that a rebuild can replace it.
    Operator,
    /// Reads as an operator does, but from one snapshot, and so needs no lock.
    Auditor,
}

impl From<IfBusy> for Holder {
    fn from(if_busy: IfBusy) -> Self {
        match if_busy {
            IfBusy::Skip => Self::Worker,
            IfBusy::Wait => Self::Operator,
        }
    }
}

pub struct LockedBilling {
    pub batch: BillingBatch,
    holder: Holder,
    /// The names that are held, or were found to be busy.
    tried: HashSet<EntityKey>,
    busy: HashSet<EntityKey>,
    /// The pairs of names of which neither can change unless both are held.
    ties: Vec<(EntityKey, EntityKey)>,
    /// What the rows show. It is read only for an operator.
    pub(super) shown: HashMap<BillingKey, BillingState>,
    /// The transaction's events that give facts to more entities than the one they are filed under.
    pub(super) filings: Vec<Filing>,
}

impl LockedBilling {
    pub fn new(holder: Holder) -> Self {
        Self {
            batch: BillingBatch::default(),
            holder,
            tried: HashSet::new(),
            busy: HashSet::new(),
            ties: Vec::new(),
            shown: HashMap::new(),
            filings: Vec::new(),
        }
    }

    /// Locks what these facts name, and what these payments' links follow from. The caller holds
    /// the payments.
    pub async fn lock(
        &mut self,
        tx: &mut Tx,
        facts: &[(&Account, &BillingFacts)],
        payments: &PossibleLinks,
    ) -> db::Result<()> {
        let mut names = BTreeSet::new();
        for (account, facts) in facts {
            let entity = account.entity(&facts.id);
            for id in facts.paid_through.iter().chain(facts.named_subscription()) {
                names.insert(self.tied_name(&entity, id));
            }
            names.insert(entity);
        }

        let named = self.tie_payments(payments);
        names.extend(named.invoices.into_iter().chain(named.subscriptions));
        names.extend(named.provider_orders.iter().cloned());
        self.lock_names(tx, names).await?;

        // Only now, so that it sees what the last holder of a provider's order committed.
        let invoices = self
            .invoices_naming(tx, payments, &named.provider_orders)
            .await?;
        self.lock_names(tx, invoices).await
    }

    /// Like [`Self::lock`], for payments that are held by their rows and get no facts. It comes last.
    ///
    /// Their invoices are read without a lock, since there can be hundreds. Whoever changes what one
    /// of those gives to a payment needs that payment's row.
    pub async fn read_for_followers(
        &mut self,
        tx: &mut Tx,
        payments: &PossibleLinks,
    ) -> db::Result<()> {
        let mut named = self.tie_payments(payments);
        let of_payers = self
            .invoices_naming(tx, payments, &named.provider_orders)
            .await?;
        named.invoices.extend(of_payers);
        named.invoices.retain(|name| !self.tried.contains(name));

        if !named.invoices.is_empty() {
            let rows = db::billing::read_by_name(tx, &Vec::from_iter(named.invoices)).await?;
            for row in rows {
                let key = row.key();
                named
                    .subscriptions
                    .extend(self.add(key, row.into_entity_or_empty()));
            }
        }
        self.lock_names(tx, named.subscriptions).await
    }

    fn tie_payments(&mut self, payments: &PossibleLinks) -> NamedByPayments {
        let mut named = NamedByPayments::default();
        for (payment, links) in payments {
            for link in links {
                let (names, id) = match link {
                    Link::Customer(_) => continue,
                    Link::Invoice(id) => (&mut named.invoices, id),
                    Link::Subscription(id) => (&mut named.subscriptions, id),
                    Link::ProviderOrder(id) => (&mut named.provider_orders, id),
                };
                names.insert(self.tied_name(payment, id));
            }
        }
        named
    }

    async fn invoices_naming(
        &mut self,
        tx: &mut Tx,
        payments: &PossibleLinks,
        provider_orders: &BTreeSet<EntityKey>,
    ) -> db::Result<BTreeSet<EntityKey>> {
        let payers: Vec<&EntityKey> = payments.keys().chain(provider_orders).collect();
        let mut invoices = BTreeSet::new();
        for mention in mentions::of_names(tx, &payers).await? {
            if mention.by_invoice {
                invoices.insert(self.tied_name(&mention.name, &mention.by));
            }
        }
        Ok(invoices)
    }

    /// Adds an entity as it is stored. Returns the subscriptions that it can belong to.
    fn add(&mut self, key: BillingKey, entity: BillingEntity) -> Vec<EntityKey> {
        let ids = entity.record.facts.possible_subscriptions();
        let subscriptions = ids.map(|id| self.tied_name(&key.name, id)).collect();
        self.batch.add(key, entity);
        subscriptions
    }

    /// Locks and reads the entities with these names, and the subscriptions of those that are
    /// invoices.
    pub async fn lock_names(
        &mut self,
        tx: &mut Tx,
        mut names: BTreeSet<EntityKey>,
    ) -> db::Result<()> {
        loop {
            names.retain(|name| self.tried.insert(name.clone()));
            if names.is_empty() {
                return Ok(());
            }

            let mut subscriptions = BTreeSet::new();
            for mut row in self.lock_and_read(tx, names).await? {
                let key = row.key();
                if row.is_busy {
                    self.busy.insert(key.name);
                    continue;
                }
                if let Some(shown) = row.take_shown() {
                    self.shown.insert(key.clone(), shown);
                }
                let entity = match self.holder {
                    Holder::Worker => row.into_entity()?,
                    Holder::Operator | Holder::Auditor => row.into_entity_or_empty(),
                };
                subscriptions.extend(self.add(key, entity));
            }
            names = subscriptions;
        }
    }

    async fn lock_and_read(
        &mut self,
        tx: &mut Tx,
        names: BTreeSet<EntityKey>,
    ) -> db::Result<Vec<BillingRow>> {
        // Each read is a new statement, so that it sees what the lock's last holder committed.
        match self.holder {
            Holder::Worker => {
                let attempt = db::locks::try_lock(tx, Vec::from_iter(names)).await?;
                self.busy.extend(attempt.busy);
                db::billing::read_for_update(tx, &attempt.held).await
            }
            Holder::Operator => {
                db::locks::lock(tx, &names).await?;
                db::billing::read_by_name(tx, &Vec::from_iter(names)).await
            }
            Holder::Auditor => db::billing::read_by_name(tx, &Vec::from_iter(names)).await,
        }
    }

    /// The payments whose links can change with these entities, which are held. `further_payers`
    /// are the names that the invoices among them are about to gain.
    ///
    /// A subscription can have hundreds, and they are not locked by name. Their rows' locks do.
    pub async fn payments_following(
        &mut self,
        tx: &mut Tx,
        entities: &BTreeSet<BillingKey>,
        further_payers: BTreeSet<EntityKey>,
    ) -> db::Result<BTreeSet<PaymentKey>> {
        let mut payers = further_payers;
        for key in entities {
            let stored = self.batch.get(key);
            let ids = stored.map(|entity| entity.record.facts.paid_through.clone());
            for id in ids.unwrap_or_default() {
                payers.insert(self.tied_name(&key.name, &id));
            }
        }
        self.lock_names(tx, payers.clone()).await?;

        let names: Vec<&EntityKey> = entities
            .iter()
            .map(|key| &key.name)
            .chain(&payers)
            .collect();
        let mut payments = BTreeSet::new();
        for mention in mentions::by_payments(tx, &names).await? {
            payments.insert(self.tied_name(&mention.name, &mention.by));
        }
        payments.append(&mut payers);
        Ok(payments)
    }

    /// The name with this ID in the same account, which is tied to `name` from now on.
    fn tied_name(&mut self, name: &EntityKey, other_id: &str) -> EntityKey {
        let other = name.account.entity(other_id);
        self.ties.push((name.clone(), other.clone()));
        other
    }

    /// Call it once all is locked, with the payments that are busy. Whatever is tied to a busy name
    /// counts as busy from then on.
    pub fn spread_busy(&mut self, busy_payments: impl IntoIterator<Item = PaymentKey>) {
        self.busy.extend(busy_payments);
        if self.busy.is_empty() {
            return;
        }

        let mut neighbours: HashMap<&EntityKey, Vec<&EntityKey>> = HashMap::new();
        for (one, other) in &self.ties {
            neighbours.entry(one).or_default().push(other);
            neighbours.entry(other).or_default().push(one);
        }
        let mut to_visit: Vec<EntityKey> = self.busy.iter().cloned().collect();
        while let Some(name) = to_visit.pop() {
            for &neighbour in neighbours.get(&name).into_iter().flatten() {
                if self.busy.insert(neighbour.clone()) {
                    to_visit.push(neighbour.clone());
                }
            }
        }
    }

    pub fn is_any_busy(&self) -> bool {
        !self.busy.is_empty()
    }

    pub fn is_busy(&self, name: &EntityKey) -> bool {
        self.busy.contains(name)
    }
}
