//! Turning an upload into entries, and taking that back.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use serde_json::json;

use crate::db::{Result, Session, Tx};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::bank::coverage::Statement;
use crate::domain::bank::days::DaySpan;
use crate::domain::bank::evidence::EntryId;
use crate::domain::money::Currency;

/// An import, or an upload that is to become one.
pub struct Import {
    pub id: i64,
    pub bank_account: String,
    pub mode: Mode,
    pub file_name: String,
    pub entries: i64,
    pub warnings: Vec<String>,
    pub is_imported: bool,
    /// Another import of this bank account that has the same content.
    pub same_as: Option<i64>,
}

pub async fn get(conn: &mut Session, id: i64) -> Result<Option<Import>> {
    let import = sqlx::query_as!(
        Import,
        r#"SELECT id, bank_account, mode AS "mode: Mode", file_name, entries, warnings,
                  imported_at IS NOT NULL AS "is_imported!",
                  (SELECT id FROM hookledger.bank_imports other
                   WHERE (other.bank_account, other.digest) = (i.bank_account, i.digest)
                     AND other.imported_at IS NOT NULL AND other.id <> i.id) AS same_as
           FROM hookledger.bank_imports i
           WHERE id = $1"#,
        id,
    )
    .fetch_optional(conn)
    .await?;
    Ok(import)
}

/// Keeps an upload from expiring while this transaction imports it.
pub async fn lock(tx: &mut Tx, id: i64) -> Result<()> {
    sqlx::query!(
        "SELECT id FROM hookledger.bank_imports WHERE id = $1 FOR UPDATE",
        id
    )
    .fetch_optional(&mut **tx)
    .await?;
    Ok(())
}

/// The mode of the imports as `NAME` or `NAME/number`, if there are any.
pub async fn mode_of(conn: &mut Session, family: &str) -> Result<Option<Mode>> {
    let mode = sqlx::query_scalar!(
        r#"SELECT mode AS "mode: Mode" FROM hookledger.bank_imports
           WHERE split_part(bank_account, '/', 1) = $1 AND imported_at IS NOT NULL
           LIMIT 1"#,
        family,
    )
    .fetch_optional(conn)
    .await?;
    Ok(mode)
}

/// Adds the upload's entries, and returns how many are new. `names` gives each account number its
/// bank account.
///
/// A file that has three equal entries proves the first three occurrences, whatever other files have.
pub async fn add_entries(
    tx: &mut Tx,
    upload: &Import,
    names: &BTreeMap<String, String>,
) -> Result<u64> {
    let names = json!(names);
    let added = sqlx::query!(
        "INSERT INTO hookledger.bank_entry_records
             (bank_account, mode, booked_on, currency, amount, occurrence)
         SELECT $2::jsonb ->> account_number, $3, booked_on, currency, amount,
                generate_series(1, count(*))
         FROM hookledger.bank_uploaded_entries
         WHERE import_id = $1
         GROUP BY 1, booked_on, currency, amount
         ORDER BY booked_on, 1, currency, amount, 6
         ON CONFLICT DO NOTHING",
        upload.id,
        names,
        upload.mode.into_str(),
    )
    .execute(&mut **tx)
    .await?
    .rows_affected();

    // Equal entries are counted in the order of their texts, since that of the rows varies.
    sqlx::query!(
        "WITH uploaded AS (
             DELETE FROM hookledger.bank_uploaded_entries WHERE import_id = $1
             RETURNING $2::jsonb ->> account_number AS bank_account, booked_on, currency, amount,
                       reference
         ), counted AS (
             SELECT *, row_number() OVER (alike ORDER BY reference) AS occurrence,
                    count(*) OVER alike AS equal_entries
             FROM uploaded
             WINDOW alike AS (PARTITION BY amount, currency, booked_on, bank_account)
         ), statements AS (
             UPDATE hookledger.bank_statements SET bank_account = $2::jsonb ->> account_number
             WHERE import_id = $1
         ), imported AS (
             UPDATE hookledger.bank_imports
             SET imported_at = now(), new_entries = $4, warnings = '{}'
             WHERE id = $1
         )
         INSERT INTO hookledger.bank_sightings (entry_id, import_id, equal_entries, reference)
         SELECT (SELECT id FROM hookledger.bank_entry_records
                 WHERE (amount, currency, mode, booked_on, bank_account, occurrence)
                     = (c.amount, c.currency, $3, c.booked_on, c.bank_account, c.occurrence::integer)),
                $1, equal_entries, reference
         FROM counted c",
        upload.id,
        names,
        upload.mode.into_str(),
        added as i64,
    )
    .execute(&mut **tx)
    .await?;
    Ok(added)
}

/// The days that an import has of one bank account and currency.
pub struct Extent {
    pub bank_account: String,
    pub currency: Currency,
    pub first_day: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
}

pub async fn extents(tx: &mut Tx, id: i64) -> Result<Vec<Extent>> {
    let extents = sqlx::query_as!(
        Extent,
        r#"SELECT bank_account AS "bank_account!", currency AS "currency: Currency",
                  min(first_day) AS first_day, max(last_day) AS last_day
           FROM hookledger.bank_statements
           WHERE import_id = $1
           GROUP BY 1, 2
           ORDER BY 1, 2"#,
        id,
    )
    .fetch_all(&mut **tx)
    .await?;
    Ok(extents)
}

/// Deletes the import, and the entries that no other has. Returns how many those were. Their
/// matches stay, for the matcher to withdraw.
pub async fn delete(tx: &mut Tx, id: i64) -> Result<u64> {
    let removed = sqlx::query_scalar!(
        r#"WITH imported AS (
               DELETE FROM hookledger.bank_imports WHERE id = $1
           ), sightings AS (
               DELETE FROM hookledger.bank_sightings WHERE import_id = $1 RETURNING entry_id
           ), entries AS (
               DELETE FROM hookledger.bank_entry_records
               WHERE id = ANY (ARRAY(
                   SELECT entry_id FROM sightings own
                   WHERE (SELECT true FROM hookledger.bank_sightings
                          WHERE entry_id = own.entry_id AND import_id <> $1
                          LIMIT 1) IS NULL))
               RETURNING id
           ), decisions AS (
               DELETE FROM hookledger.bank_decisions
               WHERE entry_id = ANY (ARRAY(SELECT id FROM entries))
           )
           SELECT count(*) AS "count!" FROM entries"#,
        id,
    )
    .fetch_one(&mut **tx)
    .await?;
    Ok(removed as u64)
}

/// The statements that have any of these days.
pub async fn statements(
    conn: &mut Session,
    mode: Mode,
    currency: Currency,
    days: DaySpan,
) -> Result<Vec<Statement>> {
    let statements = sqlx::query!(
        r#"SELECT bank_account AS "bank_account!", first_day AS "first!", last_day AS "last!",
                  opening, closing
           FROM hookledger.bank_statements
           WHERE (mode, currency) = ($1, $2) AND last_day >= $3 AND first_day <= $4
             AND bank_account IS NOT NULL"#,
        mode.into_str(),
        currency.code(),
        days.first,
        days.last,
    )
    .map(|row| Statement {
        bank_account: row.bank_account,
        mode,
        currency,
        days: DaySpan {
            first: row.first,
            last: row.last,
        },
        opening: row.opening,
        closing: row.closing,
    })
    .fetch_all(conn)
    .await?;
    Ok(statements)
}

/// Notes which text the entry shows, when a person is about to match it.
pub async fn confirm_text(tx: &mut Tx, entry: EntryId) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.bank_sightings
         SET is_confirmed = coalesce(
             reference = (SELECT reference FROM hookledger.bank_entries WHERE id = $1), false)
         WHERE entry_id = $1",
        entry,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Removes the texts that were imported before `cutoff`, but for the one that each matched entry
/// shows. Its others can be a stranger's.
pub async fn expire_texts(tx: &mut Tx, cutoff: Timestamp) -> Result<u64> {
    let expired = sqlx::query!(
        "UPDATE hookledger.bank_sightings s SET reference = NULL
         WHERE import_id = ANY (ARRAY(SELECT id FROM hookledger.bank_imports WHERE imported_at < $1))
           AND reference IS NOT NULL
           AND reference IS DISTINCT FROM (SELECT reference FROM hookledger.bank_entries
                                           WHERE id = s.entry_id AND payout_id IS NOT NULL)",
        cutoff,
    )
    .execute(&mut **tx)
    .await?;
    Ok(expired.rows_affected())
}
