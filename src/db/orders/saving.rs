//! Writing the orders that a transaction holds.

use crate::db::columns::{EntityKeyColumns, column, json_text};
use crate::db::{Result, Tx};
use crate::domain::InboxId;
use crate::domain::order::{Order, OrderKey};

pub(super) struct OrderColumns<'a> {
    pub key: EntityKeyColumns<'a>,
    pub registered_by: Vec<Option<InboxId>>,
    pub status: Vec<&'static str>,
    pub currency: Vec<&'static str>,
    pub amount: Vec<i64>,
    pub accounts: Vec<String>,
    pub captured: Vec<i64>,
    pub refunded: Vec<i64>,
    pub disputed: Vec<i64>,
    pub revision: Vec<i64>,
    pub memory: Vec<String>,
}

impl<'a> OrderColumns<'a> {
    pub fn of(orders: &[(&'a OrderKey, &'a Order)]) -> Self {
        let values = || orders.iter().map(|(_, order)| *order);
        Self {
            key: EntityKeyColumns::of(orders.iter().map(|(key, _)| *key)),
            registered_by: column(values(), |order| order.registered_by),
            status: column(values(), |order| order.state.status.into_str()),
            currency: column(values(), |order| order.terms.currency.code()),
            amount: column(values(), |order| order.terms.amount),
            accounts: column(values(), |order| json_text(&order.terms.accounts)),
            captured: column(values(), |order| order.state.amounts.captured),
            refunded: column(values(), |order| order.state.amounts.refunded),
            disputed: column(values(), |order| order.state.amounts.disputed),
            revision: column(values(), |order| order.revision),
            memory: column(values(), |order| json_text(&order.record)),
        }
    }
}

/// Inserts or updates these orders.
pub async fn save(tx: &mut Tx, orders: &[(&OrderKey, &Order)]) -> Result<()> {
    if orders.is_empty() {
        return Ok(());
    }

    let columns = OrderColumns::of(orders);
    sqlx::query!(
        "INSERT INTO hookledger.order_records AS o
             (reference, mode, registered_by,
              status, currency, amount,
              accounts, captured, refunded,
              disputed, revision, memory)
         SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::bigint[]),
                unnest($4::text[]), unnest($5::text[]), unnest($6::bigint[]),
                unnest($7::text[]::json[]), unnest($8::bigint[]), unnest($9::bigint[]),
                unnest($10::bigint[]), unnest($11::bigint[]), unnest($12::text[]::json[])
         ON CONFLICT (reference, mode) DO UPDATE
         SET registered_by = excluded.registered_by, status = excluded.status,
             currency = excluded.currency, amount = excluded.amount,
             accounts = excluded.accounts, captured = excluded.captured,
             refunded = excluded.refunded, disputed = excluded.disputed,
             revision = excluded.revision, memory = excluded.memory,
             updated_at = CASE WHEN excluded.revision = o.revision THEN o.updated_at
                               ELSE now() END",
        columns.key.payment_id as _,
        columns.key.mode as _,
        columns.registered_by as _,
        columns.status as _,
        columns.currency as _,
        &columns.amount,
        &columns.accounts,
        &columns.captured,
        &columns.refunded,
        &columns.disputed,
        &columns.revision,
        &columns.memory,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
