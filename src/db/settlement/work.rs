//! The queue of what has changed, and has to be posted, checked or matched again.
//!
//! Whoever takes a row reads its entity in a later statement, and so sees the change that queued it.

use strum::IntoStaticStr;

use crate::db::columns::column;
use crate::db::{Result, Session, Tx};
use crate::domain::Timestamp;
use crate::domain::account::Account;

/// What is to be done with an entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Work {
    /// Post a line that the start has come to cover.
    Line,
    /// Compare a payment with its lines.
    Payment,
    /// Compare a payout with its lines.
    Payout,
    /// Post the opening balance, and compare the funds with the provider's. Its ID is
    /// [`WHOLE_ACCOUNT`].
    Balance,
    /// Look for a payout's deposit.
    Match,
}

/// The ID in a row that is about no single entity.
pub const WHOLE_ACCOUNT: &str = "*";

pub async fn add(conn: &mut Session, account: &Account, rows: &[(Work, &str)]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO hookledger.settlement_work (provider, account, mode, kind, entity_id)
         SELECT $1, $2, $3, unnest($4::text[]), unnest($5::text[])",
        account.provider,
        account.name,
        account.mode.into_str(),
        column(rows, |(work, _)| work.into_str()) as _,
        column(rows, |(_, id)| *id) as _,
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// Adds work that is due once the account's lines are complete past the time beside each ID.
pub async fn add_waiting(
    tx: &mut Tx,
    account: &Account,
    work: Work,
    rows: &[(&str, Timestamp)],
) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO hookledger.settlement_work (provider, account, mode, kind, entity_id, waits_for)
         SELECT $1, $2, $3, $4, unnest($5::text[]), unnest($6::timestamptz[])
         ON CONFLICT (provider, account, mode, kind, entity_id) WHERE waits_for IS NOT NULL
         DO UPDATE SET waits_for = excluded.waits_for",
        account.provider,
        account.name,
        account.mode.into_str(),
        work.into_str(),
        column(rows, |(id, _)| *id) as _,
        &column(rows, |(_, due)| *due),
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Makes due what has waited for lines up to this time.
pub async fn wake(tx: &mut Tx, account: &Account, complete_until: Timestamp) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.settlement_work SET waits_for = NULL
         WHERE (provider, account, mode) = ($1, $2, $3) AND waits_for < $4",
        account.provider,
        account.name,
        account.mode.into_str(),
        complete_until,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Takes the due work for up to `most` IDs that sort after `after`, and returns those in order.
pub async fn take(
    tx: &mut Tx,
    account: &Account,
    work: Work,
    after: &str,
    most: i64,
) -> Result<Vec<String>> {
    let mut ids = sqlx::query_scalar!(
        "DELETE FROM hookledger.settlement_work
         WHERE (provider, account, mode, kind) = ($1, $2, $3, $4) AND waits_for IS NULL
           AND entity_id > $5
           AND entity_id <= (SELECT max(entity_id)
                             FROM (SELECT entity_id FROM hookledger.settlement_work
                                   WHERE (provider, account, mode, kind) = ($1, $2, $3, $4)
                                     AND waits_for IS NULL AND entity_id > $5
                                   ORDER BY entity_id
                                   LIMIT $6) first_rows)
         RETURNING entity_id",
        account.provider,
        account.name,
        account.mode.into_str(),
        work.into_str(),
        after,
        most,
    )
    .fetch_all(&mut **tx)
    .await?;

    ids.sort_unstable();
    ids.dedup();
    Ok(ids)
}

/// Those of these IDs for which such work is due.
pub async fn due_among(
    conn: &mut Session,
    account: &Account,
    work: Work,
    ids: &[String],
) -> Result<Vec<String>> {
    let due = sqlx::query_scalar!(
        r#"SELECT id AS "id!"
           FROM unnest($5::text[]) AS wanted (id)
           WHERE (SELECT true FROM hookledger.settlement_work
                  WHERE (provider, account, mode, kind, entity_id) = ($1, $2, $3, $4, wanted.id)
                    AND waits_for IS NULL
                  LIMIT 1)"#,
        account.provider,
        account.name,
        account.mode.into_str(),
        work.into_str(),
        ids,
    )
    .fetch_all(conn)
    .await?;
    Ok(due)
}

/// Queues what an account had stored before its start was set, or moved back from `old_start`.
pub async fn add_stored_records(
    tx: &mut Tx,
    account: &Account,
    old_start: Option<Timestamp>,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.settlement_work (provider, account, mode, kind, entity_id)
         SELECT provider, account, mode, 'line', line_id
         FROM hookledger.line_records
         WHERE (provider, account, mode) = ($1, $2, $3)
           AND effective_at < coalesce($4::timestamptz, 'infinity')
         UNION ALL
         SELECT provider, account, mode, unnest(ARRAY['payout', 'match']), payout_id
         FROM hookledger.payout_records
         WHERE (provider, account, mode) = ($1, $2, $3)
           AND created_at < coalesce($4::timestamptz, 'infinity')",
        account.provider,
        account.name,
        account.mode.into_str(),
        old_start,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Queues the payments that an account's new start bears on, once its lines are read from there.
/// It reads the whole ledger, so one statement serves all accounts.
pub async fn add_old_payments(tx: &mut Tx) -> Result<()> {
    sqlx::query!(
        "WITH moved AS (
             SELECT provider, account, mode, start_at, greatest(start_at, queued_from) AS until
             FROM hookledger.settlement_accounts
             WHERE complete_from <= start_at AND queued_from IS DISTINCT FROM start_at
             ORDER BY provider, account, mode
             FOR UPDATE
         ), noted AS (
             UPDATE hookledger.settlement_accounts a SET queued_from = moved.start_at
             FROM moved
             WHERE (a.provider, a.account, a.mode) = (moved.provider, moved.account, moved.mode)
         )
         INSERT INTO hookledger.settlement_work (provider, account, mode, kind, entity_id)
         SELECT provider, account, mode, 'payment', payment_id
         FROM hookledger.ledger_transfers JOIN moved USING (provider, account, mode)
         WHERE effective_at < moved.until
         UNION ALL
         -- Some openings are of sales that the ledger dates later.
         SELECT provider, account, mode, 'payment', payment_id
         FROM hookledger.settlement_transfers JOIN moved USING (provider, account, mode)
         WHERE source > 'opening_payment:' AND source < 'opening_payment;' AND payment_id IS NOT NULL"
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
