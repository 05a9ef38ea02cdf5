//! The payments that a transaction holds.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem;

use super::Payments;
use super::reading::{ItemStorage, read_for_update, wait_for_rows};
use crate::db::columns::column;
use crate::db::locks::IfBusy;
use crate::db::{Result, Tx, locks};
use crate::domain::account::PaymentKey;
use crate::domain::payment::item::Item;

/// Which payments a transaction holds, and how they are stored.
#[derive(Default)]
pub struct PaymentLocks {
    /// The names that another transaction holds.
    busy: HashSet<PaymentKey>,
    /// The held payments that have a row.
    pub(super) stored: HashMap<PaymentKey, ItemStorage>,
}

/// Locks and reads the payments with these names, and those that they are aliases of. A payment
/// that is busy is passed over, so it holds up no other.
pub async fn try_lock(
    tx: &mut Tx,
    names: BTreeSet<PaymentKey>,
) -> Result<(PaymentLocks, Payments)> {
    let mut locks = PaymentLocks::default();
    let mut payments = Payments::new();
    let mut to_try: Vec<PaymentKey> = names.iter().cloned().collect();
    let mut seen = names;

    // Each further round follows the aliases that the last one has read.
    while !to_try.is_empty() {
        let attempt = locks::try_lock(tx, mem::take(&mut to_try)).await?;
        locks.busy.extend(attempt.busy);

        // A new statement, so that it sees what the lock's last holder committed.
        for mut row in read_for_update(tx, &attempt.held).await? {
            let key = row.take_key();
            let is_busy = row.is_busy;
            let item_storage = row.item_storage();
            let payment = row.into_payment()?;
            if is_busy {
                locks.busy.insert(key);
                continue;
            }

            if let Some(target_id) = &payment.alias_of {
                let target = key.account.payment(target_id);
                if seen.insert(target.clone()) {
                    to_try.push(target);
                }
            }
            locks.stored.insert(key.clone(), item_storage);
            payments.insert(key, payment);
        }
    }
    Ok((locks, payments))
}

/// Locks and reads the payments with these keys by their rows alone, which takes no room in the
/// table of locks. Whoever has locked one by name then finds it busy. A key without a row is passed
/// over.
pub async fn lock_rows(
    tx: &mut Tx,
    keys: &[PaymentKey],
    if_busy: IfBusy,
) -> Result<(PaymentLocks, Payments)> {
    let mut locks = PaymentLocks::default();
    let mut payments = Payments::new();
    if keys.is_empty() {
        return Ok((locks, payments));
    }
    if if_busy == IfBusy::Wait {
        wait_for_rows(tx, keys).await?;
    }

    for mut row in read_for_update(tx, keys).await? {
        let key = row.take_key();
        if row.is_busy {
            locks.busy.insert(key);
            continue;
        }
        // A damaged payment is left to `rebuild`, and keeps no subscription from changing.
        let item_storage = row.item_storage();
        if let Ok(payment) = row.into_payment() {
            locks.stored.insert(key.clone(), item_storage);
            payments.insert(key, payment);
        }
    }
    Ok((locks, payments))
}

impl PaymentLocks {
    /// For payments that [`locks::lock`] holds, that have rows, and that will be saved with all
    /// their items.
    pub fn held<'a>(stored: impl Iterator<Item = &'a PaymentKey>) -> Self {
        Self {
            busy: HashSet::new(),
            stored: stored
                .map(|key| (key.clone(), ItemStorage::Inline))
                .collect(),
        }
    }

    /// Whether another transaction holds this payment.
    pub fn is_busy(&self, key: &PaymentKey) -> bool {
        self.busy.contains(key)
    }

    pub fn busy(&self) -> impl Iterator<Item = &PaymentKey> {
        self.busy.iter()
    }

    /// Reads the items with these keys into the payments whose items are not in their own rows.
    pub async fn load_items(
        &self,
        tx: &mut Tx,
        payments: &mut Payments,
        item_keys: &[String],
    ) -> Result<()> {
        let mut by_record_id = HashMap::new();
        for (key, item_storage) in &self.stored {
            if let ItemStorage::Table { record_id } = item_storage {
                by_record_id.insert(*record_id, key);
            }
        }
        if by_record_id.is_empty() || item_keys.is_empty() {
            return Ok(());
        }

        let record_ids = column(by_record_id.keys(), |record_id| *record_id);
        let rows = sqlx::query!(
            r#"SELECT record_id, i.key, item AS "item: Item"
               FROM unnest($1::bigint[]) r (id), unnest($2::text[]) k (key),
               LATERAL (SELECT * FROM hookledger.payment_items
                        WHERE (record_id, key) = (r.id, k.key)
                        OFFSET 0) i"#,
            &record_ids,
            item_keys,
        )
        .fetch_all(&mut **tx)
        .await?;

        for row in rows {
            let key = by_record_id[&row.record_id];
            let payment = payments.get_mut(key).expect("read with its row");
            payment.items.insert(row.key, row.item);
        }
        Ok(())
    }
}
