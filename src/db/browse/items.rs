//! Reads a payment's captures, refunds and disputes, each under the provider's ID for it.

use crate::db::{Result, Session};
use crate::domain::payment::item::Item;

/// How many of a payment's items are read.
const MOST_ITEMS: i64 = 1000;

pub struct KeyedItem {
    /// Its [`Item::key`].
    pub key: String,
    pub item: Item,
}

/// The items of the payment with this row number. They are in its row, or else in a table.
pub async fn of_payment(conn: &mut Session, id: i64) -> Result<Vec<KeyedItem>> {
    let items = sqlx::query_as!(
        KeyedItem,
        r#"SELECT key AS "key!", value AS "item!: Item"
           FROM hookledger.payment_records, json_each(items)
           WHERE id = $1 AND alias_of IS NULL
           UNION ALL
           SELECT key, item FROM hookledger.payment_items WHERE record_id = $1
           LIMIT $2"#,
        id,
        MOST_ITEMS,
    )
    .fetch_all(conn)
    .await?;
    Ok(items)
}
