//! Reading orders from their rows.

use crate::db::columns::EntityKeyColumns;
use crate::db::rows::MaybeUnreadable;
use crate::db::{Result, Session, Tx};
use crate::domain::InboxId;
use crate::domain::account::Mode;
use crate::domain::money::Currency;
use crate::domain::order::state::{OrderState, OrderStatus};
use crate::domain::order::terms::{Accounts, Terms};
use crate::domain::order::{self, Order, OrderKey, OrderRecord};
use crate::domain::payment::state::Amounts;

/// A row of `order_records`.
pub struct OrderRow {
    reference: String,
    mode: Mode,
    registered_by: Option<InboxId>,
    status: MaybeUnreadable<OrderStatus>,
    currency: MaybeUnreadable<Currency>,
    amount: i64,
    accounts: MaybeUnreadable<Accounts>,
    captured: i64,
    refunded: i64,
    disputed: i64,
    revision: i64,
    memory: MaybeUnreadable<OrderRecord>,
    /// The statement tried to lock the row, and another transaction held it.
    pub is_busy: bool,
}

impl OrderRow {
    pub fn key(&self) -> OrderKey {
        order::key(self.mode, &self.reference)
    }

    pub fn into_order(self) -> Result<Order> {
        Ok(Order {
            terms: Terms {
                currency: self.currency.read("currency")?,
                amount: self.amount,
                accounts: self.accounts.read("accounts")?,
            },
            registered_by: self.registered_by,
            state: OrderState {
                status: self.status.read("status")?,
                amounts: Amounts {
                    captured: self.captured,
                    refunded: self.refunded,
                    disputed: self.disputed,
                },
            },
            revision: self.revision,
            record: self.memory.read("memory")?,
        })
    }
}

/// Reads the rows with these keys, and locks those that no other transaction holds.
pub async fn read_for_update(tx: &mut Tx, keys: &[OrderKey]) -> Result<Vec<OrderRow>> {
    let keys = EntityKeyColumns::of(keys.iter());
    let rows = sqlx::query_as!(
        OrderRow,
        r#"SELECT o.reference, o.mode AS "mode: Mode", registered_by, status AS "status: _",
                  currency AS "currency: _", amount, accounts AS "accounts: _",
                  captured, refunded, disputed, revision, memory AS "memory: _",
                  (SELECT true FROM hookledger.order_records
                   WHERE ctid = o.ctid
                   FOR UPDATE SKIP LOCKED) IS NULL AS "is_busy!"
           FROM unnest($1::text[], $2::text[]) AS k (reference, mode),
           LATERAL (SELECT *, ctid FROM hookledger.order_records
                    WHERE (reference, mode) = (k.reference, k.mode)
                    OFFSET 0) o"#,
        keys.payment_id as _,
        keys.mode as _,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(rows)
}

/// The rows with these references, in both modes.
pub async fn read(conn: &mut Session, references: &[String]) -> Result<Vec<OrderRow>> {
    let rows = sqlx::query_as!(
        OrderRow,
        r#"SELECT reference, mode AS "mode: Mode", registered_by, status AS "status: _",
                  currency AS "currency: _", amount, accounts AS "accounts: _",
                  captured, refunded, disputed, revision, memory AS "memory: _",
                  false AS "is_busy!"
           FROM hookledger.order_records
           WHERE reference = ANY ($1)"#,
        references,
    )
    .fetch_all(conn)
    .await?;
    Ok(rows)
}

/// The order with this key, if it is registered.
pub async fn get(conn: &mut Session, key: &OrderKey) -> Result<Option<Order>> {
    let rows = read(conn, std::slice::from_ref(&key.id)).await?;
    let Some(row) = rows.into_iter().find(|row| row.key() == *key) else {
        return Ok(None);
    };
    Ok(Some(row.into_order()?).filter(Order::is_registered))
}
