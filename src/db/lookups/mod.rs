//! The look-up jobs, and the rate at which all replicas together may ask.
//!
//! The column `subject` holds the ID of a job's target: a payment, an order or another object.

mod api_reads;
mod billing;
pub mod booked;
mod jobs;
pub mod notices;
mod requests;
mod waiting_events;

pub use api_reads::{captures_in_30_days, hold_off, reads_in_30_days, take_turn};
pub use billing::{ANSWER_DELAY, accounts_with_old_billing_jobs, billing_jobs_in_line};
pub use jobs::{Job, Readable, claim};
pub use requests::{LookupRequest, RequestsByTarget, hint, payment_with_alias, request};

use super::rows::account_of;
use super::{Result, Session};
use crate::domain::account::{Account, Mode};

/// The jobs of one account that are due.
pub struct DueJobs {
    pub account: Account,
    pub jobs: i64,
    /// Nobody has taken the first of them for an hour.
    pub is_old: bool,
}

/// Counts the jobs that are due, by the account whose API key they need.
pub async fn due_by_account(conn: &mut Session) -> Result<Vec<DueJobs>> {
    let due = sqlx::query!(
        r#"SELECT provider, split_part(account, '/', 1) AS "account!", mode AS "mode: Mode",
                  count(*) AS "jobs!",
                  now() - min(due_at) > interval '1 hour' AS "is_old!"
           FROM hookledger.lookups
           WHERE due_at <= now()
           GROUP BY 1, 2, 3
           ORDER BY 1, 2, 3"#
    )
    .map(|row| DueJobs {
        account: account_of!(row),
        jobs: row.jobs,
        is_old: row.is_old,
    })
    .fetch_all(conn)
    .await?;
    Ok(due)
}
