//! Runs look-up jobs, outside any transaction. The answer enters the inbox like any other evidence.

mod confirm;
mod hints;
mod lag;

use std::time::Duration;

use serde_json::json;

use super::fleet::Fleet;
use super::provider_api::ApiClient;
use super::{Context, intake, translation};
use crate::db::intake::{Entry, Found};
use crate::db::lookups::Job;
use crate::db::mismatches::Mismatch;
use crate::db::reconciliations::Ours;
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::failure::{Failure, Reason};
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::api::{Answers, LookupTarget};
use crate::providers::arrival::Arrival;
use crate::providers::endpoint::Endpoint;
use crate::providers::{self, Meaning, Translated};
pub use hints::{HINTS_KEY_ID, hint, lost_hints};
pub use lag::hold_back;
use lag::{API_BEHIND, Lag};

pub const LOOKUP_FAILED: &str = "lookup_failed";
/// An event's error begins with this where the fault lies with its look-up, and not with the event.
/// `rebuild` tells stored dead letters apart by it, so it must not change.
pub const FAILED_IN_LOOKUP: &str = "the look-up";
const GIVEN_UP_AT_ONCE: i64 = 100;
const LEASE: Duration = Duration::from_secs(60);
const ASKING_DEADLINE: Duration = Duration::from_secs(50);
const DATABASE_DEADLINE: Duration = Duration::from_secs(10);

/// What the provider said.
struct Answer<'c> {
    endpoint: &'c Endpoint,
    objects: Answers,
    meaning: Translated,
}

impl Answer<'_> {
    fn event_facts(&self) -> Option<&EventFacts> {
        self.meaning.as_ref().ok().and_then(Meaning::event_facts)
    }

    fn payment_id(&self) -> Option<&str> {
        self.event_facts()
            .map(|event_facts| event_facts.payment.as_str())
    }
}

/// Runs one job of an account whose API key is in this configuration. Returns false if none was due.
pub async fn run_next(context: &Context) -> db::Result<bool> {
    let accounts: Vec<&Account> = context
        .config
        .apis()
        .map(|(endpoint, _)| &endpoint.account)
        .collect();
    if accounts.is_empty() {
        return Ok(false);
    }
    run_next_of(context, &accounts).await
}

/// Gives up the jobs that have waited for an hour while no replica has their API key, since that was removed.
pub async fn give_up_unserved(context: &Context) -> db::Result<()> {
    let mut conn = context.db.conn().await?;
    let mut unserved = db::lookups::due_by_account(&mut conn).await?;
    unserved.retain(|due| due.is_old && context.config.endpoint_with_api(&due.account).is_none());
    if unserved.is_empty() {
        return Ok(());
    }
    let fleet = Fleet::read(&mut conn).await?;
    drop(conn);

    for due in unserved.iter().filter(|due| !fleet.can_ask(&due.account)) {
        for _ in 0..due.jobs.min(GIVEN_UP_AT_ONCE) {
            run_next_of(context, &[&due.account]).await?;
        }
    }
    Ok(())
}

async fn run_next_of(context: &Context, accounts: &[&Account]) -> db::Result<bool> {
    let claim = async {
        let mut conn = context.db.conn().await?;
        db::schema::require_own(&mut conn).await?;
        db::lookups::claim(&mut conn, accounts, LEASE).await
    };
    let Some(job) = db::within(DATABASE_DEADLINE, claim).await? else {
        return Ok(false);
    };
    if !job.needed && !job.hinted {
        db::within(DATABASE_DEADLINE, drop_job(context, &job)).await?;
        return Ok(true);
    }

    let too_slow = |_| {
        Err(Failure::Transient(
            "the provider's API was too slow to page to the end".into(),
        ))
    };
    let failure = match tokio::time::timeout(ASKING_DEADLINE, ask(context, &job))
        .await
        .unwrap_or_else(too_slow)
    {
        Ok(answer) => {
            match db::within(DATABASE_DEADLINE, record_answer(context, &job, &answer)).await {
                Ok(()) => return Ok(true),
                // An answer that Postgres refuses counts against its job, or that would be tried for ever.
                Err(error) => error.as_failure().ok_or(error)?,
            }
        }
        Err(failure) => failure,
    };
    db::within(DATABASE_DEADLINE, record_failure(context, &job, &failure)).await?;
    Ok(true)
}

async fn drop_job(context: &Context, job: &Job) -> db::Result<()> {
    let mut tx = context.db.begin().await?;
    job.finish(&mut tx).await?;
    tx.commit().await
}

async fn ask<'c>(context: &'c Context, job: &Job) -> Result<Answer<'c>, Failure> {
    let no_key = |cause: String| Failure::Permanent(Reason::Permission, cause);
    let endpoint = context
        .config
        .endpoint_with_api(&job.account)
        .ok_or_else(|| no_key("no endpoint of the account has `api`".into()))?;
    let client = ApiClient::new(context, endpoint, job.account.clone())
        .map_err(|error| no_key(error.to_string()))?;

    let subject = if names_an_alias(endpoint, job) {
        resolve(context, job).await?
    } else {
        job.subject.clone()
    };
    let objects = client.look_up(&subject).await?;
    let meaning = translation::of_answers(endpoint, &job.account, &objects, job.claimed_at);
    Ok(Answer {
        endpoint,
        objects,
        meaning,
    })
}

fn names_an_alias(endpoint: &Endpoint, job: &Job) -> bool {
    endpoint
        .provider
        .api()
        .is_some_and(|api| api.is_alias(&job.subject))
}

/// The payment that has the job's alias. If we know of none, the provider has to search for it, which is
/// too costly to do for a stranger.
async fn resolve(context: &Context, job: &Job) -> Result<LookupTarget, Failure> {
    let find = async {
        db::lookups::payment_with_alias(
            &mut *context.db.conn().await?,
            &job.account,
            &job.subject.id,
        )
        .await
    };
    match db::within(DATABASE_DEADLINE, find).await {
        Ok(Some(payment)) => Ok(LookupTarget::payment(&payment)),
        Ok(None) if job.needed => Ok(job.subject.clone()),
        Ok(None) => Err(Failure::Permanent(
            Reason::NotFound,
            "no payment has this name".into(),
        )),
        Err(error) => Err(Failure::Transient(error.to_string())),
    }
}

async fn record_answer(context: &Context, job: &Job, answer: &Answer<'_>) -> db::Result<()> {
    // A stranger's word delays no answer that a signed event waits for.
    let is_behind_a_hint = !job.needed
        && answer
            .event_facts()
            .is_some_and(|shown| hints::may_be_behind(job, shown));
    if is_behind_a_hint && let Some(due_at) = next_attempt(context, job) {
        let cause = "the provider's API does not yet show what an unsigned notice tells of";
        return job
            .retry(&mut *context.db.conn().await?, due_at, cause)
            .await;
    }

    let mut tx = context.db.begin().await?;
    let lag = match answer.event_facts() {
        Some(event_facts) => {
            lag::find(
                &mut tx,
                &job.account,
                &job.subject.id,
                &answer.objects,
                event_facts,
            )
            .await?
        }
        None => None,
    };
    if let Some(lag) = &lag {
        store_missing_sale(&mut tx, job, answer, lag).await?;
        if let Some(due_at) = next_attempt(context, job) {
            tracing::info!(
                subject = job.subject.id,
                attempts = job.attempts,
                "the API lags, and will be asked again"
            );
            job.retry(&mut tx, due_at, &lag.cause()).await?;
            return tx.commit().await;
        }
    }

    // The job's row before its waiting events, which is the order in which a worker locks them.
    if !job.finish(&mut tx).await? {
        return tx.rollback().await;
    }
    let is_new_answer = match lag.zip(answer.event_facts()) {
        Some((lag, event_facts)) => {
            tracing::error!(
                subject = job.subject.id,
                error = lag.cause(),
                "look-up given up"
            );
            lag.open_mismatch(&mut tx, event_facts).await?;
            false
        }
        None => accept(&mut tx, job, answer).await?,
    };
    if answer.endpoint.provider.profile().needs_confirming {
        confirm::stop_unconfirmed(
            &mut tx,
            &context.config,
            job,
            &answer.objects,
            &answer.meaning,
        )
        .await?;
    }
    job.wake_waiting(&mut tx, answer.payment_id()).await?;
    if names_an_alias(answer.endpoint, job) {
        job.wake_dead_letters(&mut tx, answer.payment_id()).await?;
    }
    tx.commit().await?;

    if answer.event_facts().is_some() {
        hints::note_traffic(job, is_new_answer);
    }
    Ok(())
}

/// Stores an answer that is up to date, and closes what waited for one. Returns whether it is new.
async fn accept(tx: &mut Tx, job: &Job, answer: &Answer<'_>) -> db::Result<bool> {
    // Hints that bring the same answer about the same revision are duplicates, so they cannot fill the inbox.
    let occasion = if job.needed {
        job.claimed_at.timestamp_micros()
    } else {
        our_payment(tx, job, answer)
            .await?
            .map_or(0, |ours| ours.revision)
    };
    let is_new = store(tx, job, answer, occasion).await?;

    let mut over = vec![(job.account.payment(&job.subject.id), LOOKUP_FAILED)];
    over.extend(
        answer
            .payment_id()
            .map(|id| (job.account.payment(id), API_BEHIND)),
    );
    db::mismatches::close(tx, &over).await?;
    Ok(is_new)
}

/// A sale need not wait because the API is late with its refund.
async fn store_missing_sale(
    tx: &mut Tx,
    job: &Job,
    answer: &Answer<'_>,
    lag: &Lag,
) -> db::Result<()> {
    if !lag.shows_the_sale {
        return Ok(());
    }
    let occasion = match our_payment(tx, job, answer).await? {
        None => 0,
        Some(ours) if ours.state.amounts.captured == 0 && ours.open.is_empty() => ours.revision,
        Some(_) => return Ok(()),
    };
    store(tx, job, answer, occasion).await?;
    Ok(())
}

async fn our_payment(tx: &mut Tx, job: &Job, answer: &Answer<'_>) -> db::Result<Option<Ours>> {
    let ours = db::reconciliations::ours(tx, &job.account, answer.payment_id().as_slice()).await?;
    Ok(ours.into_values().next())
}

/// Returns false if the inbox has this answer on this occasion already.
async fn store(tx: &mut Tx, job: &Job, answer: &Answer<'_>, occasion: i64) -> db::Result<bool> {
    let account = &job.account;
    let arrival = Arrival::lookup(
        answer.endpoint,
        account,
        &answer.objects,
        job.claimed_at,
        occasion,
    );
    let arrival = arrival
        .quiet(job.quiet)
        .asked_under(job.asked_under.as_ref());
    let arrival = &intake::past_discarded_copies(tx, vec![arrival]).await?[0];
    let entry = Entry {
        place: 0,
        arrival,
        account,
        envelope: &arrival.events()[0].1,
    };
    let found = db::intake::insert(tx, &[arrival], &[entry]).await?;
    Ok(found == [Found::Nothing])
}

async fn record_failure(context: &Context, job: &Job, failure: &Failure) -> db::Result<()> {
    if may_pass(context, job, failure)
        && let Some(due_at) = next_attempt(context, job)
    {
        let error = failure.to_string();
        tracing::warn!(
            subject = job.subject.id,
            attempts = job.attempts,
            error,
            "look-up failed, and will be retried"
        );
        return job
            .retry(&mut *context.db.conn().await?, due_at, &error)
            .await;
    }

    let mut tx = context.db.begin().await?;
    if !job.finish(&mut tx).await? {
        return tx.rollback().await;
    }
    if job.needed {
        give_up(&mut tx, job, failure).await?;
    } else {
        hints::give_up(&mut tx, job, failure).await?;
    }
    tx.commit().await
}

fn may_pass(context: &Context, job: &Job, failure: &Failure) -> bool {
    match failure {
        Failure::Transient(_) => true,
        Failure::Permanent(Reason::NotFound, _) if !job.waiting.is_empty() => {
            let api = context
                .config
                .endpoint_with_api(&job.account)
                .and_then(|endpoint| endpoint.provider.api());
            api.is_some_and(|api| api.may_lack_new_objects())
        }
        Failure::Permanent(..) => false,
    }
}

fn next_attempt(context: &Context, job: &Job) -> Option<Timestamp> {
    context
        .config
        .worker
        .retry
        .next_attempt(job.attempts, chrono::Utc::now(), rand::random())
}

/// The job's subject, if that is a payment and not one of its objects.
fn payment_named(job: &Job) -> Option<&str> {
    let api = providers::api_of(&job.account.provider)?;
    api.is_payment(&job.subject).then_some(&job.subject.id)
}

/// The cause goes to the events that waited or, if the look-up was for a doubt, beside that doubt.
async fn give_up(tx: &mut Tx, job: &Job, failure: &Failure) -> db::Result<()> {
    let reason = failure.reason();
    let error = format!("{FAILED_IN_LOOKUP} failed: {failure}");
    tracing::error!(subject = job.subject.id, %reason, error, "look-up given up");
    if !job.waiting.is_empty() {
        job.file_waiting(tx, payment_named(job)).await?;
        return job.fail_waiting(tx, &job.waiting, reason, &error).await;
    }
    let mismatch = Mismatch {
        payment: job.account.payment(&job.subject.id),
        kind: LOOKUP_FAILED,
        ours: json!({}),
        theirs: json!({ "reason": reason, "error": error }),
    };
    db::mismatches::open(tx, &[mismatch]).await
}
