//! Where a signature would also fit a forgery, an event counts only if the provider's answer bears
//! it out.

use super::ask::LookupAnswer;
use crate::config::Config;
use crate::db::events::Event;
use crate::db::lookups::Job;
use crate::db::{self, Tx};
use crate::domain::account::Mode;
use crate::domain::failure::{FAILED_IN_LOOKUP, Failure, Reason};
use crate::providers::{self, Meaning};
use crate::services::subjects;
use crate::services::translation::{self, announcement};

/// Ends the wait of the events that the answer does not bear out, so that they are never forwarded.
pub async fn stop_unconfirmed(
    tx: &mut Tx,
    config: &Config,
    job: &Job,
    answer: &LookupAnswer<'_>,
) -> db::Result<()> {
    let is_only_a_test = answer.meaning == Ok(Meaning::WrongMode) && job.account.mode == Mode::Live;

    for event in db::events::load(tx, &job.waiting).await? {
        // An event whose facts are booked waits for something else.
        if event.outcome.event_facts.is_some() {
            continue;
        }

        let ids = [event.outcome.inbox_id];
        if is_only_a_test {
            job.dismiss_waiting(tx, &ids).await?;
        } else if let Err(failure) = confirm(config, &event, answer) {
            let error = failure.to_string();
            job.fail_waiting(tx, &ids, failure.reason(), &error).await?;
        }
    }
    Ok(())
}

fn confirm(config: &Config, event: &Event, answer: &LookupAnswer) -> Result<(), Failure> {
    if let Err(untranslatable) = &answer.meaning {
        let failure = &untranslatable.failure;
        let cause = format!("{FAILED_IN_LOOKUP}'s answer cannot be read: {failure}");
        return Err(Failure::Permanent(failure.reason(), cause));
    }
    if answer.meaning == Ok(Meaning::WrongMode) {
        return Err(Failure::wrong_mode(event.account.mode));
    }

    let Some(what) = contradiction(config, event, answer) else {
        return Ok(());
    };
    let cause = format!(
        "the provider's API does not confirm {what} that the event tells of, so it may be forged"
    );
    Err(Failure::Permanent(Reason::Unconfirmed, cause))
}

/// Names what the event tells of, and the answer does not bear out.
fn contradiction(config: &Config, event: &Event, answer: &LookupAnswer) -> Option<&'static str> {
    let body = event.body.as_deref()?;

    match translation::as_written(config, event) {
        Ok(Meaning::Unconfirmed(claim, _)) if event.event_type.is_some() => {
            let reported = announcement::movement_named_by_type(event);
            subjects::contradiction(&claim, reported, answer.facts())
        }
        Ok(Meaning::NoPayment | Meaning::Unbooked(_) | Meaning::Billing(_)) => {
            let api = providers::api_of(&event.account.provider);
            let is_the_copy = api.is_some_and(|api| api.matches_copy(body, &answer.objects));
            if is_the_copy {
                None
            } else {
                Some("the object")
            }
        }
        // An event that only names its payment claims nothing.
        _ => None,
    }
}
