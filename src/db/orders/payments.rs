//! The payments that carry an order's reference.

use std::collections::HashMap;

use crate::db::columns::EntityKeyColumns;
use crate::db::rows::{MaybeUnreadable, account_of};
use crate::db::{Result, Session};
use crate::domain::account::Mode;
use crate::domain::money::Currency;
use crate::domain::order::state::OrderPayment;
use crate::domain::order::{self, OrderKey};
use crate::domain::payment::milestones::Milestones;
use crate::domain::payment::state::Amounts;
use crate::providers;

/// The payments of these orders that have captured something, at any account.
///
/// Whoever changes such a payment holds its order's lock. So for the holder of that lock they stay
/// as they are read, with no lock on the payments themselves.
pub async fn payments_of(
    conn: &mut Session,
    orders: &[&OrderKey],
) -> Result<HashMap<OrderKey, Vec<OrderPayment>>> {
    let keys = EntityKeyColumns::of(orders.iter().copied());
    let rows = sqlx::query!(
        r#"SELECT p.reference AS "reference!", provider, account, p.mode AS "mode: Mode",
                  currency AS "currency: MaybeUnreadable<Currency>", captured, refunded, disputed,
                  memory -> 'milestones' AS "milestones: MaybeUnreadable<Milestones>"
           FROM unnest($1::text[], $2::text[]) AS k (reference, mode),
           LATERAL (SELECT * FROM hookledger.payment_records
                    WHERE reference = k.reference
                    OFFSET 0) p
           WHERE p.mode = k.mode AND alias_of IS NULL AND captured > 0 AND NOT inherits_reference"#,
        keys.payment_id as _,
        keys.mode as _,
    )
    .fetch_all(conn)
    .await?;

    let mut by_order: HashMap<_, Vec<_>> = HashMap::new();
    for row in rows {
        // Only a damaged row has money and no currency. It pays nothing until `rebuild` mends it.
        let Some(currency) = row.currency.and_then(MaybeUnreadable::ok) else {
            continue;
        };
        let milestones = row.milestones.and_then(MaybeUnreadable::ok);
        let key = order::key(row.mode, &row.reference);

        let account = account_of!(row);

        by_order.entry(key).or_default().push(OrderPayment {
            currency,
            amounts: Amounts {
                captured: row.captured,
                refunded: row.refunded,
                disputed: row.disputed,
            },
            is_history: milestones.is_some_and(|passed| passed.has_unannounced_sale()),
            is_at_connected_account: providers::is_connected_account(&account),
            account,
        });
    }
    Ok(by_order)
}
