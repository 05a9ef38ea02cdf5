//! The mismatches that the checks of settlement open and close.

use std::collections::HashMap;

use crate::db::columns::column;
use crate::db::mismatches::{self, Mismatch};
use crate::db::{Result, Session};
use crate::domain::account::Account;

/// Makes `found` the only open mismatches of these kinds that the entities with these IDs have. One
/// that an operator has closed stays closed until its figures change.
pub async fn replace(
    conn: &mut Session,
    account: &Account,
    ids: &[&str],
    kinds: &[&str],
    found: Vec<Mismatch>,
) -> Result<()> {
    if ids.is_empty() {
        return Ok(());
    }

    let known = sqlx::query!(
        r#"SELECT payment_id AS "id!", kind AS "kind!", ours, theirs,
                  resolved_at IS NULL AS "is_open!"
           FROM unnest($4::text[]) AS wanted (name),
                LATERAL (SELECT * FROM hookledger.mismatches WHERE payment_id = wanted.name OFFSET 0) m
           WHERE (provider, account, mode) = ($1, $2, $3) AND kind = ANY ($5)
             AND (resolved_at IS NULL OR resolution = 'closed')"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        ids as _,
        kinds as _,
    )
    .fetch_all(&mut *conn)
    .await?;

    let mut to_open: HashMap<_, _> = found
        .into_iter()
        .map(|mismatch| {
            (
                (mismatch.entity.id.clone(), mismatch.kind.to_owned()),
                mismatch,
            )
        })
        .collect();

    // The open ones come first, since one of them is to be kept up to date even if it has been
    // closed before with the same figures.
    let (open, dismissed): (Vec<_>, Vec<_>) = known.into_iter().partition(|row| row.is_open);
    let mut to_update = Vec::new();
    let mut to_close = Vec::new();
    for row in open {
        let key = (row.id, row.kind);
        match to_open.remove(&key) {
            Some(mismatch) => to_update.push(mismatch),
            None => to_close.push(key),
        }
    }
    for row in dismissed {
        let key = (row.id, row.kind);
        let is_unchanged = to_open.get(&key).is_some_and(|mismatch| {
            row.ours.unwrap_or_default() == mismatch.ours
                && row.theirs.unwrap_or_default() == mismatch.theirs
        });
        if is_unchanged {
            to_open.remove(&key);
        }
    }

    close(conn, account, &to_close).await?;
    to_update.extend(to_open.into_values());
    mismatches::open(conn, &to_update).await
}

async fn close(conn: &mut Session, account: &Account, agreed: &[(String, String)]) -> Result<()> {
    if agreed.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "UPDATE hookledger.mismatches
         SET resolved_at = now(), resolution = 'agreed'
         WHERE id = ANY (ARRAY(
             SELECT (SELECT id FROM hookledger.mismatches
                     WHERE resolved_at IS NULL
                       AND (payment_id, provider, account, mode, kind) = (k.name, $1, $2, $3, k.kind))
             FROM unnest($4::text[], $5::text[]) AS k (name, kind)))",
        account.provider,
        account.name,
        account.mode.into_str(),
        column(agreed, |(id, _)| id.as_str()) as _,
        column(agreed, |(_, kind)| kind.as_str()) as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Whether each of these IDs has a mismatch of this kind that is open, or that an operator has closed.
pub async fn all_are_shown(
    conn: &mut Session,
    account: &Account,
    ids: &[&str],
    kind: &str,
) -> Result<bool> {
    let all_are_shown = sqlx::query_scalar!(
        r#"SELECT coalesce(bool_and(EXISTS (
               SELECT FROM hookledger.mismatches
               WHERE (payment_id, provider, account, mode, kind) = (wanted.name, $1, $2, $3, $5)
                 AND (resolved_at IS NULL OR resolution = 'closed'))), true) AS "shown!"
           FROM unnest($4::text[]) AS wanted (name)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        ids as _,
        kind,
    )
    .fetch_one(conn)
    .await?;
    Ok(all_are_shown)
}

/// How many mismatches of these kinds the account has open.
pub async fn count_open(conn: &mut Session, account: &Account, kinds: &[&str]) -> Result<i64> {
    let count = sqlx::query_scalar!(
        r#"SELECT count(*) AS "count!" FROM hookledger.mismatches
           WHERE resolved_at IS NULL AND (provider, account, mode) = ($1, $2, $3) AND kind = ANY ($4)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        kinds as _,
    )
    .fetch_one(conn)
    .await?;
    Ok(count)
}

/// The IDs of the account's open mismatches of this kind that are about a balance.
pub async fn open_about_balance(
    conn: &mut Session,
    account: &Account,
    kind: &str,
) -> Result<Vec<String>> {
    let ids = sqlx::query_scalar!(
        "SELECT payment_id FROM hookledger.mismatches
         WHERE resolved_at IS NULL AND payment_id > 'balance:' AND payment_id < 'balance;'
           AND (provider, account, mode, kind) = ($1, $2, $3, $4)",
        account.provider,
        account.name,
        account.mode.into_str(),
        kind,
    )
    .fetch_all(conn)
    .await?;
    Ok(ids)
}
