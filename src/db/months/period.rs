//! Which transfers a month has. The view `periods` has the same rule.

use crate::db::{Result, Session};
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::accounting::month::Month;
use crate::domain::accounting::open_item::OpenItem;
use crate::domain::accounting::settings::Accounting;

/// A month has its own transfers up to its last IDs. It also has the late ones: those that are
/// older than its start, and came after the month before it was closed.
#[derive(Clone)]
pub struct Period {
    pub month: Month,
    pub starts_at: Timestamp,
    pub ends_at: Timestamp,
    /// When each day begins. The first is `starts_at`.
    pub day_starts: Vec<Timestamp>,
    /// The last IDs of the month before, if that is closed.
    pub after: Option<LastIds>,
    pub last: LastIds,
    pub settings: Accounting,
    /// The money that is shown unless the other is asked for.
    pub mode: Mode,
    pub closing: Option<Closing>,
}

/// The last ID of each table of transfers.
#[derive(Clone, Copy)]
pub struct LastIds {
    pub ledger: i64,
    pub settlement: i64,
}

impl LastIds {
    /// Those of an open month.
    pub const UNBOUNDED: Self = Self {
        ledger: i64::MAX,
        settlement: i64::MAX,
    };
}

#[derive(Clone)]
pub struct Closing {
    pub at: Timestamp,
    pub accepted: Vec<OpenItem>,
    pub reason: Option<String>,
}

impl Period {
    pub fn after_ledger_id(&self) -> Option<i64> {
        self.after.map(|after| after.ledger)
    }

    pub fn after_settlement_id(&self) -> Option<i64> {
        self.after.map(|after| after.settlement)
    }
}

/// When each day of the month begins, and then the first day of the next.
pub async fn midnights(conn: &mut Session, month: Month, zone: &str) -> Result<Vec<Timestamp>> {
    let midnights = sqlx::query_scalar!(
        r#"SELECT hookledger.start_of_day($1::date + day, $3) AS "midnight!"
           FROM generate_series(0, $2::date - $1::date) day
           ORDER BY day"#,
        month.first_day(),
        month.next().first_day(),
        zone,
    )
    .fetch_all(conn)
    .await?;
    Ok(midnights)
}

/// The month of the oldest transfer.
pub async fn first_with_transfers(conn: &mut Session, zone: &str) -> Result<Option<Month>> {
    let day = sqlx::query_scalar!(
        "SELECT (least((SELECT min(effective_at) FROM hookledger.ledger_transfers),
                       (SELECT min(effective_at) FROM hookledger.settlement_transfers))
                 AT TIME ZONE $1)::date",
        zone,
    )
    .fetch_one(conn)
    .await?;
    Ok(day.map(Month::of))
}

/// Live, or test if the journal has only test money.
pub async fn usual_mode(conn: &mut Session) -> Result<Mode> {
    let has_only_tests =
        sqlx::query_scalar!("SELECT bool_and(mode = 'test') FROM hookledger.journal_balances")
            .fetch_one(conn)
            .await?;
    Ok(match has_only_tests {
        Some(true) => Mode::Test,
        Some(false) | None => Mode::Live,
    })
}
