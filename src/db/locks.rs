//! Advisory locks on names, which are held until the transaction ends.
//!
//! Unlike a row lock, such a lock also covers something that has no row yet, and can be tried
//! without waiting. Two names share a lock if they display the same.

use std::collections::BTreeSet;
use std::fmt::Display;

use sha2::{Digest, Sha256};

use super::columns::column;
use super::{Result, Tx};

/// The names that were tried, each in the order in which they were given.
pub struct LockAttempt<Name> {
    /// This transaction holds them now.
    pub held: Vec<Name>,
    /// Another transaction holds them.
    pub busy: Vec<Name>,
}

/// What to do about a name that another transaction holds.
#[derive(Clone, Copy, PartialEq)]
pub enum IfBusy {
    /// For a worker, which has other things to do meanwhile.
    Skip,
    /// For an operator, who wants the result.
    Wait,
}

/// Either [`try_lock`] or [`lock`].
pub async fn take<Name: Display>(
    tx: &mut Tx,
    names: BTreeSet<Name>,
    if_busy: IfBusy,
) -> Result<LockAttempt<Name>> {
    if if_busy == IfBusy::Skip {
        return try_lock(tx, Vec::from_iter(names)).await;
    }
    lock(tx, &names).await?;
    Ok(LockAttempt {
        held: Vec::from_iter(names),
        busy: Vec::new(),
    })
}

/// Locks the names that are free, and waits for none.
pub async fn try_lock<Name: Display>(tx: &mut Tx, names: Vec<Name>) -> Result<LockAttempt<Name>> {
    let numbers = column(&names, lock_number);
    let granted = sqlx::query_scalar!(
        r#"SELECT ARRAY(SELECT pg_try_advisory_xact_lock(n) FROM unnest($1::bigint[]) n)
                  AS "granted!""#,
        &numbers,
    )
    .fetch_one(&mut **tx)
    .await?;

    let mut attempt = LockAttempt {
        held: Vec::with_capacity(names.len()),
        busy: Vec::new(),
    };
    for (name, is_granted) in names.into_iter().zip(granted) {
        if is_granted {
            attempt.held.push(name);
        } else {
            attempt.busy.push(name);
        }
    }
    Ok(attempt)
}

/// Waits for the locks on these names. Workers never wait for one. But a worker can wait for a
/// balance that this transaction has written, and Postgres then ends one of the two.
pub async fn lock<Name: Display>(tx: &mut Tx, names: &BTreeSet<Name>) -> Result<()> {
    let numbers = column(names, lock_number);
    sqlx::query!(
        "SELECT pg_advisory_xact_lock(n) FROM unnest($1::bigint[]) n",
        &numbers
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Like [`lock`], for a name whose holder can take seconds. The transaction's later locks wait as
/// long.
pub async fn lock_patiently(tx: &mut Tx, name: &impl Display) -> Result<()> {
    // A statement's own deadline is 15 seconds.
    sqlx::raw_sql("SET LOCAL lock_timeout = '14s'")
        .execute(&mut **tx)
        .await?;
    lock(tx, &BTreeSet::from([name.to_string()])).await
}

/// The first eight bytes of the name's SHA-256.
pub(super) fn lock_number(name: &impl Display) -> i64 {
    let digest = Sha256::digest(name.to_string());
    i64::from_be_bytes(digest[..8].try_into().expect("eight bytes"))
}
