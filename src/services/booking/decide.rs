//! What becomes of each event in a batch.

use super::Reading;
use crate::config::Config;
use crate::domain::account::PaymentKey;
use crate::domain::book::{Book, Proof};
use crate::domain::failure::{Failure, Reason};
use crate::domain::message::Message;
use crate::domain::outcome::{Effect, EventStatus, Outcome};
use crate::domain::{InboxId, Timestamp};
use crate::providers::Meaning;
use crate::services::translation::announcement;

#[derive(Default)]
pub struct Decided {
    pub outcomes: Vec<Outcome>,
    /// The events that leave the queue. The rest belong to busy payments, and are taken up again soon.
    pub finished: Vec<InboxId>,
}

pub fn decide(
    book: &mut Book,
    readings: &[Reading],
    is_busy: impl Fn(&PaymentKey) -> bool,
    config: &Config,
    now: Timestamp,
) -> Decided {
    let mut decided = Decided::default();
    let mut applied = Vec::new();
    for reading in readings {
        if reading.names().any(|name| is_busy(&book.resolve(name))) {
            continue;
        }
        decided.finished.push(reading.event.outcome.inbox_id);
        if reading.event.outcome.is_open() {
            applied.push((reading, apply(book, reading, config, now)));
        }
    }
    // Only now, since a later event of the batch can bring the capture or an alias.
    for (reading, mut outcome) in applied {
        if let Some(id) = reading.payment_id() {
            let payment = book.resolve(reading.event.account.payment(id));
            if outcome.status == EventStatus::Succeeded {
                wait_if_early(book, &payment, reading, &mut outcome, config, now);
            }
            outcome.payment_id = Some(payment.id);
        }
        decided.outcomes.push(outcome);
    }
    decided
}

fn apply(book: &mut Book, Reading { event, meaning }: &Reading, config: &Config, now: Timestamp) -> Outcome {
    let mut outcome = event.outcome.clone();
    let announce = announcement(config, event);
    if outcome.status != EventStatus::Waiting {
        outcome.attempts += 1;
    }

    let happened_at = event.occurred_at.unwrap_or(event.received_at);
    let forwardable =
        *meaning != Ok(Meaning::WrongMode) && !outcome.forwarded && announce.covers(happened_at);
    if let Some(event_type) = event.event_type.as_ref().filter(|_| forwardable) {
        book.messages.push(Message::forward(
            &event.account,
            &event.event_id,
            event_type,
            outcome.inbox_id,
            happened_at,
        ));
        outcome.forwarded = true;
    }

    let result = match meaning {
        Ok(Meaning::NoPayment) => Ok(Effect::NoPayment),
        Ok(Meaning::WrongMode) => Ok(Effect::WrongMode),
        // Its facts are in the payment already: it is back only because it has waited too long.
        Ok(Meaning::Proves(_)) if outcome.evidence.is_some() => Ok(Effect::AppliedLate),
        Ok(Meaning::Proves(evidence)) => {
            let proof = Proof { inbox_id: outcome.inbox_id, evidence: evidence.clone() };
            book.apply(&event.account, &proof, announce).inspect(|_| outcome.evidence = Some(proof.evidence))
        }
        Err(untranslatable) => Err(untranslatable.failure.clone()),
    };
    match result {
        Ok(effect) => outcome.succeed(effect),
        Err(failure) => outcome.fail(&failure, &config.worker.retry, now, rand::random()),
    }
    outcome
}

fn wait_if_early(
    book: &Book,
    payment: &PaymentKey,
    reading: &Reading,
    outcome: &mut Outcome,
    config: &Config,
    now: Timestamp,
) {
    let dependent = outcome.evidence.as_ref().and_then(|evidence| evidence.dependent_movement());
    outcome.early = dependent.filter(|movement| book.keeps_waiting(payment, *movement));
    let Some(movement) = outcome.early else {
        if outcome.effect == Some(Effect::AwaitsCapture) {
            outcome.succeed(Effect::AppliedLate);
        }
        return;
    };
    if reading.event.outcome.status == EventStatus::Waiting {
        let cause =
            format!("no capture of {} has arrived, so this {movement} cannot be booked yet", payment.id);
        outcome.fail(&Failure::Permanent(Reason::MissingPayment, cause), &config.worker.retry, now, 0.0);
    } else {
        outcome.wait(Effect::AwaitsCapture, Some(reading.event.received_at + config.worker.wait_for_payment));
    }
}
