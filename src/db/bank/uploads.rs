//! A file that has been read, and waits to be imported.

use std::time::Duration;

use crate::db::columns::column;
use crate::db::{Result, Session, Tx};
use crate::domain::account::Mode;
use crate::providers::bank::{Entry, Summary};

/// Returns the number that the import will have.
pub async fn begin(tx: &mut Tx, bank_account: &str, mode: Mode, file_name: &str) -> Result<i64> {
    let id = sqlx::query_scalar!(
        "INSERT INTO hookledger.bank_imports (bank_account, mode, file_name)
         VALUES ($1, $2, $3)
         RETURNING id",
        bank_account,
        mode.into_str(),
        file_name,
    )
    .fetch_one(&mut **tx)
    .await?;
    Ok(id)
}

/// `stored` is how many the upload has already.
pub async fn add_entries(tx: &mut Tx, id: i64, stored: u64, entries: &[Entry]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.bank_uploaded_entries
             (import_id, account_number, booked_on, currency, amount, reference, position)
         SELECT $1, unnest($2::text[]), unnest($3::date[]), unnest($4::text[]),
                unnest($5::bigint[]), unnest($6::text[]),
                $7::bigint + generate_series(0, cardinality($5) - 1)",
        id,
        column(entries, |entry| entry.account.as_deref().unwrap_or("")) as _,
        &column(entries, |entry| entry.booked_on),
        column(entries, |entry| entry.amount.currency().code()) as _,
        &column(entries, |entry| entry.amount.amount()),
        column(entries, |entry| entry.reference.as_str()) as _,
        stored as i64,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Deletes the entries that another series of the file has too, and returns how many those were.
/// `series` has each statement's first position, and the number of its series.
pub async fn delete_repeats(tx: &mut Tx, id: i64, series: &[(i64, i32)]) -> Result<u64> {
    let deleted = sqlx::query!(
        "WITH counted AS (
             SELECT ctid AS place, account_number, booked_on, currency, amount, reference,
                    row_number() OVER (PARTITION BY amount, currency, booked_on, account_number,
                                                    ($3::integer[])[width_bucket(position, $2::bigint[])]
                                       ORDER BY reference) AS occurrence
             FROM hookledger.bank_uploaded_entries
             WHERE import_id = $1
         ), copies AS (
             SELECT place,
                    row_number() OVER (PARTITION BY amount, currency, booked_on, account_number, occurrence
                                       ORDER BY length(reference) DESC, reference) AS copy
             FROM counted
         )
         DELETE FROM hookledger.bank_uploaded_entries
         WHERE ctid = ANY (ARRAY(SELECT place FROM copies WHERE copy > 1))",
        id,
        &column(series, |(first_position, _)| *first_position),
        &column(series, |(_, number)| *number),
    )
    .execute(&mut **tx)
    .await?;
    Ok(deleted.rows_affected())
}

/// Stores what is known once the whole file is read.
pub async fn finish(
    tx: &mut Tx,
    id: i64,
    summary: &Summary,
    entries: u64,
    digest: &[u8],
    warnings: &[String],
) -> Result<()> {
    let statements = &summary.statements;
    sqlx::query!(
        "WITH upload AS (
             UPDATE hookledger.bank_imports
             SET format = $2, digest = $3, warnings = $4, entries = $5
             WHERE id = $1
             RETURNING id, mode
         )
         INSERT INTO hookledger.bank_statements
             (import_id, mode, account_number, currency, first_day, last_day, opening, closing)
         SELECT id, mode, unnest($6::text[]), unnest($7::text[]), unnest($8::date[]),
                unnest($9::date[]), unnest($10::bigint[]), unnest($11::bigint[])
         FROM upload",
        id,
        summary.format.to_string(),
        digest,
        warnings,
        entries as i64,
        column(statements, |it| it.account.as_deref().unwrap_or("")) as _,
        column(statements, |it| it.currency.code()) as _,
        column(statements, |it| it.first_day) as _,
        column(statements, |it| it.last_day) as _,
        column(statements, |it| it.opening) as _,
        column(statements, |it| it.closing) as _,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Does nothing if the upload has been imported.
pub async fn delete(tx: &mut Tx, id: i64) -> Result<()> {
    sqlx::query!(
        "WITH upload AS (
             DELETE FROM hookledger.bank_imports WHERE id = $1 AND imported_at IS NULL RETURNING id
         )
         DELETE FROM hookledger.bank_uploaded_entries WHERE import_id = (SELECT id FROM upload)",
        id,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub async fn older_than(conn: &mut Session, age: Duration) -> Result<Vec<i64>> {
    let ids = sqlx::query_scalar!(
        "SELECT id FROM hookledger.bank_imports
         WHERE imported_at IS NULL AND uploaded_at < now() - $1::interval",
        age as _,
    )
    .fetch_all(conn)
    .await?;
    Ok(ids)
}
