//! The matches, and what people have said of them.

use chrono::NaiveDate;

use crate::db::columns::{EntityKeyColumns, column};
use crate::db::rows::entity_key_of;
use crate::db::{Result, Session, Tx};
use crate::domain::account::{EntityKey, Mode};
use crate::domain::bank::evidence::{Basis, EntryId, Match, Matches};

pub async fn of_payouts(conn: &mut Session, payouts: &[EntityKey]) -> Result<Matches> {
    let keys = EntityKeyColumns::of(payouts.iter());
    let matches = sqlx::query!(
        r#"SELECT m.payout_id AS "payout_id!", m.provider AS "provider!", m.account AS "account!",
                  m.mode AS "mode!: Mode", entry_id AS "entry!", basis AS "basis!: Basis"
           FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                    AS k (payout_id, provider, account, mode),
                LATERAL (SELECT * FROM hookledger.bank_matches
                         WHERE (payout_id, provider, account, mode)
                             = (k.payout_id, k.provider, k.account, k.mode)
                         OFFSET 0) m"#,
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .map(|row| {
        let payout = entity_key_of!(row, payout_id);
        let basis = row.basis;
        (row.entry, Match { payout, basis })
    })
    .fetch_all(conn)
    .await?;
    Ok(Matches::from_iter(matches))
}

/// Deletes the matches of these entries, and returns their payouts.
pub async fn delete(tx: &mut Tx, entries: &[EntryId]) -> Result<Vec<EntityKey>> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let payouts = sqlx::query!(
        r#"DELETE FROM hookledger.bank_matches WHERE entry_id = ANY ($1)
           RETURNING payout_id, provider, account, mode AS "mode: Mode""#,
        entries,
    )
    .map(|row| entity_key_of!(row, payout_id))
    .fetch_all(&mut **tx)
    .await?;
    Ok(payouts)
}

pub async fn add(tx: &mut Tx, matches: &Matches) -> Result<()> {
    if matches.is_empty() {
        return Ok(());
    }
    let keys = EntityKeyColumns::of(matches.values().map(|matched| &matched.payout));
    sqlx::query!(
        "INSERT INTO hookledger.bank_matches (payout_id, provider, account, mode, entry_id, basis)
         SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bigint[],
                              $6::text[])",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
        &column(matches.keys(), |entry| *entry),
        column(matches.values(), |matched| matched.basis.into_str()) as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub async fn payout_of(tx: &mut Tx, entry: EntryId) -> Result<Option<EntityKey>> {
    let payout = sqlx::query!(
        r#"SELECT payout_id, provider, account, mode AS "mode: Mode"
           FROM hookledger.bank_matches
           WHERE entry_id = $1"#,
        entry,
    )
    .map(|row| entity_key_of!(row, payout_id))
    .fetch_optional(&mut **tx)
    .await?;
    Ok(payout)
}

/// The payouts that match this import's entries. A person can have chosen one of any day.
pub async fn of_import(tx: &mut Tx, import: i64) -> Result<Vec<EntityKey>> {
    let payouts = sqlx::query!(
        r#"SELECT payout_id AS "payout_id!", provider AS "provider!", account AS "account!",
                  mode AS "mode!: Mode"
           FROM hookledger.bank_sightings s,
                LATERAL (SELECT * FROM hookledger.bank_matches WHERE entry_id = s.entry_id OFFSET 0) m
           WHERE import_id = $1"#,
        import,
    )
    .map(|row| entity_key_of!(row, payout_id))
    .fetch_all(&mut **tx)
    .await?;
    Ok(payouts)
}

/// A person has said that the entry is this payout's, or that it is not.
pub struct Decision {
    pub entry: EntryId,
    pub payout: EntityKey,
    pub is_match: bool,
}

pub async fn decisions_on(conn: &mut Session, payouts: &[EntityKey]) -> Result<Vec<Decision>> {
    let keys = EntityKeyColumns::of(payouts.iter());
    let decisions = sqlx::query!(
        r#"SELECT d.payout_id AS "payout_id!", d.provider AS "provider!", d.account AS "account!",
                  d.mode AS "mode!: Mode", entry_id AS "entry!", is_match AS "is_match!"
           FROM unnest($1::text[], $2::text[], $3::text[], $4::text[])
                    AS k (payout_id, provider, account, mode),
                LATERAL (SELECT * FROM hookledger.bank_decisions
                         WHERE (payout_id, provider, account, mode)
                             = (k.payout_id, k.provider, k.account, k.mode)
                         OFFSET 0) d"#,
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .map(|row| Decision {
        entry: row.entry,
        payout: entity_key_of!(row, payout_id),
        is_match: row.is_match,
    })
    .fetch_all(conn)
    .await?;
    Ok(decisions)
}

/// It takes the place of what was said of this pair before, and of the entry's other match.
pub async fn save_decision(tx: &mut Tx, decision: &Decision) -> Result<()> {
    if decision.is_match {
        sqlx::query!(
            "DELETE FROM hookledger.bank_decisions WHERE entry_id = $1 AND is_match",
            decision.entry,
        )
        .execute(&mut **tx)
        .await?;
    }

    let EntityKey { id, account } = &decision.payout;
    sqlx::query!(
        "INSERT INTO hookledger.bank_decisions (payout_id, provider, account, mode, entry_id, is_match)
         VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT ON CONSTRAINT bank_decisions_pkey DO UPDATE SET is_match = excluded.is_match",
        id,
        account.provider,
        account.name,
        account.mode.into_str(),
        decision.entry,
        decision.is_match,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// The last day of the last closed month.
pub async fn closed_until(conn: &mut Session) -> Result<Option<NaiveDate>> {
    let day = sqlx::query_scalar!(
        "SELECT (max(month) + interval '1 month')::date - 1 FROM hookledger.closed_months"
    )
    .fetch_one(conn)
    .await?;
    Ok(day)
}
