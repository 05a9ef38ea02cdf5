//! Finding the other end of a link. Only one end's facts name the other.

use crate::db::columns::{EntityKeyColumns, column};
use crate::db::{Result, Session, Tx};
use crate::domain::account::EntityKey;

/// An invoice or a payment whose facts have `name` in them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    pub name: EntityKey,
    pub by_invoice: bool,
    pub by: String,
}

pub async fn add(tx: &mut Tx, mentions: &[Mention]) -> Result<()> {
    if mentions.is_empty() {
        return Ok(());
    }

    let names = EntityKeyColumns::of(mentions.iter().map(|mention| &mention.name));
    let by_invoice = column(mentions, |mention| mention.by_invoice);
    let mentioned_by = column(mentions, |mention| mention.by.as_str());
    sqlx::query!(
        "INSERT INTO hookledger.mentions (name, provider, account, mode, by_invoice, mentioned_by)
         SELECT *
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bool[], $6::text[])
         ON CONFLICT DO NOTHING",
        names.payment_id as _,
        names.provider as _,
        names.account as _,
        names.mode as _,
        &by_invoice,
        mentioned_by as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// All mentions of these names.
pub async fn of_names(conn: &mut Session, names: &[&EntityKey]) -> Result<Vec<Mention>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }

    let keys = EntityKeyColumns::of(names.iter().copied());
    let mentions = sqlx::query!(
        r#"SELECT k.number AS "number!", by_invoice, mentioned_by
           FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                    WITH ORDINALITY AS k (name, provider, account, mode, number),
           LATERAL (SELECT * FROM hookledger.mentions
                    WHERE (name, provider, account, mode) = (k.name, k.provider, k.account, k.mode)
                    OFFSET 0) m"#,
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .map(|row| Mention {
        name: names[row.number as usize - 1].clone(),
        by_invoice: row.by_invoice,
        by: row.mentioned_by,
    })
    .fetch_all(conn)
    .await?;
    Ok(mentions)
}

/// The payments that show one of these names as their invoice or subscription, or that mention it.
pub async fn by_payments(conn: &mut Session, names: &[&EntityKey]) -> Result<Vec<Mention>> {
    if names.is_empty() {
        return Ok(Vec::new());
    }

    let keys = EntityKeyColumns::of(names.iter().copied());
    let mentions = sqlx::query!(
        r#"SELECT k.number AS "number!", p.payment_id AS "payment_id!"
           FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                    WITH ORDINALITY AS k (name, provider, account, mode, number),
           LATERAL (SELECT payment_id, provider, account, mode FROM hookledger.payment_records
                    WHERE invoice_id = k.name
                    UNION ALL
                    SELECT payment_id, provider, account, mode FROM hookledger.payment_records
                    WHERE subscription_id = k.name
                    UNION ALL
                    SELECT mentioned_by, provider, account, mode FROM hookledger.mentions
                    WHERE name = k.name AND NOT by_invoice
                    OFFSET 0) p
           WHERE (p.provider, p.account, p.mode) = (k.provider, k.account, k.mode)"#,
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .map(|row| Mention {
        name: names[row.number as usize - 1].clone(),
        by_invoice: false,
        by: row.payment_id,
    })
    .fetch_all(conn)
    .await?;
    Ok(mentions)
}
