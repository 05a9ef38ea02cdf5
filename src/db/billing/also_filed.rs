//! The events that give facts to a subscription or invoice, and whose outcome names another entity.

use crate::db::columns::column;
use crate::db::{Result, Session, Tx};
use crate::domain::InboxId;

#[derive(PartialEq, Eq, Hash)]
pub struct Filing {
    pub entity_id: String,
    pub inbox_id: InboxId,
}

pub async fn add(tx: &mut Tx, filings: &[Filing]) -> Result<()> {
    if filings.is_empty() {
        return Ok(());
    }

    let entity_ids = column(filings, |filing| filing.entity_id.as_str());
    let inbox_ids = column(filings, |filing| filing.inbox_id);
    sqlx::query!(
        "INSERT INTO hookledger.also_filed (entity_id, inbox_id)
         SELECT * FROM unnest($1::text[], $2::bigint[])
         ON CONFLICT DO NOTHING",
        entity_ids as _,
        &inbox_ids,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The filings under these IDs, in any account.
pub async fn under(conn: &mut Session, entity_ids: &[String]) -> Result<Vec<Filing>> {
    let filings = sqlx::query_as!(
        Filing,
        "SELECT entity_id, inbox_id FROM hookledger.also_filed WHERE entity_id = ANY ($1)",
        entity_ids,
    )
    .fetch_all(conn)
    .await?;
    Ok(filings)
}
