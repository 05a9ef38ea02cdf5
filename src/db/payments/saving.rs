//! Writing the payments that a transaction holds.

use super::locking::PaymentLocks;
use super::reading::ItemStorage;
use crate::db::columns::{EntityKeyColumns, column, json_text};
use crate::db::{Result, Tx};
use crate::domain::account::PaymentKey;
use crate::domain::money::Currency;
use crate::domain::payment::Payment;
use crate::domain::payment::item::Item;

/// Past this many, a payment's items move to a table of their own and are read only as needed.
const MOST_INLINE_ITEMS: usize = 16;

struct RecordColumns<'a> {
    key: EntityKeyColumns<'a>,
    alias_of: Vec<Option<&'a str>>,
    reference: Vec<Option<&'a str>>,
    inherits_reference: Vec<bool>,
    customer_id: Vec<Option<&'a str>>,
    invoice_id: Vec<Option<&'a str>>,
    subscription_id: Vec<Option<&'a str>>,
    status: Vec<&'static str>,
    currency: Vec<Option<&'static str>>,
    amount: Vec<Option<i64>>,
    captured: Vec<i64>,
    refunded: Vec<i64>,
    disputed: Vec<i64>,
    revision: Vec<i64>,
    memory: Vec<String>,
    items: Vec<Option<String>>,
    has_row: Vec<bool>,
}

impl<'a> RecordColumns<'a> {
    fn of(payments: &[(&'a PaymentKey, &'a Payment)], locks: &PaymentLocks) -> Self {
        let keys = || payments.iter().map(|(key, _)| *key);
        let values = || payments.iter().map(|(_, payment)| *payment);
        let links = || values().map(|payment| &payment.links);
        Self {
            key: EntityKeyColumns::of(keys()),
            alias_of: column(values(), |payment| payment.alias_of.as_deref()),
            reference: column(values(), Payment::shown_reference),
            inherits_reference: column(links(), |links| links.inherited_reference.is_some()),
            customer_id: column(links(), |links| links.customer_id.as_deref()),
            invoice_id: column(links(), |links| links.invoice_id.as_deref()),
            subscription_id: column(links(), |links| links.subscription_id.as_deref()),
            status: column(values(), |payment| payment.state.status.into_str()),
            currency: column(values(), |payment| {
                payment.state.currency.map(Currency::code)
            }),
            amount: column(values(), |payment| payment.state.amount),
            captured: column(values(), |payment| payment.state.amounts.captured),
            refunded: column(values(), |payment| payment.state.amounts.refunded),
            disputed: column(values(), |payment| payment.state.amounts.disputed),
            revision: column(values(), |payment| payment.revision),
            memory: column(values(), |payment| json_text(&payment.record)),
            items: column(payments, |(key, payment)| locks.inline_items(key, payment)),
            has_row: column(keys(), |key| locks.stored.contains_key(key)),
        }
    }
}

impl PaymentLocks {
    /// Inserts or updates these payments, with their items.
    pub async fn save(&self, tx: &mut Tx, payments: &[(&PaymentKey, &Payment)]) -> Result<()> {
        if payments.is_empty() {
            return Ok(());
        }
        save_records(tx, RecordColumns::of(payments, self)).await?;

        let mut item_rows = Vec::new();
        for &(key, payment) in payments {
            if !self.needs_item_table(key, payment) {
                continue;
            }
            for (item_key, item) in &payment.items {
                item_rows.push(ItemRow {
                    payment: key,
                    key: item_key,
                    item,
                });
            }
        }
        save_items(tx, &item_rows).await
    }

    /// Items that have moved to their table stay there, since only some of them have been read.
    fn needs_item_table(&self, key: &PaymentKey, payment: &Payment) -> bool {
        payment.items.len() > MOST_INLINE_ITEMS
            || matches!(self.stored.get(key), Some(ItemStorage::Table { .. }))
    }

    /// The JSON for the `items` of the payment's own row.
    fn inline_items(&self, key: &PaymentKey, payment: &Payment) -> Option<String> {
        if self.needs_item_table(key, payment) {
            return None;
        }
        Some(json_text(&payment.items))
    }
}

async fn save_records(tx: &mut Tx, columns: RecordColumns<'_>) -> Result<()> {
    sqlx::query!(
        "WITH new AS (
             SELECT unnest($1::text[]) AS payment_id, unnest($2::text[]) AS provider,
                    unnest($3::text[]) AS account, unnest($4::text[]) AS mode,
                    unnest($5::text[]) AS alias_of, unnest($6::text[]) AS reference,
                    unnest($7::text[]) AS status, unnest($8::text[]) AS currency,
                    unnest($9::bigint[]) AS amount, unnest($10::bigint[]) AS captured,
                    unnest($11::bigint[]) AS refunded, unnest($12::bigint[]) AS disputed,
                    unnest($13::bigint[]) AS revision, unnest($14::text[]::json[]) AS memory,
                    unnest($15::text[]::json[]) AS items, unnest($16::bool[]) AS has_row,
                    unnest($17::bool[]) AS inherits_reference, unnest($18::text[]) AS customer_id,
                    unnest($19::text[]) AS invoice_id, unnest($20::text[]) AS subscription_id
         ), updated AS (
             -- An update, written as an insert that always conflicts, so that it needs no join.
             -- The ID 0 is never stored, and keeps it from using up a number.
             INSERT INTO hookledger.payment_records AS p
                 (payment_id, provider, account, mode, alias_of, reference, status, currency,
                  amount, captured, refunded, disputed, revision, memory, items,
                  inherits_reference, customer_id, invoice_id, subscription_id, id)
             OVERRIDING SYSTEM VALUE
             SELECT payment_id, provider, account, mode, alias_of, reference, status, currency,
                    amount, captured, refunded, disputed, revision, memory, items,
                    inherits_reference, customer_id, invoice_id, subscription_id, 0
             FROM new
             WHERE has_row
             ON CONFLICT (payment_id, provider, account, mode) DO UPDATE
             SET alias_of = excluded.alias_of, reference = excluded.reference,
                 status = excluded.status, currency = excluded.currency,
                 amount = excluded.amount, captured = excluded.captured,
                 refunded = excluded.refunded, disputed = excluded.disputed,
                 revision = excluded.revision, memory = excluded.memory, items = excluded.items,
                 inherits_reference = excluded.inherits_reference,
                 customer_id = excluded.customer_id, invoice_id = excluded.invoice_id,
                 subscription_id = excluded.subscription_id,
                 updated_at = CASE WHEN excluded.revision = p.revision THEN p.updated_at
                                   ELSE now() END
         )
         INSERT INTO hookledger.payment_records
             (payment_id, provider, account, mode, alias_of, reference, status, currency,
              amount, captured, refunded, disputed, revision, memory, items,
              inherits_reference, customer_id, invoice_id, subscription_id)
         SELECT payment_id, provider, account, mode, alias_of, reference, status, currency,
                amount, captured, refunded, disputed, revision, memory, items,
                inherits_reference, customer_id, invoice_id, subscription_id
         FROM new
         WHERE NOT has_row",
        columns.key.payment_id as _,
        columns.key.provider as _,
        columns.key.account as _,
        columns.key.mode as _,
        columns.alias_of as _,
        columns.reference as _,
        columns.status as _,
        columns.currency as _,
        columns.amount as _,
        &columns.captured,
        &columns.refunded,
        &columns.disputed,
        &columns.revision,
        &columns.memory,
        columns.items as _,
        &columns.has_row,
        &columns.inherits_reference,
        columns.customer_id as _,
        columns.invoice_id as _,
        columns.subscription_id as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// A row of `payment_items`.
struct ItemRow<'a> {
    payment: &'a PaymentKey,
    key: &'a str,
    item: &'a Item,
}

async fn save_items(tx: &mut Tx, rows: &[ItemRow<'_>]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }

    let payments = EntityKeyColumns::of(rows.iter().map(|row| row.payment));
    let item_keys = column(rows, |row| row.key);
    let items = column(rows, |row| json_text(row.item));
    sqlx::query!(
        "INSERT INTO hookledger.payment_items (record_id, key, item)
         SELECT (SELECT id FROM hookledger.payment_records
                 WHERE (payment_id, provider, account, mode)
                     = (n.payment_id, n.provider, n.account, n.mode)),
                n.key, n.item
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[],
                     $6::text[]::json[])
             AS n (payment_id, provider, account, mode, key, item)
         ON CONFLICT (record_id, key) DO UPDATE SET item = excluded.item",
        payments.payment_id as _,
        payments.provider as _,
        payments.account as _,
        payments.mode as _,
        item_keys as _,
        &items,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
