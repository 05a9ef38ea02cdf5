//! Where a signature would also fit a forgery, an event counts only if the provider's answer bears it out.

use super::FAILED_IN_LOOKUP;
use crate::config::Config;
use crate::db::events::Event;
use crate::db::lookups::Job;
use crate::db::{self, Tx};
use crate::domain::account::Mode;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::domain::payment::confirmation;
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::api::Answers;
use crate::providers::{self, Meaning, Translated};
use crate::services::translation;

/// Ends the wait of the events that the answer does not bear out, so that they are never forwarded.
pub async fn stop_unconfirmed(
    tx: &mut Tx,
    config: &Config,
    job: &Job,
    answers: &Answers,
    answer: &Translated,
) -> db::Result<()> {
    let waiting = db::events::load(tx, &job.waiting).await?;
    for event in waiting
        .iter()
        .filter(|event| event.outcome.event_facts.is_none())
    {
        let ids = [event.outcome.inbox_id];
        let failure = match answer {
            Ok(Meaning::WrongMode) if job.account.mode == Mode::Live => {
                job.dismiss_waiting(tx, &ids).await?;
                continue;
            }
            Ok(Meaning::WrongMode) => Some(Failure::wrong_mode(job.account.mode)),
            Ok(answer) => {
                contradicted(config, event, answers, answer.event_facts()).map(unconfirmed)
            }
            Err(untranslatable) => Some(unreadable(&untranslatable.failure)),
        };
        if let Some(failure) = failure {
            job.fail_waiting(tx, &ids, failure.reason(), &failure.to_string())
                .await?;
        }
    }
    Ok(())
}

/// What the event tells of and the answer does not bear out.
fn contradicted(
    config: &Config,
    event: &Event,
    answers: &Answers,
    answer: Option<&EventFacts>,
) -> Option<&'static str> {
    let (provider, body) = providers::named(&event.account.provider).zip(event.body.as_deref())?;
    let claim = match translation::as_written(config, event) {
        Ok(Meaning::Unconfirmed(claim, _)) => claim,
        Ok(Meaning::NoPayment | Meaning::Unbooked(_)) => {
            let matches = provider
                .api()
                .is_some_and(|api| api.matches_copy(body, answers));
            return (!matches).then_some("the object");
        }
        // An event that only names its payment claims nothing.
        _ => return None,
    };
    let reported = provider
        .translator()?
        .reported_movement(event.event_type.as_deref()?, body);
    match answer {
        None if claim.facts.is_empty() => None,
        None => Some("the payment"),
        Some(answer)
            if reported == Some(Movement::Capture) && !answer.shows_money(Movement::Capture) =>
        {
            Some("the capture")
        }
        Some(answer) => confirmation::contradiction(&claim, answer),
    }
}

fn unreadable(failure: &Failure) -> Failure {
    Failure::Permanent(
        failure.reason(),
        format!("{FAILED_IN_LOOKUP}'s answer cannot be read: {failure}"),
    )
}

fn unconfirmed(what: &str) -> Failure {
    let cause = format!(
        "the provider's API does not confirm {what} that the event tells of, so it may be forged"
    );
    Failure::Permanent(Reason::Unconfirmed, cause)
}
