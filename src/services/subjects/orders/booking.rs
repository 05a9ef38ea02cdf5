//! The orders of one transaction: locking them, noting what has touched them, and settling those.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::mismatches;
use crate::db::locks::IfBusy;
use crate::db::{self, Tx};
use crate::domain::announce::Trigger;
use crate::domain::entries::NewEntries;
use crate::domain::order::message::PAID;
use crate::domain::order::terms::Terms;
use crate::domain::order::{self, Order, OrderKey};
use crate::domain::payment::batch::TouchedReference;
use crate::domain::{InboxId, Timestamp};
use crate::services::mismatches::MismatchChanges;
use crate::services::outbox::withdraw_messages;

#[derive(Default)]
pub struct LockedOrders {
    /// With or without a row. A reference is locked before any order has it, or a registration and
    /// a payment that commit together would each miss the other.
    held: HashSet<OrderKey>,
    /// Another transaction holds them.
    busy: HashSet<OrderKey>,
    stored: HashMap<OrderKey, Order>,
    touched: BTreeMap<OrderKey, TouchedOrder>,
}

/// An order that may have changed, with the terms that it has now.
struct TouchedOrder {
    order: Order,
    trigger: Trigger,
}

/// What settling some orders has done.
#[derive(Default)]
pub struct SettledOrders {
    /// All that were held, as they are stored now.
    pub orders: HashMap<OrderKey, Order>,
    /// How many of them look different to their readers.
    pub visible_changes: u64,
    pub deliveries_canceled: u64,
}

impl LockedOrders {
    /// Locks and reads these orders too.
    pub async fn lock(
        &mut self,
        tx: &mut Tx,
        mut keys: BTreeSet<OrderKey>,
        if_busy: IfBusy,
    ) -> db::Result<()> {
        keys.retain(|key| !self.held.contains(key));
        if keys.is_empty() {
            return Ok(());
        }
        let attempt = db::locks::take(tx, keys, if_busy).await?;
        self.busy.extend(attempt.busy);

        // A new statement, so that it sees what the lock's last holder committed.
        let rows = db::orders::read_for_update(tx, &attempt.held).await?;
        self.held.extend(attempt.held);

        for row in rows {
            let key = row.key();
            if row.is_busy && if_busy == IfBusy::Skip {
                self.held.remove(&key);
                self.busy.insert(key);
                continue;
            }
            match row.into_order() {
                Ok(order) => _ = self.stored.insert(key, order),
                // For an operator, a row that cannot be read is missing, so a rebuild replaces it.
                Err(_) if if_busy == IfBusy::Wait => {}
                Err(unreadable) => return Err(unreadable),
            }
        }
        Ok(())
    }

    pub fn is_any_busy(&self) -> bool {
        !self.busy.is_empty()
    }

    pub fn is_busy(&self, key: &OrderKey) -> bool {
        self.busy.contains(key)
    }

    /// The order as it is stored, if it is registered.
    pub fn registered(&self, key: &OrderKey) -> Option<&Order> {
        self.stored.get(key).filter(|order| order.is_registered())
    }

    /// Merges the registration with this number.
    pub fn register(&mut self, key: &OrderKey, terms: &Terms, inbox_id: InboxId, trigger: Trigger) {
        match self.touch(key, trigger) {
            Some(order) => order.register(terms, inbox_id),
            None => {
                let order = Order::new(terms.clone(), inbox_id);
                let touched = TouchedOrder { order, trigger };
                self.touched.insert(key.clone(), touched);
            }
        }
    }

    /// Takes back all of the order's registrations. Those that still count are merged again.
    pub fn forget_registrations(&mut self, key: &OrderKey, trigger: Trigger) {
        if let Some(order) = self.touch(key, trigger) {
            order.registered_by = None;
        }
    }

    /// Has the orders of these references follow their payments, which have changed.
    pub async fn follow_payments(
        &mut self,
        tx: &mut Tx,
        references: Vec<TouchedReference>,
    ) -> db::Result<()> {
        let triggers: Vec<(OrderKey, Trigger)> = references
            .into_iter()
            .map(|touched| (order::key(touched.mode, &touched.text), touched.trigger))
            .collect();

        // The caller has locked every reference that it could foresee. Any other is waited for,
        // since no order may miss a change.
        let not_held = triggers.iter().filter(|(key, _)| !self.held.contains(key));
        let not_held = not_held.map(|(key, _)| key.clone()).collect();
        self.lock(tx, not_held, IfBusy::Wait).await?;

        for (key, trigger) in &triggers {
            self.touch(key, *trigger);
        }
        Ok(())
    }

    /// Has the order settled at the end, and returns it. `None` if there is no such order.
    fn touch(&mut self, key: &OrderKey, trigger: Trigger) -> Option<&mut Order> {
        if !self.touched.contains_key(key) {
            let order = self.stored.get(key)?.clone();
            let touched = TouchedOrder { order, trigger };
            self.touched.insert(key.clone(), touched);
        }
        let touched = self.touched.get_mut(key)?;
        touched.trigger = touched.trigger.followed_by(trigger);
        Some(&mut touched.order)
    }

    /// Settles and writes each touched order, and adds its message to `entries`. The transaction
    /// must have saved its payments.
    ///
    /// An order is settled once, however many of its payments' events the transaction has. So one
    /// that is paid and refunded within a batch is never announced as paid.
    pub async fn save(
        mut self,
        tx: &mut Tx,
        now: Timestamp,
        entries: &mut NewEntries,
    ) -> db::Result<SettledOrders> {
        let mut settled = SettledOrders::default();
        if self.touched.is_empty() {
            settled.orders = self.stored;
            return Ok(settled);
        }

        let keys: Vec<&OrderKey> = self.touched.keys().collect();
        let payments = db::orders::payments_of(tx, &keys).await?;

        let mut mismatch_changes = MismatchChanges::default();
        let mut no_longer_paid = Vec::new();
        let mut to_save = Vec::new();
        for (key, TouchedOrder { order, trigger }) in &mut self.touched {
            let before = self.stored.get(key);
            let payments = payments.get(key).map(Vec::as_slice).unwrap_or_default();
            let settlement = order.settle(key, before, payments, *trigger, now);

            entries.messages.extend(settlement.message);
            settled.visible_changes += u64::from(settlement.is_visible);
            if settlement.withdraws_paid {
                no_longer_paid.push(key);
            }
            mismatches::compare(&mut mismatch_changes, key, before, order);
            to_save.push((key, &*order));
        }

        db::orders::save(tx, &to_save).await?;
        mismatch_changes.write(tx).await?;
        settled.deliveries_canceled = withdraw_paid_messages(tx, &no_longer_paid).await?;

        settled.orders = self.stored;
        for (key, touched) in self.touched {
            settled.orders.insert(key, touched.order);
        }
        Ok(settled)
    }
}

/// Keeps these orders' `order.paid` from each app that has yet to get it. Returns how many
/// deliveries that cancels.
async fn withdraw_paid_messages(tx: &mut Tx, orders: &[&OrderKey]) -> db::Result<u64> {
    if orders.is_empty() {
        return Ok(0);
    }
    let message_ids = db::outbox::of_type(tx, orders, PAID).await?;
    withdraw_messages(tx, &message_ids, "its order is no longer paid").await
}
