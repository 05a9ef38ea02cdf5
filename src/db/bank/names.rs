//! The names of bank accounts. `NAME` and each `NAME/number` are one family.

use std::collections::BTreeMap;

use serde_json::json;

use crate::db::{Result, Session, Tx};

/// The names of this family that imports have used.
pub async fn of_family(conn: &mut Session, family: &str) -> Result<Vec<String>> {
    let names = sqlx::query_scalar!(
        r#"SELECT DISTINCT bank_account AS "name!" FROM hookledger.bank_statements
           WHERE split_part(bank_account, '/', 1) = $1
           ORDER BY 1"#,
        family,
    )
    .fetch_all(conn)
    .await?;
    Ok(names)
}

/// Each account number of this file, with the names that earlier imports have given it.
pub async fn account_numbers(tx: &mut Tx, id: i64) -> Result<Vec<(String, Vec<String>)>> {
    let numbers = sqlx::query!(
        r#"SELECT account_number AS "number!",
                  ARRAY(SELECT DISTINCT bank_account FROM hookledger.bank_statements
                        WHERE account_number = own.account_number AND account_number <> ''
                          AND bank_account IS NOT NULL
                        ORDER BY 1) AS "names!: Vec<String>"
           FROM (SELECT DISTINCT account_number FROM hookledger.bank_statements
                 WHERE import_id = $1) own
           ORDER BY 1"#,
        id,
    )
    .map(|row| (row.number, row.names))
    .fetch_all(&mut **tx)
    .await?;
    Ok(numbers)
}

/// An account of an upload that has entries in common with another of its family.
pub struct Twin {
    /// What the upload's account would be called.
    pub name: String,
    pub sibling: String,
}

/// The pair with the most entries of the same day, currency and amount. Two accounts that one file
/// has side by side are known to differ, and are left out. `names` gives each account number of the
/// upload its bank account.
pub async fn likeliest_twin(
    tx: &mut Tx,
    upload: i64,
    family: &str,
    names: &BTreeMap<String, String>,
) -> Result<Option<Twin>> {
    let twin = sqlx::query_as!(
        Twin,
        r#"WITH own AS (
               SELECT key AS number, value AS name FROM jsonb_each_text($3)
           ), siblings AS (
               SELECT bank_account, mode, array_agg(DISTINCT import_id) AS imports
               FROM hookledger.bank_statements
               WHERE split_part(bank_account, '/', 1) = $2
               GROUP BY bank_account, mode
           ), pairs AS MATERIALIZED (
               SELECT own.number, own.name, s.bank_account AS sibling, s.mode
               FROM own, siblings s
               WHERE s.bank_account NOT IN (SELECT name FROM own)
                 AND NOT EXISTS (SELECT FROM siblings
                                 WHERE bank_account = own.name AND imports && s.imports)
           )
           SELECT p.name AS "name!", p.sibling AS "sibling!"
           FROM pairs p
           JOIN hookledger.bank_uploaded_entries u ON (u.import_id, u.account_number) = ($1, p.number)
           WHERE (SELECT true FROM hookledger.bank_entry_records
                  WHERE (amount, currency, mode, booked_on, bank_account, occurrence)
                      = (u.amount, u.currency, p.mode, u.booked_on, p.sibling, 1))
           GROUP BY 1, 2
           ORDER BY count(*) DESC, 1, 2
           LIMIT 1"#,
        upload,
        family,
        json!(names),
    )
    .fetch_optional(&mut **tx)
    .await?;
    Ok(twin)
}
