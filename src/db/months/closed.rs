//! Reads and writes closed months.

use serde_json::json;
use sqlx::types::Json;

use super::period::{Closing, LastIds, Period};
use crate::db::{Result, Session, Tx};
use crate::domain::account::Mode;
use crate::domain::accounting::month::Month;
use crate::domain::accounting::open_item::OpenItem;
use crate::domain::accounting::settings::Accounting;

/// Oldest first.
pub async fn all(conn: &mut Session) -> Result<Vec<Period>> {
    let rows = sqlx::query!(
        r#"SELECT month, starts_at, ends_at, day_starts, last_ledger_id, last_settlement_id,
                  closed_at, reason, mode AS "mode: Mode",
                  settings AS "settings: Json<Accounting>",
                  accepted AS "accepted: Json<Vec<OpenItem>>"
           FROM hookledger.closed_months
           ORDER BY month"#
    )
    .fetch_all(conn)
    .await?;

    let mut periods: Vec<Period> = Vec::new();
    for row in rows {
        periods.push(Period {
            month: Month::of(row.month),
            starts_at: row.starts_at,
            ends_at: row.ends_at,
            day_starts: row.day_starts,
            after: periods.last().map(|before| before.last),
            last: LastIds {
                ledger: row.last_ledger_id,
                settlement: row.last_settlement_id,
            },
            settings: row.settings.0,
            mode: row.mode,
            closing: Some(Closing {
                at: row.closed_at,
                accepted: row.accepted.0,
                reason: row.reason,
            }),
        });
    }
    Ok(periods)
}

/// IDs below which no transfer can commit any more. `None` if a writer did not finish in time.
pub async fn last_ids(tx: &mut Tx) -> Result<Option<LastIds>> {
    let row = sqlx::query!("SELECT ledger, settlement FROM hookledger.last_transfer_ids()")
        .fetch_one(&mut **tx)
        .await?;
    let both = row.ledger.zip(row.settlement);
    Ok(both.map(|(ledger, settlement)| LastIds { ledger, settlement }))
}

pub async fn insert(
    tx: &mut Tx,
    period: &Period,
    accepted: &[OpenItem],
    reason: Option<&str>,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.closed_months
             (month, starts_at, ends_at, day_starts, last_ledger_id, last_settlement_id,
              time_zone, mode, settings, accepted, reason)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
        period.month.first_day(),
        period.starts_at,
        period.ends_at,
        &period.day_starts,
        period.last.ledger,
        period.last.settlement,
        period.settings.time_zone,
        period.mode.into_str(),
        json!(period.settings),
        json!(accepted),
        reason,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}

/// Notes which payout has paid out each of the month's lines, since that can be learned or
/// discarded later.
pub async fn freeze_memberships(tx: &mut Tx, period: &Period) -> Result<()> {
    sqlx::query!(
        "INSERT INTO hookledger.closed_memberships (transfer_id, payout_id)
         SELECT t.id, l.payout_id
         FROM hookledger.transfers_of($1, $2, $3, $4, $5, $6) t,
              LATERAL (SELECT payout_id FROM hookledger.line_records l
                       WHERE (l.line_id, l.provider, l.account, l.mode)
                           = (substr(t.source, 6), t.provider, t.account, t.mode)
                       OFFSET 0) l
         WHERE starts_with(t.source, 'line:') AND t.payout_id IS NULL AND l.payout_id IS NOT NULL",
        period.starts_at,
        period.ends_at,
        period.after_ledger_id(),
        period.last.ledger,
        period.after_settlement_id(),
        period.last.settlement,
    )
    .execute(&mut **tx)
    .await?;
    Ok(())
}
