//! What becomes of each event in a batch.

use std::collections::{HashMap, HashSet};

use super::{TranslatedEvent, mismatches};
use crate::config::Config;
use crate::db::events::Event;
use crate::db::lookups::{Request, Requests};
use crate::db::mismatches::Mismatch;
use crate::domain::account::PaymentKey;
use crate::domain::failure::{Failure, Reason};
use crate::domain::message::Message;
use crate::domain::outcome::{Effect, EventStatus, Outcome, Source};
use crate::domain::payment::batch::{PaymentBatch, SourcedFacts};
use crate::domain::payment::doubt::doubts;
use crate::domain::{InboxId, Timestamp};
use crate::providers::api::LookupTarget;
use crate::providers::{self, Meaning};
use crate::services::fleet::Fleet;
use crate::services::translation;

#[derive(Default)]
pub struct Decided {
    pub outcomes: Vec<Outcome>,
    /// The events that leave the queue. The rest belong to busy payments, and are taken up again soon.
    pub finished: Vec<InboxId>,
    pub lookups: Requests,
    /// Of money that no payment has taken.
    pub mismatches: Vec<Mismatch>,
}

/// What other events mean for those of a batch.
pub struct Known {
    /// The first of each payment, where that holds its later events.
    pub dead_letters: HashMap<PaymentKey, InboxId>,
    /// Of the events that came to an endpoint of the other mode, those that one of their own mode has too.
    pub in_both_modes: HashSet<InboxId>,
    /// For the API keys that other replicas have.
    pub fleet: Fleet,
}

struct Decider<'a> {
    book: &'a mut PaymentBatch,
    config: &'a Config,
    now: Timestamp,
    in_both_modes: HashSet<InboxId>,
    fleet: Fleet,
    decided: Decided,
}

pub fn decide(
    book: &mut PaymentBatch,
    readings: &[TranslatedEvent],
    Known {
        mut dead_letters,
        in_both_modes,
        fleet,
    }: Known,
    is_busy: impl Fn(&PaymentKey) -> bool,
    config: &Config,
    now: Timestamp,
) -> Decided {
    let mut decider = Decider {
        book,
        config,
        now,
        in_both_modes,
        fleet,
        decided: Decided::default(),
    };
    let mut applied = Vec::new();
    for reading in readings {
        if reading
            .names()
            .any(|name| is_busy(&decider.book.resolve(name)))
        {
            continue;
        }
        decider
            .decided
            .finished
            .push(reading.event.outcome.inbox_id);
        if !reading.event.outcome.is_open() {
            continue;
        }
        let (mut outcome, names) = (
            reading.event.outcome.clone(),
            reading.names().map(|name| decider.book.resolve(name)),
        );
        let holds = reading.yields_to_dead_letters && outcome.event_facts.is_none();
        let names: Vec<_> = names.filter(|_| holds).collect();
        match names
            .iter()
            .filter_map(|name| dead_letters.get(name))
            .find(|letter| **letter < outcome.inbox_id)
            .copied()
        {
            Some(letter) => outcome.hold(Some(letter)),
            None => outcome = decider.apply(reading),
        }
        if let Some(payment) = names
            .into_iter()
            .next()
            .filter(|_| outcome.status == EventStatus::Failed)
        {
            dead_letters
                .entry(payment)
                .and_modify(|first| *first = outcome.inbox_id.min(*first))
                .or_insert(outcome.inbox_id);
        }
        applied.push((reading, outcome));
    }
    // Only now, since a later event of the batch can bring the capture or an alias, or settle a doubt.
    for (reading, mut outcome) in applied {
        if let Some(id) = reading.payment_id() {
            let payment = decider.book.resolve(reading.event.account.payment(id));
            if outcome.status == EventStatus::Succeeded && outcome.event_facts.is_some() {
                decider.wait_if_early(&payment, &reading.event, &mut outcome);
                decider.ask_if_in_doubt(&payment, &reading.event);
                decider.wake_look_ups_of_aliases(reading);
            }
            decider
                .decided
                .mismatches
                .extend(mismatches::of_unknown_status(&payment, &outcome));
            outcome.payment_id = Some(payment.id);
        }
        decider.decided.outcomes.push(outcome);
    }
    decider.decided
}

/// A forwarded event goes out under our signature, so it must be known to be true, and of its endpoint's mode.
fn may_forward(TranslatedEvent { event, meaning, .. }: &TranslatedEvent) -> bool {
    let needs_confirming = || {
        providers::named(&event.account.provider)
            .is_some_and(|provider| provider.profile().needs_confirming)
    };
    match meaning {
        Ok(Meaning::WrongMode) => false,
        Ok(Meaning::NeedsLookup(_)) | Err(_) => {
            !needs_confirming() || event.outcome.effect == Some(Effect::LookedUp)
        }
        Ok(_) => true,
    }
}

impl Decider<'_> {
    fn apply(&mut self, reading: &TranslatedEvent) -> Outcome {
        let &TranslatedEvent {
            ref event,
            ref meaning,
            announce,
            ..
        } = reading;
        let mut outcome = event.outcome.clone();
        if outcome.status != EventStatus::Waiting {
            outcome.attempts += 1;
        }
        if !outcome.forwarded && may_forward(reading) {
            outcome.forwarded = self.forward(reading);
        }

        let result = match meaning {
            Ok(Meaning::NoPayment) => Ok(Effect::NoPayment),
            Ok(Meaning::Unbooked(unbooked)) => {
                self.decided
                    .mismatches
                    .push(mismatches::of_unbooked(&event.account, unbooked));
                Ok(Effect::Unbooked)
            }
            Ok(Meaning::WrongMode) => self.judge_mode(reading),
            Ok(Meaning::NeedsLookup(_)) if outcome.effect == Some(Effect::LookedUp) => {
                self.announce_what_was_found(reading);
                Ok(Effect::LookedUp)
            }
            Ok(Meaning::NeedsLookup(subject)) if self.ask(event, subject.clone()) => {
                Ok(Effect::AwaitsLookup)
            }
            Ok(Meaning::NeedsLookup(_)) => {
                let cause =
                    "the event does not tell enough, and the endpoint has no `api` to look it up";
                Err(Failure::Permanent(Reason::Permission, cause.into()))
            }
            // Its facts are in the payment already: it is back only because it has waited too long.
            Ok(_) if outcome.event_facts.is_some() => Ok(Effect::AppliedLate),
            Ok(Meaning::Facts(event_facts) | Meaning::Unconfirmed(event_facts, _)) => {
                let proof = SourcedFacts {
                    inbox_id: outcome.inbox_id,
                    event_facts: event_facts.clone(),
                };
                self.book
                    .apply(&event.account, &proof, announce)
                    .inspect(|_| outcome.event_facts = Some(proof.event_facts))
            }
            Err(untranslatable) => Err(untranslatable.failure.clone()),
        };
        match result {
            Ok(Effect::AwaitsLookup) => outcome.wait(Effect::AwaitsLookup, None),
            Ok(effect) => outcome.succeed(effect),
            Err(failure) => outcome.fail(
                &failure,
                &self.config.worker.retry,
                self.now,
                rand::random(),
            ),
        }
        outcome
    }

    /// An event of the other mode books nothing. It is a dead letter if live money could be lost that way.
    fn judge_mode(&self, reading: &TranslatedEvent) -> Result<Effect, Failure> {
        let event = &reading.event;
        if reading.is_misdirected() && !self.in_both_modes.contains(&event.outcome.inbox_id) {
            return Err(Failure::wrong_mode(event.account.mode));
        }
        Ok(Effect::WrongMode)
    }

    /// The look-up's answer is booked by now. It may have taken for history what this event reports.
    fn announce_what_was_found(&mut self, reading: &TranslatedEvent) {
        let Some(id) = reading.payment_id() else {
            return;
        };
        let payment = self.book.resolve(reading.event.account.payment(id));
        self.book
            .announce_own_news(&payment, reading.event.outcome.inbox_id, reading.announce);
    }

    /// Returns whether the event was passed on.
    fn forward(
        &mut self,
        TranslatedEvent {
            event,
            announce,
            signed_part,
            ..
        }: &TranslatedEvent,
    ) -> bool {
        let at = event.occurred_at.unwrap_or(event.received_at);
        let wanted = event.source != Source::Lookup && announce.covers_event(at);
        let Some(event_type) = event.event_type.as_ref().filter(|_| wanted) else {
            return false;
        };
        let message = Message::forward(
            &event.account,
            &event.event_id,
            event_type,
            event.outcome.inbox_id,
            at,
        );
        self.book.messages.push(Message {
            data: signed_part.clone(),
            ..message
        });
        true
    }

    /// An early event waits, then has its payment looked up, and only then is given up.
    fn wait_if_early(&mut self, payment: &PaymentKey, event: &Event, outcome: &mut Outcome) {
        let dependent = outcome
            .event_facts
            .as_ref()
            .and_then(|event_facts| event_facts.dependent_movement());
        outcome.early = dependent.filter(|movement| self.book.keeps_waiting(payment, *movement));
        let Some(movement) = outcome.early else {
            if outcome.effect == Some(Effect::AwaitsCapture) {
                outcome.succeed(Effect::AppliedLate);
            }
            return;
        };
        let was_looked_up = event.outcome.effect == Some(Effect::LookedUp);
        if event.outcome.status != EventStatus::Waiting {
            outcome.wait(
                Effect::AwaitsCapture,
                Some(event.received_at + self.config.worker.wait_for_payment),
            );
        } else if !was_looked_up && self.ask(event, LookupTarget::payment(&payment.id)) {
            outcome.wait(Effect::AwaitsLookup, None);
        } else {
            let searched = if was_looked_up {
                ", and the provider shows none"
            } else {
                ""
            };
            let cause = format!(
                "no capture of {} has arrived{searched}, so this {movement} cannot be booked yet",
                payment.id
            );
            outcome.fail(
                &Failure::Permanent(Reason::MissingPayment, cause),
                &self.config.worker.retry,
                self.now,
                0.0,
            );
        }
    }

    fn ask_if_in_doubt(&mut self, payment: &PaymentKey, event: &Event) {
        let Some(facts) = self
            .book
            .payments
            .get(payment)
            .map(|known| &known.record.facts)
        else {
            return;
        };
        // A look-up prompts another only if a webhook has overtaken it, so they cannot loop.
        let is_news = event.source != Source::Lookup
            || event
                .occurred_at
                .is_some_and(|began| facts.heard_since(began));
        if is_news && !doubts(facts).is_empty() {
            self.request(event, LookupTarget::payment(&payment.id), false);
        }
    }

    /// An earlier event may have named only an alias that this one brings. If none has, nothing is asked.
    fn wake_look_ups_of_aliases(&mut self, reading: &TranslatedEvent) {
        for alias in reading.aliases() {
            let api = providers::api_of(&alias.account.provider);
            let Some(kind) = api.and_then(|api| api.alias_kind()) else {
                return;
            };
            self.request(
                &reading.event,
                LookupTarget {
                    id: alias.id,
                    kind: Some(kind.to_owned()),
                },
                false,
            );
        }
    }

    /// Has the event wait for a look-up, if there is an API key and it is not one itself.
    fn ask(&mut self, event: &Event, subject: LookupTarget) -> bool {
        event.source != Source::Lookup && self.request(event, subject, true)
    }

    fn request(&mut self, event: &Event, subject: LookupTarget, waits: bool) -> bool {
        if !translation::can_ask(self.config, event) && !self.fleet.can_ask(&event.account) {
            return false;
        }
        let request = self
            .decided
            .lookups
            .entry((event.account.clone(), subject.id));
        let request = request.or_insert(Request {
            kind: subject.kind,
            waiting: Vec::new(),
            quiet: true,
        });
        request
            .waiting
            .extend(waits.then_some(event.outcome.inbox_id));
        request.quiet &= event.quiet;
        true
    }
}
