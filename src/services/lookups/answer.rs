//! Stores the provider's answer, and wakes the events that waited for it.

use chrono::Utc;

use super::ask::{LookupAnswer, targets_an_alias};
use super::billing::{self, Verdict};
use super::{LOOKUP_FAILED, confirm, hints, next_attempt};
use crate::db::intake::{IncomingEvent, InsertResult};
use crate::db::lookups::{ANSWER_DELAY, Job};
use crate::db::{self, Session, Tx};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::providers::api::Answers;
use crate::providers::arrival::{Arrival, ArrivedEvent};
use crate::providers::endpoint::Endpoint;
use crate::services::subjects::{self, API_BEHIND, Lag};
use crate::services::{Context, intake, translation};

/// After this many answers that came too soon to settle a doubt, the API's clock is taken to be
/// wrong, and the doubt stays.
const MOST_ATTEMPTS_TOO_SOON: i32 = 3;

pub async fn record(context: &Context, job: &Job, answer: &LookupAnswer<'_>) -> db::Result<()> {
    if hints::may_be_ahead_of(job, answer.facts())
        && let Some(due_at) = next_attempt(context, job)
    {
        let cause = "the provider's API does not yet show what an unsigned notice tells of";
        let mut conn = context.db.conn().await?;
        return job.retry(&mut conn, due_at, cause).await;
    }

    let mut tx = context.db.begin().await?;
    let verdict = judge_billing(&mut tx, job, answer).await?;
    let can_wait = job.waiting.is_empty() && job.attempts < MOST_ATTEMPTS_TOO_SOON;
    if can_wait && verdict.is_some_and(|verdict| verdict.is_too_soon) {
        let cause = "the answer was too near in time to the newest event to outrank it";
        job.retry(&mut tx, Utc::now() + ANSWER_DELAY, cause).await?;
        return tx.commit().await;
    }

    let lag = find_lag(&mut tx, &job.target.id, answer).await?;

    // An answer that is behind a signed notice is asked for again, while the job has attempts left.
    if let Some(lag) = &lag {
        if let Some(revision) = lag.revision_to_store_anyway(&mut tx).await? {
            store_for_job(&mut tx, job, answer, revision).await?;
        }
        if let Some(due_at) = next_attempt(context, job) {
            tracing::info!(
                subject = job.target.id,
                attempts = job.attempts,
                "the API lags, and will be asked again"
            );
            job.retry(&mut tx, due_at, &lag.cause()).await?;
            return tx.commit().await;
        }
    }

    // The job's row before its waiting events, which is the order in which a worker locks them.
    let is_still_ours = job.finish(&mut tx).await?;
    if !is_still_ours {
        return tx.rollback().await;
    }

    let is_new_answer = match lag {
        None => accept(&mut tx, job, answer, verdict).await?,
        Some(lag) => {
            let error = lag.cause();
            tracing::error!(subject = job.target.id, error, "look-up given up");
            db::mismatches::open(&mut tx, &[lag.mismatch()]).await?;
            false
        }
    };
    wake_events(&mut tx, context, job, answer).await?;
    tx.commit().await?;

    if answer.facts().is_some() {
        hints::note_traffic(job, is_new_answer);
    }
    Ok(())
}

/// `None` unless the job is about a subscription or invoice, and the answer tells of that.
async fn judge_billing(
    tx: &mut Tx,
    job: &Job,
    answer: &LookupAnswer<'_>,
) -> db::Result<Option<Verdict>> {
    let Some(facts) = billing::facts_about(&job.target, &answer.meaning) else {
        return Ok(None);
    };
    let ours = billing::read_one(tx, &job.account, &job.target).await?;
    Ok(Some(Verdict::of(&ours, facts)))
}

pub(super) async fn find_lag(
    tx: &mut Tx,
    target_id: &str,
    answer: &LookupAnswer<'_>,
) -> db::Result<Option<Lag>> {
    let Some(facts) = answer.facts() else {
        return Ok(None);
    };
    subjects::find_lag(tx, &answer.account, target_id, &answer.objects, facts).await
}

/// Stores an answer that is up to date, and closes the mismatches that waited for one. Returns
/// whether the answer is new.
async fn accept(
    tx: &mut Tx,
    job: &Job,
    answer: &LookupAnswer<'_>,
    verdict: Option<Verdict>,
) -> db::Result<bool> {
    close_mismatches(tx, &job.target.id, answer).await?;

    // A stored answer can ask for the next. This ends that chain, whatever the API's clock does.
    let is_only_billing = answer.facts().is_none() && job.waiting.is_empty();
    if is_only_billing && verdict.is_some_and(|verdict| !verdict.is_worth_storing()) {
        return Ok(false);
    }

    // Hints that bring the same answer about the same revision are duplicates, so that strangers
    // cannot fill the inbox.
    let occasion = if let Some(answered_at) = verdict.and_then(|verdict| verdict.answered_at) {
        answered_at.timestamp_micros()
    } else if job.needed {
        job.claimed_at.timestamp_micros()
    } else if let Some(facts) = answer.facts() {
        subjects::revision(tx, &job.account, facts).await?
    } else {
        0
    };
    store_for_job(tx, job, answer, occasion).await
}

/// Closes the mismatches that waited for an up-to-date answer about this target.
pub(super) async fn close_mismatches(
    tx: &mut Tx,
    target_id: &str,
    answer: &LookupAnswer<'_>,
) -> db::Result<()> {
    let mut settled = vec![(answer.account.entity(target_id), LOOKUP_FAILED)];
    if let Some(id) = answer.entity_id() {
        settled.push((answer.account.entity(id), API_BEHIND));
    }
    db::mismatches::close(tx, &settled).await
}

/// Returns false if the inbox has the same answer on the same occasion already.
async fn store_for_job(
    tx: &mut Tx,
    job: &Job,
    answer: &LookupAnswer<'_>,
    occasion: i64,
) -> db::Result<bool> {
    let arrival = answer
        .arrival(occasion)
        .quiet(job.quiet)
        .asked_under(job.asked_under.as_ref());
    Ok(store(tx, arrival).await?.is_new)
}

/// An answer's place in the inbox.
pub(super) struct StoredAnswer {
    pub event_id: String,
    /// False if the inbox had it already.
    pub is_new: bool,
}

/// Puts an answer into the inbox.
pub(super) async fn store(tx: &mut Tx, arrival: Arrival) -> db::Result<StoredAnswer> {
    let arrivals = intake::renamed_if_discarded(tx, vec![arrival]).await?;
    let arrival = &arrivals[0];
    let ArrivedEvent { account, envelope } = &arrival.events()[0];
    let incoming = IncomingEvent {
        arrival_index: 0,
        arrival,
        account,
        envelope,
    };

    let results = db::intake::insert(tx, &[arrival], &[incoming]).await?;
    Ok(StoredAnswer {
        event_id: envelope.event_id.clone(),
        is_new: results == [InsertResult::Stored],
    })
}

async fn wake_events(
    tx: &mut Tx,
    context: &Context,
    job: &Job,
    answer: &LookupAnswer<'_>,
) -> db::Result<()> {
    if answer.endpoint.provider.profile().needs_confirming {
        confirm::stop_unconfirmed(tx, &context.config, job, answer).await?;
    }
    job.wake_waiting(tx, answer.entity_id()).await?;
    if targets_an_alias(answer.endpoint, job) {
        job.wake_dead_letters(tx, answer.entity_id()).await?;
    }
    Ok(())
}

/// For a reconciliation, which does not ask again: whether an answer lags, and must be left aside.
/// This opens its entity's mismatch if so, and otherwise closes it.
pub async fn hold_back(
    conn: &mut Session,
    endpoint: &Endpoint,
    account: &Account,
    answers: &Answers,
    began_at: Timestamp,
) -> db::Result<bool> {
    let meaning = translation::of_answers(endpoint, account, answers, began_at);
    let Some(facts) = translation::facts_in(&meaning) else {
        return Ok(false);
    };

    match subjects::find_lag(conn, account, &facts.payment, answers, facts).await? {
        Some(lag) => {
            db::mismatches::open(conn, &[lag.mismatch()]).await?;
            Ok(true)
        }
        None => {
            db::mismatches::close(conn, &[(account.entity(&facts.payment), API_BEHIND)]).await?;
            Ok(false)
        }
    }
}
