//! Finds the stored references that a person may mean, who typed one in another case or pasted it
//! with a blank.

use crate::db::{Result, Session};

/// The references to look for. One that is stored exactly as typed stands alone, since `aB` and
/// `Ab` can be two orders.
pub(super) async fn meant_by(
    conn: &mut Session,
    typed: Option<&str>,
) -> Result<Option<Vec<String>>> {
    let Some(typed) = typed else {
        return Ok(None);
    };

    // A reference can have blanks of its own.
    let mut readings = vec![typed, typed.trim()];
    readings.dedup();

    let mut in_other_case = Vec::new();
    for reading in readings {
        let stored = stored_in_any_case(conn, reading).await?;
        if stored.iter().any(|reference| reference == reading) {
            return Ok(Some(vec![reading.to_owned()]));
        }
        in_other_case.extend(stored);
    }
    Ok(Some(in_other_case))
}

/// The references of orders, payments and subscriptions that differ from the text at most in case.
///
/// It spells the text a letter at a time in both cases, and keeps each beginning that some stored
/// reference has. For `ab` it tries `a` and `A`, and if only `A` is there, `Ab` and `AB`. Each try
/// probes the indexes that exact matches use. An index on `lower(reference)` would cost every
/// booking a write, and intake would have to wait while a migration built it.
async fn stored_in_any_case(conn: &mut Session, text: &str) -> Result<Vec<String>> {
    let letters: Vec<String> = text.chars().map(String::from).collect();
    let other_letters: Vec<String> = text.chars().map(in_other_case).collect();

    let stored = sqlx::query_scalar!(
        r#"WITH RECURSIVE spelled (beginning, letters, is_whole) AS (
               SELECT '' COLLATE "C", 0, false
               UNION
               SELECT longer, letters + 1, nearest = longer
               FROM spelled,
                    unnest(ARRAY[beginning || ($1::text[])[letters + 1],
                                 beginning || ($2::text[])[letters + 1]]) longer,
                    LATERAL (SELECT least(
                        (SELECT min(reference) FROM hookledger.order_records
                         WHERE reference >= longer),
                        (SELECT min(reference) FROM hookledger.payment_records
                         WHERE reference >= longer),
                        (SELECT min(reference) FROM hookledger.billing_records
                         WHERE reference >= longer)) AS nearest
                        OFFSET 0) probe
               WHERE letters < cardinality($1) AND starts_with(nearest, longer)
           )
           SELECT beginning AS "reference!" FROM spelled
           WHERE letters = cardinality($1) AND is_whole"#,
        &letters,
        &other_letters,
    )
    .fetch_all(conn)
    .await?;
    Ok(stored)
}

fn in_other_case(letter: char) -> String {
    if letter.is_lowercase() {
        letter.to_uppercase().collect()
    } else {
        letter.to_lowercase().collect()
    }
}
