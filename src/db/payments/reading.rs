//! Reading payments from their rows.

use std::collections::BTreeSet;
use std::mem;

use sqlx::types::Json;

use super::Payments;
use crate::db::columns::EntityKeyColumns;
use crate::db::rows::{MaybeUnreadable, entity_key_of};
use crate::db::{Result, Tx};
use crate::domain::account::{Account, Mode, PaymentKey};
use crate::domain::billing::links::PaymentLinks;
use crate::domain::money::Currency;
use crate::domain::payment::item::Items;
use crate::domain::payment::state::{Amounts, PaymentState, PaymentStatus};
use crate::domain::payment::{Payment, PaymentRecord};

/// Where a payment's items are stored.
#[derive(Clone, Copy)]
pub(super) enum ItemStorage {
    /// In the payment's own row.
    Inline,
    /// In `payment_items`, under the number of the payment's row.
    Table { record_id: i64 },
}

/// A row of `payment_records`.
pub(super) struct PaymentRow {
    id: i64,
    payment_id: String,
    provider: String,
    account: String,
    mode: Mode,
    alias_of: Option<String>,
    reference: Option<String>,
    inherits_reference: bool,
    customer_id: Option<String>,
    invoice_id: Option<String>,
    subscription_id: Option<String>,
    status: MaybeUnreadable<PaymentStatus>,
    currency: Option<MaybeUnreadable<Currency>>,
    amount: Option<i64>,
    captured: i64,
    refunded: i64,
    disputed: i64,
    revision: i64,
    memory: MaybeUnreadable<PaymentRecord>,
    items: Option<MaybeUnreadable<Json<Items>>>,
    /// The statement tried to lock the row, and another transaction held it.
    pub is_busy: bool,
}

impl PaymentRow {
    pub fn item_storage(&self) -> ItemStorage {
        match self.items {
            Some(_) => ItemStorage::Inline,
            None => ItemStorage::Table { record_id: self.id },
        }
    }

    /// Moves the key out, so that the caller has it even if the rest cannot be read.
    pub fn take_key(&mut self) -> PaymentKey {
        PaymentKey {
            id: mem::take(&mut self.payment_id),
            account: Account {
                provider: mem::take(&mut self.provider),
                name: mem::take(&mut self.account),
                mode: self.mode,
            },
        }
    }

    pub fn into_payment(self) -> Result<Payment> {
        let Json(items) = match self.items {
            Some(items) => items.read("items")?,
            None => Json::default(),
        };
        let record = self.memory.read("memory")?;
        let status = self.status.read("status")?;
        let currency = match self.currency {
            Some(currency) => Some(currency.read("currency")?),
            None => None,
        };

        let (reference, inherited_reference) = match self.inherits_reference {
            true => (None, self.reference),
            false => (self.reference, None),
        };

        Ok(Payment {
            record,
            items,
            state: PaymentState {
                reference,
                status,
                currency,
                amount: self.amount,
                amounts: Amounts {
                    captured: self.captured,
                    refunded: self.refunded,
                    disputed: self.disputed,
                },
            },
            links: PaymentLinks {
                customer_id: self.customer_id,
                invoice_id: self.invoice_id,
                subscription_id: self.subscription_id,
                inherited_reference,
            },
            revision: self.revision,
            retracted_revision: 0,
            alias_of: self.alias_of,
        })
    }
}

/// Reads the rows with these names, and locks those that no other transaction holds.
pub(super) async fn read_for_update(tx: &mut Tx, names: &[PaymentKey]) -> Result<Vec<PaymentRow>> {
    let keys = EntityKeyColumns::of(names.iter());
    let rows = sqlx::query_as!(
        PaymentRow,
        r#"SELECT id, p.payment_id, p.provider, p.account, p.mode AS "mode: Mode",
                  alias_of, reference, status AS "status: _", currency AS "currency: _",
                  amount, captured, refunded, disputed, revision,
                  inherits_reference, customer_id, invoice_id, subscription_id,
                  memory AS "memory: _", items AS "items: _",
                  (SELECT true FROM hookledger.payment_records
                   WHERE ctid = p.ctid
                   FOR UPDATE SKIP LOCKED) IS NULL AS "is_busy!"
           FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                    AS k (payment_id, provider, account, mode),
           LATERAL (SELECT *, ctid FROM hookledger.payment_records
                    WHERE (payment_id, provider, account, mode)
                        = (k.payment_id, k.provider, k.account, k.mode)
                    OFFSET 0) p"#,
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(rows)
}

/// Locks the rows with these names, and waits for whoever holds one.
pub async fn wait_for_rows(tx: &mut Tx, names: &[PaymentKey]) -> Result<()> {
    let keys = EntityKeyColumns::of(names.iter());
    sqlx::query!(
        "SELECT
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                  AS k (payment_id, provider, account, mode),
         LATERAL (SELECT FROM hookledger.payment_records
                  WHERE (payment_id, provider, account, mode)
                      = (k.payment_id, k.provider, k.account, k.mode)
                  FOR UPDATE) p",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The payments and aliases with these IDs in any account, each with all of its items.
pub async fn read_with_all_items(tx: &mut Tx, ids: &[String]) -> Result<Payments> {
    let rows = sqlx::query_as!(
        PaymentRow,
        r#"SELECT id, payment_id, provider, account, mode AS "mode: Mode",
                  alias_of, reference, status AS "status: _", currency AS "currency: _",
                  amount, captured, refunded, disputed, revision,
                  inherits_reference, customer_id, invoice_id, subscription_id,
                  memory AS "memory: _",
                  coalesce(items, (SELECT json_object_agg(key, item)
                                   FROM hookledger.payment_items
                                   WHERE record_id = p.id)) AS "items: _",
                  false AS "is_busy!"
           FROM hookledger.payment_records p
           WHERE payment_id = ANY ($1)"#,
        ids,
    )
    .fetch_all(&mut **tx)
    .await?;

    let mut payments = Payments::new();
    for mut row in rows {
        let key = row.take_key();
        // A row that cannot be read counts as an empty payment, so that an audit names it and a
        // rebuild replaces it.
        payments.insert(key, row.into_payment().unwrap_or_default());
    }
    Ok(payments)
}

/// The keys of the payments that these names are aliases of.
pub async fn alias_targets(tx: &mut Tx, names: &BTreeSet<PaymentKey>) -> Result<Vec<PaymentKey>> {
    let ids: Vec<String> = names.iter().map(|name| name.id.clone()).collect();
    let rows = sqlx::query!(
        r#"SELECT payment_id, provider, account, mode AS "mode: Mode", alias_of AS "alias_of!"
           FROM hookledger.payment_records
           WHERE payment_id = ANY ($1) AND alias_of IS NOT NULL"#,
        &ids,
    )
    .fetch_all(&mut **tx)
    .await?;

    let mut targets = Vec::new();
    for row in rows {
        // The statement selects by ID, in all accounts.
        let alias = entity_key_of!(row);
        if names.contains(&alias) {
            targets.push(alias.account.payment(&row.alias_of));
        }
    }
    Ok(targets)
}
