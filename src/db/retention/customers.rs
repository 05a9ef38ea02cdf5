//! A customer's payments, subscriptions and invoices, and their events. To these statements all
//! three are names in one account.

use crate::db::{Result, Session};
use crate::domain::InboxId;
use crate::domain::account::Account;
use crate::domain::facts::Facts;

/// The entities whose rows have this customer.
pub async fn entities_of(
    conn: &mut Session,
    account: &Account,
    customer_id: &str,
) -> Result<Vec<String>> {
    let names = sqlx::query_scalar!(
        r#"SELECT name AS "name!"
           FROM (SELECT entity_id AS name, provider, account, mode
                 FROM hookledger.billing_records WHERE customer_id = $4
                 UNION
                 SELECT payment_id, provider, account, mode
                 FROM hookledger.payment_records WHERE customer_id = $4
                 OFFSET 0) entities
           WHERE (provider, account, mode) = ($1, $2, $3)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        customer_id,
    )
    .fetch_all(conn)
    .await?;
    Ok(names)
}

/// The invoices and payments of these subscriptions, the payments of these invoices, and the
/// payments for which these are other names.
pub async fn linked_to(
    conn: &mut Session,
    account: &Account,
    names: &[String],
) -> Result<Vec<String>> {
    let linked = sqlx::query_scalar!(
        r#"SELECT name AS "name!"
           FROM (SELECT entity_id AS name, provider, account, mode
                 FROM hookledger.billing_records WHERE subscription_id = ANY ($4)
                 UNION
                 SELECT coalesce(alias_of, payment_id), provider, account, mode
                 FROM hookledger.payment_records
                 WHERE subscription_id = ANY ($4) OR invoice_id = ANY ($4) OR payment_id = ANY ($4)
                 OFFSET 0) linked
           WHERE (provider, account, mode) = ($1, $2, $3)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        names,
    )
    .fetch_all(conn)
    .await?;
    Ok(linked)
}

/// Those of these IDs that name an entity, unless that is another customer's. An entity whose events
/// were all discarded, or never applied, has no row and still counts.
pub async fn entities_among(
    conn: &mut Session,
    account: &Account,
    customer_id: &str,
    ids: &[String],
) -> Result<Vec<String>> {
    let names = sqlx::query_scalar!(
        r#"SELECT k.name AS "name!"
           FROM unnest($5::text[]) AS k (name)
           WHERE (SELECT bool_and(customer_id IS NULL OR customer_id = $4)
                  FROM (SELECT customer_id FROM hookledger.billing_records
                        WHERE (entity_id, provider, account, mode) = (k.name, $1, $2, $3)
                        UNION ALL
                        SELECT (SELECT customer_id FROM hookledger.payment_records
                                WHERE (payment_id, provider, account, mode)
                                    = (coalesce(p.alias_of, p.payment_id), $1, $2, $3))
                        FROM hookledger.payment_records p
                        WHERE (payment_id, provider, account, mode) = (k.name, $1, $2, $3)
                        UNION ALL
                        SELECT NULL
                        FROM (SELECT * FROM hookledger.inbox WHERE payment_id = k.name OFFSET 0) filed
                        WHERE (provider, account, mode) = ($1, $2, $3)) owners)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        customer_id,
        ids,
    )
    .fetch_all(conn)
    .await?;
    Ok(names)
}

pub struct FiledEvent {
    pub id: InboxId,
    pub facts: Option<Facts>,
}

/// The events that are filed under these names, give them facts, or have them looked up.
pub async fn filed_under(
    conn: &mut Session,
    account: &Account,
    names: &[String],
) -> Result<Vec<FiledEvent>> {
    let events = sqlx::query_as!(
        FiledEvent,
        r#"SELECT id AS "id!", evidence AS "facts: Facts"
           FROM (SELECT id, provider, account, mode, evidence
                 FROM hookledger.inbox
                 WHERE id = ANY (ARRAY(
                     SELECT inbox_id FROM hookledger.outcomes WHERE payment_id = ANY ($4)
                     UNION
                     SELECT inbox_id FROM hookledger.also_filed WHERE entity_id = ANY ($4)
                     UNION
                     SELECT inbox_id FROM hookledger.event_subjects WHERE subject = ANY ($4)))
                 OFFSET 0) filed
           WHERE (provider, account, mode) = ($1, $2, $3)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        names,
    )
    .fetch_all(conn)
    .await?;
    Ok(events)
}

/// The references of those of these entities that have one.
pub async fn references_of(
    conn: &mut Session,
    account: &Account,
    names: &[String],
) -> Result<Vec<String>> {
    let references = sqlx::query_scalar!(
        r#"SELECT reference AS "reference!"
           FROM (SELECT reference, provider, account, mode
                 FROM hookledger.billing_records WHERE entity_id = ANY ($4)
                 UNION
                 SELECT reference, provider, account, mode
                 FROM hookledger.payment_records WHERE payment_id = ANY ($4)
                 OFFSET 0) entities
           WHERE (provider, account, mode) = ($1, $2, $3) AND reference IS NOT NULL"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        names,
    )
    .fetch_all(conn)
    .await?;
    Ok(references)
}

/// How many bank entries have a text. Nothing says which of those name a customer.
pub async fn count_bank_texts(conn: &mut Session) -> Result<u64> {
    let count = sqlx::query_scalar!(
        r#"SELECT count(DISTINCT entry_id) AS "count!"
           FROM hookledger.bank_sightings
           WHERE reference IS NOT NULL"#
    )
    .fetch_one(conn)
    .await?;
    Ok(count as u64)
}

/// Puts `stand_in` in place of this customer's ID in the previews of their erasure.
pub async fn hide_in_previews(conn: &mut Session, customer_id: &str, stand_in: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.previews
         SET action = action || jsonb_build_object('customer_id', $2::text)
         WHERE action ->> 'action' = 'erase_customer' AND btrim(action ->> 'customer_id') = $1",
        customer_id,
        stand_in,
    )
    .execute(conn)
    .await?;
    Ok(())
}
