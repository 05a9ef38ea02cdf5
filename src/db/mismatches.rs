use std::collections::BTreeMap;

use serde_json::Value;
use sqlx::Row;

use super::{BindKeys, Conn, Result, column};
use crate::domain::Timestamp;
use crate::domain::account::PaymentKey;

/// The kind of a payment that has a dead letter with the reason of the same name.
pub const UNKNOWN_STATUS: &str = "unknown_status";

pub struct Mismatch {
    pub payment: PaymentKey,
    pub kind: &'static str,
    pub ours: Value,
    pub theirs: Value,
}

/// Opens each mismatch, or brings its figures up to date if it is open already.
pub async fn open(conn: &mut Conn, found: &[Mismatch]) -> Result<()> {
    if found.is_empty() {
        return Ok(());
    }
    // One statement cannot write a row twice. Sorted, so that two workers cannot deadlock.
    let last_of_each: BTreeMap<_, _> = found.iter().map(|m| ((&m.payment, m.kind), m)).collect();
    let found = &Vec::from_iter(last_of_each.into_values());
    sqlx::query(
        "INSERT INTO hookledger.mismatches (payment_id, provider, account, mode, kind, ours, theirs)
         SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::jsonb[], $7::jsonb[])
         ON CONFLICT (payment_id, provider, account, mode, kind) WHERE resolved_at IS NULL
         DO UPDATE SET ours = excluded.ours, theirs = excluded.theirs",
    )
    .bind_payments(found, |m| &m.payment)
    .bind(column(found, |m| m.kind))
    .bind(column(found, |m| &m.ours))
    .bind(column(found, |m| &m.theirs))
    .execute(conn)
    .await?;
    Ok(())
}

pub async fn is_any_open(conn: &mut Conn, payment: &PaymentKey, kinds: &[&str]) -> Result<bool> {
    let has_one = sqlx::query(
        "SELECT EXISTS (SELECT FROM hookledger.mismatches WHERE resolved_at IS NULL
                        AND (provider, account, mode, payment_id) = ($1, $2, $3, $4) AND kind = ANY ($5))",
    );
    let has_one = has_one
        .bind_account(&payment.account)
        .bind(&payment.id)
        .bind(kinds);
    Ok(has_one.fetch_one(conn).await?.try_get(0)?)
}

/// Closes mismatches of these payments and kinds, since the facts now agree.
pub async fn close(conn: &mut Conn, agreed: &[(PaymentKey, &'static str)]) -> Result<()> {
    if agreed.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "UPDATE hookledger.mismatches SET resolved_at = now(), resolution = 'agreed'
         WHERE id = ANY (ARRAY(
             SELECT (SELECT id FROM hookledger.mismatches WHERE resolved_at IS NULL
                     AND (payment_id, provider, account, mode, kind) = (k.payment_id, k.provider, k.account, k.mode, k.kind))
             FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[])
                  AS k (payment_id, provider, account, mode, kind)))",
    )
    .bind_payments(agreed, |(key, _)| key)
    .bind(column(agreed, |(_, kind)| *kind))
    .execute(conn)
    .await?;
    Ok(())
}

/// Closes those under this name that were found within the span.
pub async fn close_if_found_in(
    conn: &mut Conn,
    name: &PaymentKey,
    (from, until): (Timestamp, Timestamp),
) -> Result<()> {
    let close = sqlx::query(
        "UPDATE hookledger.mismatches SET resolved_at = now(), resolution = 'agreed'
         WHERE resolved_at IS NULL AND (provider, account, mode, payment_id) = ($1, $2, $3, $4)
           AND found_at BETWEEN $5 AND $6",
    );
    close
        .bind_account(&name.account)
        .bind(&name.id)
        .bind(from)
        .bind(until)
        .execute(conn)
        .await?;
    Ok(())
}

/// Closes those for an unknown status whose dead letters have all been replayed or discarded.
pub async fn close_without_dead_letter(conn: &mut Conn) -> Result<()> {
    let close = sqlx::query(
        "UPDATE hookledger.mismatches m SET resolved_at = now(), resolution = 'closed'
         WHERE resolved_at IS NULL AND kind = $1 AND NOT EXISTS (
             SELECT FROM hookledger.dead_letters
             WHERE (payment_id, provider, account, mode, reason) = (m.payment_id, m.provider, m.account, m.mode, $1))",
    );
    close.bind(UNKNOWN_STATUS).execute(conn).await?;
    Ok(())
}

/// Closes every mismatch of payments that no longer exist here.
pub async fn close_all(conn: &mut Conn, gone: &[PaymentKey]) -> Result<()> {
    let close = sqlx::query(
        "UPDATE hookledger.mismatches SET resolved_at = now(), resolution = 'discarded'
         WHERE resolved_at IS NULL AND payment_id = ANY ($1)
           AND (payment_id, provider, account, mode) IN (SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]))",
    );
    close.bind_payments(gone, |key| key).execute(conn).await?;
    Ok(())
}

/// An operator's word that it needs nothing more. False if it is not open.
pub async fn dismiss(conn: &mut Conn, id: i64) -> Result<bool> {
    let dismiss = sqlx::query(
        "UPDATE hookledger.mismatches SET resolved_at = now(), resolution = 'closed' WHERE id = $1 AND resolved_at IS NULL",
    );
    Ok(dismiss.bind(id).execute(conn).await?.rows_affected() > 0)
}
