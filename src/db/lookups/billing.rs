//! The jobs whose target is a subscription or an invoice.

use std::time::Duration;

use crate::db::rows::account_of;
use crate::db::{Result, Session};
use crate::domain::account::{Account, Mode};
use crate::domain::billing::snapshot::ANSWER_MARGIN;

/// How long after an event an answer is sure to outrank it. A `Date` is cut to whole seconds, and
/// one more second is to spare.
pub const ANSWER_DELAY: Duration = Duration::from_secs(ANSWER_MARGIN.num_seconds() as u64 + 2);

/// How many such jobs are due, or about to be.
pub async fn billing_jobs_in_line(conn: &mut Session) -> Result<i64> {
    let jobs = sqlx::query_scalar!(
        r#"SELECT count(*) AS "jobs!"
           FROM hookledger.lookups
           WHERE kind IN ('subscription', 'invoice') AND due_at <= now() + $1::interval"#,
        ANSWER_DELAY as _,
    )
    .fetch_one(conn)
    .await?;
    Ok(jobs)
}

/// The accounts whose key has such a job to do that nobody has taken for an hour.
pub async fn accounts_with_old_billing_jobs(conn: &mut Session) -> Result<Vec<Account>> {
    let accounts = sqlx::query!(
        r#"SELECT DISTINCT provider, split_part(account, '/', 1) AS "account!", mode AS "mode: Mode"
           FROM hookledger.lookups
           WHERE kind IN ('subscription', 'invoice') AND due_at < now() - interval '1 hour'"#
    )
    .map(|row| account_of!(row))
    .fetch_all(conn)
    .await?;
    Ok(accounts)
}
