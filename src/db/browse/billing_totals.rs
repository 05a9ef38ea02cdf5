//! Figures about billing as a whole.

use schemars::JsonSchema;
use serde::Serialize;

use crate::db::{Result, Session};
use crate::domain::InboxId;
use crate::domain::billing::state::BillingKind;

/// How far the events from before an upgrade have been read for links, subscriptions and invoices.
#[derive(Serialize, JsonSchema)]
pub struct BillingUpgrade {
    /// The number of the last event that has been read.
    pub done_up_to: InboxId,
    /// The number of the last one to read.
    pub last: InboxId,
}

/// `None` once it is done, and in a database that never needed it.
pub async fn upgrade(conn: &mut Session) -> Result<Option<BillingUpgrade>> {
    let upgrade = sqlx::query_as!(
        BillingUpgrade,
        "SELECT done_up_to, last FROM hookledger.billing_upgrade"
    )
    .fetch_optional(conn)
    .await?;
    Ok(upgrade)
}

#[derive(Clone)]
pub struct StatusCount {
    pub status: String,
    pub mode: String,
    pub count: i64,
}

/// One count for each of these statuses in each mode. It reads an index entry for every row that
/// it counts.
pub async fn count_by_status(
    conn: &mut Session,
    kind: BillingKind,
    statuses: &[&str],
) -> Result<Vec<StatusCount>> {
    let counts = sqlx::query_as!(
        StatusCount,
        r#"SELECT wanted AS "status!", in_mode.mode AS "mode!", in_mode.count AS "count!"
           FROM unnest($2::text[]) wanted,
                LATERAL (SELECT count(*) FILTER (WHERE mode = 'live') AS live,
                                count(*) FILTER (WHERE mode = 'test') AS test
                         FROM hookledger.billing_records
                         WHERE kind = $1 AND status = wanted) counted,
                LATERAL (VALUES ('live', live), ('test', test)) in_mode (mode, count)"#,
        kind.into_str(),
        statuses as &[&str],
    )
    .fetch_all(conn)
    .await?;
    Ok(counts)
}
