//! The subscriptions that still run well after their period has ended, with no news.

use std::time::Duration;

use super::rows::account_of;
use super::{Result, Tx};
use crate::domain::Timestamp;
use crate::domain::account::{EntityKey, Mode};

/// An event that has been queued for longer than this shows that its account's booking is behind.
const LONGEST_IN_QUEUE: Duration = Duration::from_secs(10);

pub struct OverdueSubscription {
    pub name: EntityKey,
    pub status: String,
    pub current_period_end: Option<Timestamp>,
    pub trial_end: Option<Timestamp>,
    pub cancel_at: Option<Timestamp>,
}

/// Marks up to `most` subscriptions as overdue, and returns them. Each is returned once, until news
/// clears its mark.
///
/// None is taken while its news may be here already, and only not booked yet: in the bodies that an
/// upgrade has yet to read, in what a restore has yet to fetch, or in the queue.
pub async fn take(tx: &mut Tx, most: i64) -> Result<Vec<OverdueSubscription>> {
    let taken = sqlx::query!(
        r#"UPDATE hookledger.billing_records
           SET is_overdue = true
           WHERE ctid = ANY (ARRAY(
               SELECT ctid FROM hookledger.billing_records
               WHERE overdue_at < now() AND NOT is_overdue
                 AND NOT EXISTS (SELECT FROM hookledger.billing_upgrade)
                 AND NOT EXISTS (SELECT FROM hookledger.restores WHERE finished_at IS NULL)
                 AND concat_ws(':', provider, split_part(account, '/', 1), mode) <> ALL (ARRAY(
                     SELECT DISTINCT
                            concat_ws(':', e.provider, split_part(e.account, '/', 1), e.mode)
                     FROM (SELECT inbox_id FROM hookledger.queue ORDER BY 1 LIMIT 1000) oldest,
                     LATERAL (SELECT * FROM hookledger.events WHERE id = inbox_id OFFSET 0) e
                     WHERE e.received_at < now() - $2::interval))
               ORDER BY overdue_at
               LIMIT $1
               FOR UPDATE SKIP LOCKED))
           RETURNING entity_id, provider, account, mode AS "mode: Mode", status AS "status!",
                     current_period_end, trial_end, cancel_at"#,
        most,
        LONGEST_IN_QUEUE as _,
    )
    .map(|row| OverdueSubscription {
        name: account_of!(row).entity(&row.entity_id),
        status: row.status,
        current_period_end: row.current_period_end,
        trial_end: row.trial_end,
        cancel_at: row.cancel_at,
    })
    .fetch_all(&mut **tx)
    .await?;
    Ok(taken)
}
