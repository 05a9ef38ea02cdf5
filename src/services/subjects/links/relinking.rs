//! Finds and locks the payments whose links can change with some subscriptions and invoices.

use std::collections::BTreeSet;

use super::names::possible_links;
use crate::db::locks::IfBusy;
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::account::{Account, EntityKey, PaymentKey};
use crate::domain::billing::entity::BillingKey;
use crate::domain::billing::facts::BillingFacts;
use crate::services::subjects::billing::locking::LockedBilling;
use crate::services::subjects::billing::rederive::DerivedBilling;
use crate::services::subjects::payments::booking::LockedPayments;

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
        billing.read_for_followers(tx, &their_links).await?;
        Ok(followers)
    }
}
