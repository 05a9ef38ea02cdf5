//! The texts of entries, and where they name payouts.

use chrono::NaiveDate;
use futures_util::TryStreamExt;

use crate::db::columns::{EntityKeyColumns, column};
use crate::db::rows::entity_key_of;
use crate::db::{Result, Session, Tx};
use crate::domain::account::{EntityKey, Mode};
use crate::domain::bank::days::DaySpan;
use crate::domain::bank::evidence::{EntryId, Mention};
use crate::domain::bank::references::Place;
use crate::domain::money::Currency;

/// What one file says of one entry.
pub struct Text {
    pub entry: EntryId,
    pub import: i64,
    pub booked_on: NaiveDate,
    pub reference: String,
}

/// Hands each text of these days to `each`, without holding them all.
pub async fn for_each_text(
    tx: &mut Tx,
    mode: Mode,
    currency: Currency,
    days: DaySpan,
    mut each: impl FnMut(Text),
) -> Result<()> {
    let mut texts = sqlx::query_as!(
        Text,
        r#"SELECT e.id AS entry, s.import_id AS "import!", e.booked_on, s.reference AS "reference!"
           FROM hookledger.bank_entry_records e,
                LATERAL (SELECT * FROM hookledger.bank_sightings WHERE entry_id = e.id OFFSET 0) s
           WHERE (e.mode, e.currency) = ($1, $2) AND e.booked_on BETWEEN $3 AND $4
             AND e.amount <> 0 AND s.reference <> ''"#,
        mode.into_str(),
        currency.code(),
        days.first,
        days.last,
    )
    .fetch(&mut **tx);

    while let Some(text) = texts.try_next().await? {
        each(text);
    }
    Ok(())
}

/// Deletes the mentions of these payouts that can be found again, and returns their entries.
pub async fn forget(tx: &mut Tx, payouts: &[EntityKey]) -> Result<Vec<EntryId>> {
    let keys = EntityKeyColumns::of(payouts.iter());
    let entries = sqlx::query_scalar!(
        "DELETE FROM hookledger.bank_mentions m
         USING unnest($1::text[], $2::text[], $3::text[], $4::text[])
             AS k (payout_id, provider, account, mode)
         WHERE (m.payout_id, m.provider, m.account, m.mode)
             = (k.payout_id, k.provider, k.account, k.mode)
           AND (SELECT reference IS NOT NULL FROM hookledger.bank_sightings
                WHERE (entry_id, import_id) = (m.entry_id, m.import_id))
         RETURNING m.entry_id",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(entries)
}

pub async fn add(tx: &mut Tx, mentions: &[Mention]) -> Result<()> {
    if mentions.is_empty() {
        return Ok(());
    }
    let keys = EntityKeyColumns::of(mentions.iter().map(|mention| &mention.payout));
    sqlx::query!(
        "INSERT INTO hookledger.bank_mentions
             (payout_id, provider, account, mode, entry_id, import_id, span_start, span_end, is_certain)
         SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bigint[],
                              $6::bigint[], $7::integer[], $8::integer[], $9::boolean[])",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
        &column(mentions, |mention| mention.entry),
        &column(mentions, |mention| mention.import),
        &column(mentions, |mention| mention.place.start),
        &column(mentions, |mention| mention.place.end),
        &column(mentions, |mention| mention.place.is_certain),
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub async fn of_payouts(conn: &mut Session, payouts: &[EntityKey]) -> Result<Vec<Mention>> {
    let keys = EntityKeyColumns::of(payouts.iter());
    let mentions = sqlx::query!(
        r#"SELECT m.payout_id AS "payout_id!", m.provider AS "provider!", m.account AS "account!",
                  m.mode AS "mode!: Mode", entry_id AS "entry!", import_id AS "import!",
                  span_start AS "start!", span_end AS "end!", is_certain AS "is_certain!"
           FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                    AS k (payout_id, provider, account, mode),
                LATERAL (SELECT * FROM hookledger.bank_mentions
                         WHERE (payout_id, provider, account, mode)
                             = (k.payout_id, k.provider, k.account, k.mode)
                         OFFSET 0) m"#,
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .map(|row| Mention {
        entry: row.entry,
        import: row.import,
        payout: entity_key_of!(row, payout_id),
        place: Place {
            start: row.start,
            end: row.end,
            is_certain: row.is_certain,
        },
    })
    .fetch_all(conn)
    .await?;
    Ok(mentions)
}
