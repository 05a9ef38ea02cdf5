//! Opening and closing mismatches: entities whose facts do not add up, or that differ from the
//! provider's.

use std::collections::BTreeMap;

use serde_json::Value;

use super::columns::{EntityKeyColumns, column};
use super::{Result, Session};
use crate::domain::account::EntityKey;
use crate::domain::time_span::TimeSpan;

/// The kind of mismatch of an entity that has a dead letter with the reason of the same name.
pub const UNKNOWN_STATUS: &str = "unknown_status";
/// The kind for a subscription that still runs well after its period has ended, with no news.
pub const SUBSCRIPTION_OVERDUE: &str = "subscription_overdue";

pub struct Mismatch {
    pub entity: EntityKey,
    pub kind: &'static str,
    /// What is booked.
    pub ours: Value,
    /// What the provider says, or what another reading of its events gives.
    pub theirs: Value,
}

/// Opens each mismatch, or brings its figures up to date if it is open already.
pub async fn open(conn: &mut Session, found: &[Mismatch]) -> Result<()> {
    if found.is_empty() {
        return Ok(());
    }

    // One statement cannot write a row twice, so the last of each stands. They are sorted, so that
    // two workers cannot deadlock.
    let mut distinct = BTreeMap::new();
    for mismatch in found {
        distinct.insert((&mismatch.entity, mismatch.kind), mismatch);
    }

    let keys = EntityKeyColumns::of(distinct.values().map(|mismatch| &mismatch.entity));
    let kinds = column(distinct.values(), |mismatch| mismatch.kind);
    let ours = column(distinct.values(), |mismatch| &mismatch.ours);
    let theirs = column(distinct.values(), |mismatch| &mismatch.theirs);
    sqlx::query!(
        "INSERT INTO hookledger.mismatches (payment_id, provider, account, mode, kind, ours, theirs)
         SELECT *
         FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[],
                     $6::jsonb[], $7::jsonb[])
         ON CONFLICT (payment_id, provider, account, mode, kind) WHERE resolved_at IS NULL
         DO UPDATE SET ours = excluded.ours, theirs = excluded.theirs",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
        kinds as _,
        ours as _,
        theirs as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Whether the entity has an open mismatch of one of these kinds.
pub async fn is_any_open(conn: &mut Session, entity: &EntityKey, kinds: &[&str]) -> Result<bool> {
    let is_any_open = sqlx::query_scalar!(
        r#"SELECT EXISTS (
               SELECT FROM hookledger.mismatches
               WHERE resolved_at IS NULL
                 AND (provider, account, mode, payment_id) = ($1, $2, $3, $4)
                 AND kind = ANY ($5)
           ) AS "exists!""#,
        entity.account.provider,
        entity.account.name,
        entity.account.mode.into_str(),
        entity.id,
        kinds as _,
    )
    .fetch_one(conn)
    .await?;
    Ok(is_any_open)
}

/// Closes the mismatches of these entities and kinds, since the facts now agree.
pub async fn close(conn: &mut Session, agreed: &[(EntityKey, &'static str)]) -> Result<()> {
    if agreed.is_empty() {
        return Ok(());
    }

    let keys = EntityKeyColumns::of(agreed.iter().map(|(key, _)| key));
    let kinds = column(agreed, |(_, kind)| *kind);
    sqlx::query!(
        "UPDATE hookledger.mismatches
         SET resolved_at = now(), resolution = 'agreed'
         WHERE id = ANY (ARRAY(
             SELECT (SELECT id FROM hookledger.mismatches
                     WHERE resolved_at IS NULL
                       AND (payment_id, provider, account, mode, kind)
                           = (k.payment_id, k.provider, k.account, k.mode, k.kind))
             FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[])
                 AS k (payment_id, provider, account, mode, kind)))",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
        kinds as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Closes the mismatches under this name that were found within the span.
pub async fn close_if_found_in(conn: &mut Session, name: &EntityKey, span: TimeSpan) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.mismatches
         SET resolved_at = now(), resolution = 'agreed'
         WHERE resolved_at IS NULL
           AND (provider, account, mode, payment_id) = ($1, $2, $3, $4)
           AND found_at BETWEEN $5 AND $6",
        name.account.provider,
        name.account.name,
        name.account.mode.into_str(),
        name.id,
        span.from,
        span.until,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Closes the mismatches for an unknown status whose dead letters have all been replayed or
/// discarded.
pub async fn close_without_dead_letter(conn: &mut Session) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.mismatches m
         SET resolved_at = now(), resolution = 'closed'
         WHERE resolved_at IS NULL
           AND kind = $1
           AND NOT EXISTS (SELECT FROM hookledger.dead_letters
                           WHERE (payment_id, provider, account, mode, reason)
                               = (m.payment_id, m.provider, m.account, m.mode, $1))",
        UNKNOWN_STATUS,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Closes every mismatch of entities that no longer exist here.
pub async fn close_all(conn: &mut Session, gone: &[EntityKey]) -> Result<()> {
    let keys = EntityKeyColumns::of(gone.iter());
    sqlx::query!(
        "UPDATE hookledger.mismatches
         SET resolved_at = now(), resolution = 'discarded'
         WHERE resolved_at IS NULL
           AND payment_id = ANY ($1)
           AND (payment_id, provider, account, mode)
               IN (SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]))",
        keys.payment_id as _,
        keys.provider as _,
        keys.account as _,
        keys.mode as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Closes a mismatch on an operator's word that it needs nothing more. False if it is not open.
pub async fn dismiss(conn: &mut Session, id: i64) -> Result<bool> {
    let dismissed = sqlx::query!(
        "UPDATE hookledger.mismatches
         SET resolved_at = now(), resolution = 'closed'
         WHERE id = $1 AND resolved_at IS NULL",
        id,
    )
    .execute(conn)
    .await?;
    Ok(dismissed.rows_affected() > 0)
}
