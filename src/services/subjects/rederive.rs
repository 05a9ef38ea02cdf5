//! What a rebuild or a discard asks of the subjects: replace these entities by what their events
//! give.

use std::collections::{BTreeSet, HashSet};

use super::billing;
use super::billing::locking::{Holder, LockedBilling};
use super::billing::withdrawal::withdraw_false_messages;
use super::corrections::CorrectionRules;
use super::links::LockedLinks;
use super::orders::booking::LockedOrders;
use super::payments::rederive::StoredPayments;
use super::rederivation::Rederivation;
use super::settlement;
use crate::config::Config;
use crate::db::locks::IfBusy;
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::account::{EntityKey, Subject};
use crate::domain::entries::NewEntries;
use crate::domain::order::OrderKey;
use crate::services::correction::Correction;
use crate::services::translation::RereadEvent;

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
        let (of_settlement, events): (Vec<_>, Vec<_>) = events
            .into_iter()
            .partition(|event| event.stored_settlement_facts().is_some());
        let (registrations, of_payments): (Vec<_>, Vec<_>) = events
            .into_iter()
            .partition(|event| event.subject() == Subject::Orders);

        // Billing is derived first, since the payments' links follow from it.
        let names = &self.billing_names;
        let mut billing = LockedBilling::new(Holder::Operator);
        let derived = billing
            .derive(tx, config, names, &of_payments, request)
            .await?;
        let stored_payments = self.payments.payments();
        let mut links = LockedLinks::for_rederivation(
            tx,
            billing,
            &derived,
            stored_payments,
            &of_payments,
            now,
        )
        .await?;
        let old_links = links.as_they_stand(stored_payments);

        // All orders are locked before any destination, as a worker does it, or the two could
        // deadlock.
        let mut orders = LockedOrders::default();
        let mut order_keys = self.payments.possible_orders(&of_payments);
        order_keys.extend(self.order_keys.iter().cloned());
        orders.lock(tx, order_keys, IfBusy::Wait).await?;

        let mut entries = NewEntries::default();
        let rules = CorrectionRules::new(config, &of_payments, request, now);
        let corrected = links.billing.correct(derived, &rules, now, &mut entries);
        billing::rederive::settle(tx, &corrected, correction).await?;
        let discredited: HashSet<InboxId> = request.discredited().collect();
        if !discredited.is_empty() {
            correction.deliveries_canceled +=
                withdraw_false_messages(tx, &corrected, &discredited).await?;
        }

        let billing = &links.billing.batch;
        let mut payments = self
            .payments
            .rederive(tx, config, of_payments, request, billing, correction)
            .await?;
        entries.append(&mut payments.entries);

        correction.payments += links.save(tx, &payments, &mut entries).await?;
        if !discredited.is_empty() {
            links
                .correct_messages(tx, &old_links, &payments.payments)
                .await?;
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

        let mut of_settlement =
            settlement::rederive::rederive(tx, of_settlement, request, now, correction).await?;
        entries.append(&mut of_settlement);
        Ok(entries)
    }
}
