//! The `[accounting]` that was last put in force. The view `journal` takes its time zone from it.

use sqlx::types::Json;

use crate::db::{Result, Session};
use crate::domain::accounting::settings::Accounting;

pub async fn stored(conn: &mut Session) -> Result<Accounting> {
    let stored = sqlx::query_scalar!(
        r#"SELECT settings AS "settings: Json<Accounting>" FROM hookledger.accounting"#
    )
    .fetch_one(conn)
    .await?;
    Ok(stored.map(|Json(settings)| settings).unwrap_or_default())
}

pub async fn store(conn: &mut Session, settings: &Accounting) -> Result<()> {
    sqlx::query!(
        "UPDATE hookledger.accounting SET time_zone = $1, settings = $2",
        settings.time_zone,
        serde_json::json!(settings),
    )
    .execute(conn)
    .await?;
    Ok(())
}

/// `AT TIME ZONE` takes a name such as CET for a fixed offset, with no daylight saving.
pub async fn is_abbreviation(conn: &mut Session, time_zone: &str) -> Result<bool> {
    let is_abbreviation = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM pg_timezone_abbrevs WHERE abbrev = upper($1)) AS "exists!""#,
        time_zone,
    )
    .fetch_one(conn)
    .await?;
    Ok(is_abbreviation)
}
