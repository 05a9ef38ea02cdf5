//! Runs look-up jobs, outside any transaction. The answer enters the inbox like any other evidence.

use std::time::Duration;

use serde_json::json;

use super::provider_api::ApiClient;
use super::{Context, translation};
use crate::db::intake::{Arrival, Entry};
use crate::db::lookups::Job;
use crate::db::mismatches::Mismatch;
use crate::db::{self, Tx};
use crate::domain::failure::{Failure, Reason};
use crate::domain::outcome::Source;
use crate::providers::Meaning;

pub const LOOKUP_FAILED: &str = "lookup_failed";
const LEASE: Duration = Duration::from_secs(60);
const ASKING_DEADLINE: Duration = Duration::from_secs(50);
const DATABASE_DEADLINE: Duration = Duration::from_secs(10);

/// Runs one job. Returns false if none was due.
pub async fn run_next(context: &Context) -> db::Result<bool> {
    let claim = async { db::lookups::claim(&mut *context.db.conn().await?, LEASE).await };
    let Some(job) = db::within(DATABASE_DEADLINE, claim).await? else { return Ok(false) };
    let late = |_| Err(Failure::Transient("the provider's API was too slow to page to the end".into()));
    let answer = match job.needed {
        true => Some(tokio::time::timeout(ASKING_DEADLINE, ask(context, &job)).await.unwrap_or_else(late)),
        false => None,
    };
    db::within(DATABASE_DEADLINE, record(context, &job, answer)).await?;
    Ok(true)
}

async fn ask(context: &Context, job: &Job) -> Result<Arrival, Failure> {
    let no_key = |cause: String| Failure::Permanent(Reason::Permission, cause);
    let endpoint = context
        .config
        .endpoint_with_api(&job.account)
        .ok_or_else(|| no_key("no endpoint of the account has `api`".into()))?;
    let client =
        ApiClient::new(context, endpoint, job.account.clone()).map_err(|error| no_key(error.to_string()))?;
    let answers = client.look_up(&job.subject).await?;
    Ok(Arrival::lookup(endpoint, &job.account, &answers, job.claimed_at, job.claimed_at.timestamp_micros())
        .quiet(job.quiet))
}

async fn record(context: &Context, job: &Job, answer: Option<Result<Arrival, Failure>>) -> db::Result<()> {
    if let Some(Err(Failure::Transient(error))) = &answer
        && let Some(due_at) =
            context.config.worker.retry.next_attempt(job.attempts, chrono::Utc::now(), rand::random())
    {
        tracing::warn!(
            subject = job.subject.id,
            attempts = job.attempts,
            error,
            "look-up failed, and will be retried"
        );
        return job.retry(&mut *context.db.conn().await?, due_at, error).await;
    }
    let mut tx = context.db.begin().await?;
    // The job's row before its waiting events, which is the order in which a worker locks them.
    if !job.finish(&mut tx).await? {
        return tx.rollback().await;
    }
    match answer {
        Some(Ok(arrival)) => store(&mut tx, job, &arrival).await?,
        Some(Err(failure)) => give_up(&mut tx, job, &failure).await?,
        None => {}
    }
    tx.commit().await
}

async fn store(tx: &mut Tx, job: &Job, arrival: &Arrival) -> db::Result<()> {
    let (account, envelope) = &arrival.events()[0];
    db::intake::insert(tx, &[arrival], &[Entry { place: 0, arrival, account, envelope }]).await?;
    let payment = match translation::translate(account, Source::Lookup, arrival.body(), job.claimed_at, None)
    {
        Ok(Meaning::Proves(evidence)) => Some(evidence.payment),
        _ => None,
    };
    job.wake_waiting(tx, payment.as_deref()).await?;
    db::mismatches::close(tx, &[(account.payment(&job.subject.id), LOOKUP_FAILED)]).await
}

/// The cause goes to the events that waited or, if the look-up was for a doubt, beside that doubt.
async fn give_up(tx: &mut Tx, job: &Job, failure: &Failure) -> db::Result<()> {
    let reason = match failure {
        Failure::Permanent(reason, _) => *reason,
        Failure::Transient(_) => Reason::RetriesExhausted,
    };
    let error = format!("the look-up failed: {failure}");
    tracing::error!(subject = job.subject.id, %reason, error, "look-up given up");
    if !job.waiting.is_empty() {
        return job.fail_waiting(tx, reason, &error).await;
    }
    let (payment, theirs) =
        (job.account.payment(&job.subject.id), json!({ "reason": reason, "error": error }));
    db::mismatches::open(tx, &[Mismatch { payment, kind: LOOKUP_FAILED, ours: json!({}), theirs }]).await
}
