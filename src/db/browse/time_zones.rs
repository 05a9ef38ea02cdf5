//! Time zones, by Postgres's own database of them.

use chrono::NaiveDate;

use crate::db::{Result, Session, Tx};
use crate::domain::Timestamp;

/// The zone's name as Postgres spells it. Offsets are not taken: Postgres would read `+09:00` as
/// west of Greenwich.
pub async fn proper_name(conn: &mut Session, name: &str) -> Result<Option<String>> {
    let proper_name = sqlx::query_scalar!(
        r#"SELECT name AS "name!" FROM pg_timezone_names WHERE lower(name) = lower($1)"#,
        name,
    )
    .fetch_optional(conn)
    .await?;
    Ok(proper_name)
}

/// When the day begins in a zone.
pub async fn midnight(tx: &mut Tx, day: NaiveDate, time_zone: &str) -> Result<Timestamp> {
    set_for_transaction(tx, time_zone).await?;
    let midnight = sqlx::query_scalar!(r#"SELECT $1::date::timestamptz AS "midnight!""#, day)
        .fetch_one(&mut **tx)
        .await?;
    Ok(midnight)
}

/// Used in place of AT TIME ZONE, which would take a name such as CET for a fixed offset.
pub(super) async fn set_for_transaction(tx: &mut Tx, time_zone: &str) -> Result<()> {
    sqlx::query_scalar!("SELECT set_config('TimeZone', $1, true)", time_zone)
        .fetch_one(&mut **tx)
        .await?;
    Ok(())
}
