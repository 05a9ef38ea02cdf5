//! Runs look-up jobs, whatever their subject. The provider is asked outside any transaction, and
//! its answer enters the inbox like any other event.

mod answer;
mod ask;
pub(super) mod billing;
mod confirm;
mod failure;
mod hints;
pub mod overdue;
pub(super) mod requested;

use std::time::Duration;

pub use answer::hold_back;
pub(super) use ask::LookupAnswer;
use chrono::Utc;
pub use hints::{HINTS_KEY_ID, hint, lost_hints};

use super::Context;
use super::fleet::Fleet;
use crate::db;
use crate::db::lookups::{Job, Readable};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;

/// The kind of the mismatch for a look-up that was given up, and that no event waited for.
pub const LOOKUP_FAILED: &str = "lookup_failed";

/// For how long a job is this worker's. It covers the asking, and storing the answer.
const LEASE: Duration = Duration::from_secs(60);
const ASKING_DEADLINE: Duration = Duration::from_secs(50);
const DATABASE_DEADLINE: Duration = Duration::from_secs(10);
/// In one round.
const MOST_GIVEN_UP: i64 = 100;

/// Runs one job of an account whose API key is in this configuration. Returns false if none is due.
pub async fn run_next(context: &Context) -> db::Result<bool> {
    let mut readable = Readable::default();
    for (endpoint, _api) in context.config.apis() {
        readable.payments_of.push(&endpoint.account);
        if endpoint.settings.has_billing_api {
            readable.billing_of.push(&endpoint.account);
        }
    }
    if readable.payments_of.is_empty() {
        return Ok(false);
    }
    run_next_of(context, &readable).await
}

/// Gives up the jobs that have waited for an hour while no replica has their API key. That key was
/// removed, or has lost its `billing = true`.
pub async fn give_up_unserved(context: &Context) -> db::Result<()> {
    let config = &context.config;
    let mut conn = context.db.conn().await?;
    let mut unserved = db::lookups::due_by_account(&mut conn).await?;
    unserved.retain(|due| due.is_old);
    if unserved.is_empty() {
        return Ok(());
    }

    let fleet = Fleet::read(&mut conn).await?;
    let mut without_billing = db::lookups::accounts_with_old_billing_jobs(&mut conn).await?;
    drop(conn);
    unserved.retain(|due| config.endpoint_with_api(&due.account).is_none());
    unserved.retain(|due| !fleet.has_api_key(&due.account));
    without_billing.retain(|account| config.endpoint_with_billing_api(account).is_none());
    without_billing.retain(|account| !fleet.has_billing_api(account));

    // Run here, without a key, each job fails for good and says why.
    let to_give_up = Readable {
        payments_of: unserved.iter().map(|due| &due.account).collect(),
        billing_of: without_billing.iter().collect(),
    };
    for _ in 0..MOST_GIVEN_UP {
        if !run_next_of(context, &to_give_up).await? {
            break;
        }
    }
    Ok(())
}

async fn run_next_of(context: &Context, readable: &Readable<'_>) -> db::Result<bool> {
    let Some(job) = db::within(DATABASE_DEADLINE, claim(context, readable)).await? else {
        return Ok(false);
    };

    let is_still_wanted = job.needed || job.hinted;
    if is_still_wanted {
        run(context, &job).await?;
    } else {
        db::within(DATABASE_DEADLINE, drop_job(context, &job)).await?;
    }
    Ok(true)
}

async fn claim(context: &Context, readable: &Readable<'_>) -> db::Result<Option<Job>> {
    let mut conn = context.db.conn().await?;
    db::schema::require_own(&mut conn).await?;
    db::lookups::claim(&mut conn, readable, LEASE).await
}

async fn drop_job(context: &Context, job: &Job) -> db::Result<()> {
    let mut tx = context.db.begin().await?;
    job.finish(&mut tx).await?;
    tx.commit().await
}

/// Asks the provider, and stores its answer or the failure. An error is an outage of Postgres,
/// which leaves the job to the end of its lease.
async fn run(context: &Context, job: &Job) -> db::Result<()> {
    let answer = match ask_in_time(context, job).await {
        Ok(answer) => answer,
        Err(failure) => return record_failure(context, job, &failure).await,
    };

    let recording = answer::record(context, job, &answer);
    let Err(error) = db::within(DATABASE_DEADLINE, recording).await else {
        return Ok(());
    };
    // An answer that Postgres refuses must count, or its job would be tried for ever.
    match error.as_failure() {
        Some(failure) => record_failure(context, job, &failure).await,
        None => Err(error),
    }
}

async fn ask_in_time<'c>(
    context: &'c Context,
    job: &Job,
) -> Result<ask::LookupAnswer<'c>, Failure> {
    match tokio::time::timeout(ASKING_DEADLINE, ask::ask(context, job)).await {
        Ok(result) => result,
        Err(_elapsed) => {
            let cause = "the provider's API was too slow to page to the end";
            Err(Failure::Transient(cause.into()))
        }
    }
}

async fn record_failure(context: &Context, job: &Job, failure: &Failure) -> db::Result<()> {
    db::within(DATABASE_DEADLINE, failure::record(context, job, failure)).await
}

/// When the job is tried again, or `None` if it has no attempt left.
fn next_attempt(context: &Context, job: &Job) -> Option<Timestamp> {
    let schedule = &context.config.worker.retry;
    schedule.next_attempt(job.attempts, Utc::now(), rand::random())
}
