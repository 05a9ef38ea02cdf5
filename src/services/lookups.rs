//! Runs look-up jobs, outside any transaction. The answer enters the inbox like any other evidence.

use std::time::Duration;

use serde_json::json;

use super::provider_api::ApiClient;
use super::{Context, translation};
use crate::config::Config;
use crate::db::events::Event;
use crate::db::intake::Entry;
use crate::db::lookups::Job;
use crate::db::mismatches::Mismatch;
use crate::db::{self, Db, Tx};
use crate::domain::account::{Account, Mode};
use crate::domain::confirmation;
use crate::domain::evidence::Evidence;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::providers::api::{Answers, Subject};
use crate::providers::arrival::Arrival;
use crate::providers::endpoint::Endpoint;
use crate::providers::{self, Meaning, Translated};
use crate::telemetry::Throttle;

type Answer<'c> = Result<(&'c Endpoint, Answers), Failure>;

pub const LOOKUP_FAILED: &str = "lookup_failed";
const LEASE: Duration = Duration::from_secs(60);
const ASKING_DEADLINE: Duration = Duration::from_secs(50);
const DATABASE_DEADLINE: Duration = Duration::from_secs(10);
/// Strangers can send hints, so they get a bounded share of the database and of the provider's API.
const HINTS_A_SECOND: u32 = 20;
const HINTS_WAITING: i64 = 100;

/// Has a subject looked up on the word of an unsigned notice. False if there are too many, or the
/// database is away.
pub async fn hint(db: &Db, account: &Account, subject: &Subject) -> bool {
    static HINTS: Throttle = Throttle::new(HINTS_A_SECOND);
    let request = async { db::lookups::hint(&mut *db.conn().await?, account, subject, HINTS_WAITING).await };
    HINTS.allows() && db::within(Duration::from_millis(2500), request).await.unwrap_or(false)
}

/// Runs one job. Returns false if none was due.
pub async fn run_next(context: &Context) -> db::Result<bool> {
    let claim = async {
        let mut conn = context.db.conn().await?;
        db::schema::require_own(&mut conn).await?;
        db::lookups::claim(&mut conn, LEASE).await
    };
    let Some(job) = db::within(DATABASE_DEADLINE, claim).await? else { return Ok(false) };
    let late = |_| Err(Failure::Transient("the provider's API was too slow to page to the end".into()));
    let answer = match job.needed || job.hinted {
        true => Some(tokio::time::timeout(ASKING_DEADLINE, ask(context, &job)).await.unwrap_or_else(late)),
        false => None,
    };
    db::within(DATABASE_DEADLINE, record(context, &job, answer)).await?;
    Ok(true)
}

async fn ask<'c>(context: &'c Context, job: &Job) -> Answer<'c> {
    let no_key = |cause: String| Failure::Permanent(Reason::Permission, cause);
    let endpoint = context
        .config
        .endpoint_with_api(&job.account)
        .ok_or_else(|| no_key("no endpoint of the account has `api`".into()))?;
    let client =
        ApiClient::new(context, endpoint, job.account.clone()).map_err(|error| no_key(error.to_string()))?;
    Ok((endpoint, client.look_up(&job.subject).await?))
}

async fn record(context: &Context, job: &Job, answer: Option<Answer<'_>>) -> db::Result<()> {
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
        Some(Ok((endpoint, answers))) => store(&mut tx, &context.config, job, endpoint, &answers).await?,
        Some(Err(failure)) => give_up(&mut tx, job, &failure).await?,
        None => {}
    }
    tx.commit().await
}

async fn store(
    tx: &mut Tx,
    config: &Config,
    job: &Job,
    endpoint: &Endpoint,
    answers: &Answers,
) -> db::Result<()> {
    let account = &job.account;
    let answer = translation::of_answers(endpoint, account, answers, job.claimed_at);
    let payment = answer.as_ref().ok().and_then(Meaning::evidence).map(|evidence| evidence.payment.clone());
    // Hints that bring the same answer about the same revision are duplicates, so they cannot fill the inbox.
    let occasion = match job.needed {
        true => job.claimed_at.timestamp_micros(),
        false => {
            let ours = db::reconciliations::ours(tx, account, &Vec::from_iter(payment.as_deref())).await?;
            ours.values().next().map_or(0, |ours| ours.revision)
        }
    };
    let arrival = &Arrival::lookup(endpoint, account, answers, job.claimed_at, occasion).quiet(job.quiet);
    db::intake::insert(
        tx,
        &[arrival],
        &[Entry { place: 0, arrival, account, envelope: &arrival.events()[0].1 }],
    )
    .await?;
    if endpoint.provider.profile().needs_confirming {
        stop_unconfirmed(tx, config, job, answers, &answer).await?;
    }
    job.wake_waiting(tx, payment.as_deref()).await?;
    db::mismatches::close(tx, &[(account.payment(&job.subject.id), LOOKUP_FAILED)]).await
}

/// Ends the wait of the events that the answer does not bear out, so that they are never forwarded.
async fn stop_unconfirmed(
    tx: &mut Tx,
    config: &Config,
    job: &Job,
    answers: &Answers,
    answer: &Translated,
) -> db::Result<()> {
    let waiting = db::events::load(tx, &job.waiting).await?;
    for event in waiting.iter().filter(|event| event.outcome.evidence.is_none()) {
        let ids = [event.outcome.inbox_id];
        let failure = match answer {
            Ok(Meaning::WrongMode) if job.account.mode == Mode::Live => {
                job.dismiss_waiting(tx, &ids).await?;
                continue;
            }
            Ok(Meaning::WrongMode) => Some(Failure::wrong_mode(job.account.mode)),
            Ok(answer) => contradicted(config, event, answers, answer.evidence()).map(unconfirmed),
            Err(unreadable) => Some(unreadable.failure.clone()),
        };
        if let Some(failure) = failure {
            job.fail_waiting(tx, &ids, failure.reason(), &failure.to_string()).await?;
        }
    }
    Ok(())
}

/// What the event tells of and the answer does not bear out.
fn contradicted(
    config: &Config,
    event: &Event,
    answers: &Answers,
    answer: Option<&Evidence>,
) -> Option<&'static str> {
    let (provider, body) = providers::named(&event.account.provider).zip(event.body.as_deref())?;
    let claim = match translation::as_written(config, event) {
        Ok(Meaning::Claims(claim, _)) => claim,
        Ok(Meaning::NoPayment) => return (!provider.matches_copy(body, answers)).then_some("the object"),
        // An event that only names its payment claims nothing.
        _ => return None,
    };
    let reported = provider.reported_movement(event.event_type.as_deref()?, body);
    match answer {
        None if claim.facts.is_empty() => None,
        None => Some("the payment"),
        Some(answer) if reported == Some(Movement::Capture) && !answer.shows_a_capture() => {
            Some("the capture")
        }
        Some(answer) => confirmation::contradiction(&claim, answer),
    }
}

fn unconfirmed(what: &str) -> Failure {
    let cause =
        format!("the provider's API does not confirm {what} that the event tells of, so it may be forged");
    Failure::Permanent(Reason::Unconfirmed, cause)
}

/// The cause goes to the events that waited or, if the look-up was for a doubt, beside that doubt.
async fn give_up(tx: &mut Tx, job: &Job, failure: &Failure) -> db::Result<()> {
    let reason = failure.reason();
    if !job.needed {
        tracing::info!(%reason, "a hint led nowhere");
        return Ok(());
    }
    let error = format!("the look-up failed: {failure}");
    tracing::error!(subject = job.subject.id, %reason, error, "look-up given up");
    if !job.waiting.is_empty() {
        return job.fail_waiting(tx, &job.waiting, reason, &error).await;
    }
    let (payment, theirs) =
        (job.account.payment(&job.subject.id), json!({ "reason": reason, "error": error }));
    db::mismatches::open(tx, &[Mismatch { payment, kind: LOOKUP_FAILED, ours: json!({}), theirs }]).await
}
