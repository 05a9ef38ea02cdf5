//! Stores an answer that somebody has asked for, and waits for.
//!
//! It passes the same checks as a job's answer. But it has no job: whoever asked can ask again, so
//! an answer that lags leaves nothing behind.

use super::answer::{close_mismatches, find_lag, store};
use super::ask::LookupAnswer;
use super::billing::Verdict;
use crate::db::browse::{Page, Scope, events};
use crate::db::{self, Tx};
use crate::domain::InboxId;
use crate::domain::effect::Effect;
use crate::domain::outcome::{EventStatus, Source};
use crate::domain::payment::event_facts::EventFacts;
use crate::services::{subjects, translation};

/// How many of an entity's events are compared with a new answer.
const LATEST_EVENTS: Page = Page::first(20);

/// What became of an answer.
#[derive(Default)]
pub struct RecordedAnswer {
    /// The event that holds it. There is none if it was left aside.
    pub event: Option<InboxId>,
    /// False if the inbox had it already.
    pub is_new: bool,
    /// What a signed notice tells of, and the answer does not show yet.
    pub lag: Option<String>,
}

/// `facts` are the answer's.
pub async fn record(
    tx: &mut Tx,
    target_id: &str,
    answer: &LookupAnswer<'_>,
    facts: &EventFacts,
) -> db::Result<RecordedAnswer> {
    if let Some(lag) = find_lag(tx, target_id, answer).await? {
        let mut recorded = match lag.revision_to_store_anyway(tx).await? {
            Some(revision) => store_at(tx, answer, revision).await?,
            None => RecordedAnswer::default(),
        };
        recorded.lag = Some(lag.cause());
        return Ok(recorded);
    }

    close_mismatches(tx, target_id, answer).await?;

    // The revision first. If another caller's answer is booked meanwhile, ours then either finds it
    // or has its key.
    let revision = subjects::revision(tx, &answer.account, facts).await?;
    if let Some(earlier) = repeated_event(tx, answer, &facts.payment).await? {
        return Ok(RecordedAnswer {
            event: Some(earlier),
            ..RecordedAnswer::default()
        });
    }
    store_at(tx, answer, revision).await
}

/// For an answer about a subscription or invoice. Returns its event, if that is new.
pub async fn record_billing(
    tx: &mut Tx,
    target_id: &str,
    answer: &LookupAnswer<'_>,
    verdict: Verdict,
) -> db::Result<Option<InboxId>> {
    close_mismatches(tx, target_id, answer).await?;
    if !verdict.is_worth_storing() {
        return Ok(None);
    }

    let date = verdict.answered_at.unwrap_or(answer.began_at);
    let recorded = store_at(tx, answer, date.timestamp_micros()).await?;
    Ok(recorded.event.filter(|_| recorded.is_new))
}

/// Callers that bring the same answer on the same occasion at once share one event.
async fn store_at(
    tx: &mut Tx,
    answer: &LookupAnswer<'_>,
    occasion: i64,
) -> db::Result<RecordedAnswer> {
    let mut arrival = answer.arrival(occasion);
    arrival.settings.on_request = true;

    let stored = store(tx, arrival).await?;
    let events = db::events::inbox_ids(tx, &answer.account, &[&stored.event_id]).await?;
    Ok(RecordedAnswer {
        event: events.first().copied(),
        is_new: stored.is_new,
        lag: None,
    })
}

/// An earlier answer that said the same, if nothing has happened to the entity since.
///
/// Facts are compared, and not bytes, since an API can make a field anew for each answer, such as
/// the link to a receipt.
async fn repeated_event(
    tx: &mut Tx,
    answer: &LookupAnswer<'_>,
    entity_id: &str,
) -> db::Result<Option<InboxId>> {
    let of_entity = events::Filter {
        scope: Scope::of_account(&answer.account),
        payment: Some(entity_id.to_owned()),
        ..Default::default()
    };

    for event in events::list(tx, &of_entity, LATEST_EVENTS).await? {
        let is_booked_answer = event.source == Source::Lookup.into_str()
            && event.status == EventStatus::Succeeded.into_str();
        if !is_booked_answer {
            break;
        }
        if says_the_same(answer, &event) {
            return Ok(Some(event.id));
        }
        if event.outcome.as_deref() != Some(Effect::NoChange.into_str()) {
            break;
        }
    }
    Ok(None)
}

/// Facts hold the time of the asking, so the answer is read as if it had come with the earlier one.
fn says_the_same(answer: &LookupAnswer<'_>, earlier: &events::Event) -> bool {
    let Some(asked_at) = earlier.occurred_at else {
        return false;
    };
    let meaning =
        translation::of_answers(answer.endpoint, &answer.account, &answer.objects, asked_at);
    let facts = translation::facts_in(&meaning);
    facts.is_some_and(|facts| earlier.evidence == Some(serde_json::json!(facts)))
}
