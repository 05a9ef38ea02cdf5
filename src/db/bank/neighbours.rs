//! The ways from payouts to the entries that could be theirs, and back.

use std::collections::BTreeSet;

use crate::db::browse::Scope;
use crate::db::columns::column;
use crate::db::rows::entity_key_of;
use crate::db::{Result, Session};
use crate::domain::account::{EntityKey, Mode};
use crate::domain::bank::days::DaySpan;
use crate::domain::bank::evidence::{Entry, EntryId};
use crate::domain::money::Currency;

/// An amount on any of some days.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Search {
    pub mode: Mode,
    pub currency: Currency,
    pub amount: i64,
    pub days: DaySpan,
}

/// The entries that these searches find, those with these IDs, and all that are equal to them. An
/// entry can come more than once.
pub async fn entries(
    conn: &mut Session,
    searches: &BTreeSet<Search>,
    ids: &[EntryId],
) -> Result<Vec<Entry>> {
    let entries = sqlx::query_as!(
        Entry,
        r#"SELECT e.id AS "id!", e.bank_account AS "bank_account!", e.mode AS "mode!: Mode",
                  e.booked_on AS "booked_on!", e.currency AS "currency!: Currency",
                  e.amount AS "amount!", e.occurrence AS "occurrence!"
           FROM (SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::date[], $5::date[])
                 UNION
                 SELECT mode, currency, amount, booked_on, booked_on
                 FROM hookledger.bank_entry_records
                 WHERE id = ANY ($6)) AS s (mode, currency, amount, first_day, last_day),
                LATERAL (SELECT * FROM hookledger.bank_entry_records
                         WHERE (amount, currency, mode) = (s.amount, s.currency, s.mode)
                           AND booked_on BETWEEN s.first_day AND s.last_day
                         OFFSET 0) e"#,
        column(searches, |search| search.mode.into_str()) as _,
        column(searches, |search| search.currency.code()) as _,
        &column(searches, |search| search.amount),
        &column(searches, |search| search.days.first),
        &column(searches, |search| search.days.last),
        ids,
    )
    .fetch_all(conn)
    .await?;
    Ok(entries)
}

/// The payouts whose amount and arrival date these searches find, and those that these entries
/// name, match, or have had a person's word on.
pub async fn payouts(
    conn: &mut Session,
    searches: &BTreeSet<Search>,
    entries: &[EntryId],
) -> Result<Vec<EntityKey>> {
    let payouts = sqlx::query!(
        r#"SELECT p.payout_id AS "payout_id!", p.provider AS "provider!", p.account AS "account!",
                  p.mode AS "mode!: Mode"
           FROM unnest($1::text[], $2::text[], $3::bigint[], $4::date[], $5::date[])
                    AS s (mode, currency, amount, first_day, last_day),
                LATERAL (SELECT * FROM hookledger.payout_records
                         WHERE (amount, currency, mode) = (s.amount, s.currency, s.mode)
                           AND arrival_date BETWEEN s.first_day AND s.last_day
                         OFFSET 0) p
           UNION
           SELECT payout_id, provider, account, mode FROM hookledger.bank_mentions
           WHERE entry_id = ANY ($6)
           UNION
           SELECT payout_id, provider, account, mode FROM hookledger.bank_matches
           WHERE entry_id = ANY ($6)
           UNION
           SELECT payout_id, provider, account, mode FROM hookledger.bank_decisions
           WHERE entry_id = ANY ($6)"#,
        column(searches, |search| search.mode.into_str()) as _,
        column(searches, |search| search.currency.code()) as _,
        &column(searches, |search| search.amount),
        &column(searches, |search| search.days.first),
        &column(searches, |search| search.days.last),
        entries,
    )
    .map(|row| entity_key_of!(row, payout_id))
    .fetch_all(conn)
    .await?;
    Ok(payouts)
}

/// In the order of their arrival dates.
pub async fn payouts_arriving(
    conn: &mut Session,
    mode: Mode,
    currency: Currency,
    days: DaySpan,
) -> Result<Vec<EntityKey>> {
    let payouts = sqlx::query!(
        r#"SELECT payout_id, provider, account, mode AS "mode: Mode"
           FROM hookledger.payout_records
           WHERE arrival_date BETWEEN $3 AND $4 AND (mode, currency) = ($1, $2)
           ORDER BY arrival_date, id"#,
        mode.into_str(),
        currency.code(),
        days.first,
        days.last,
    )
    .map(|row| entity_key_of!(row, payout_id))
    .fetch_all(conn)
    .await?;
    Ok(payouts)
}

/// One for each account of the scope that has a payout with this ID.
pub async fn payouts_with_id(
    conn: &mut Session,
    id: &str,
    scope: &Scope,
) -> Result<Vec<EntityKey>> {
    let payouts = sqlx::query!(
        r#"SELECT payout_id, provider, account, mode AS "mode: Mode"
           FROM hookledger.payout_records
           WHERE payout_id = $1 AND provider = coalesce($2, provider)
             AND account = coalesce($3, account)"#,
        id,
        scope.provider,
        scope.account,
    )
    .map(|row| entity_key_of!(row, payout_id))
    .fetch_all(conn)
    .await?;
    Ok(payouts)
}
