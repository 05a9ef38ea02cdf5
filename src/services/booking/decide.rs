//! What becomes of each event in a batch. Nothing here does I/O.

use std::collections::HashSet;

use super::dead_letters::DeadLetters;
use super::object_order::{ObjectOrder, wait_behind_unconfirmed};
use crate::config::Config;
use crate::db::mismatches::Mismatch;
use crate::domain::account::EntityKey;
use crate::domain::effect::Effect;
use crate::domain::entries::NewEntries;
use crate::domain::facts::Facts;
use crate::domain::failure::{Failure, Reason};
use crate::domain::message::Message;
use crate::domain::outcome::{EventStatus, Outcome, Source};
use crate::domain::{InboxId, Timestamp};
use crate::providers::api::LookupTarget;
use crate::providers::{self, Meaning};
use crate::services::lookup_requests::LookupRequests;
use crate::services::mismatches;
use crate::services::subjects::LockedEntities;
use crate::services::translation::TranslatedEvent;

#[derive(Default)]
pub struct Decisions {
    /// The new markers, in order of receipt.
    pub outcomes: Vec<Outcome>,
    /// The events that leave the queue. The rest belong to busy entities, and are tried again soon.
    pub dequeued: Vec<InboxId>,
    /// The mismatches of money that no entity has taken.
    pub mismatches: Vec<Mismatch>,
    pub entries: NewEntries,
}

pub struct Decider<'a, 'config> {
    pub entities: &'a mut LockedEntities,
    pub lookups: &'a mut LookupRequests<'config>,
    pub dead_letters: DeadLetters,
    pub object_order: ObjectOrder,
    /// The misdirected events that an endpoint of their own mode has received too.
    pub received_in_both_modes: HashSet<InboxId>,
    pub config: &'config Config,
    pub now: Timestamp,
    pub decisions: Decisions,
}

impl Decider<'_, '_> {
    pub fn decide(mut self, events: &[TranslatedEvent]) -> Decisions {
        let mut decided = Vec::new();
        for event in events {
            // Another worker has an entity of it. It stays queued, with the rest of its object.
            if self.entities.must_wait(event) || self.object_order.is_behind_queued(event) {
                self.object_order.note_left_queued(event);
                continue;
            }
            self.decisions.dequeued.push(event.id());

            // The marker check: an event that is finished never takes effect again.
            if !event.stored.outcome.is_open() {
                continue;
            }
            let outcome = self.hold_or_apply(event);
            self.object_order.note_outcome(event, &outcome);
            decided.push((event, outcome));
        }

        // Only now, since a later event of the batch can bring a capture or an alias, or end a
        // doubt.
        for (event, mut outcome) in decided {
            self.follow_up(event, &mut outcome);
            self.decisions.outcomes.push(outcome);
        }
        self.decisions
    }

    fn hold_or_apply(&mut self, event: &TranslatedEvent) -> Outcome {
        // It is too late to hold an event whose facts are in its entity already.
        let has_given_facts = event.stored.outcome.event_facts.is_some();
        if !event.yields_to_dead_letters || has_given_facts {
            return self.apply(event);
        }

        let keys: Vec<EntityKey> = event
            .names()
            .map(|name| self.entities.resolve(name))
            .collect();
        if let Some(dead_letter) = self.dead_letters.blocking(event.id(), &keys) {
            let mut outcome = event.stored.outcome.clone();
            outcome.hold_behind(dead_letter);
            return outcome;
        }

        let outcome = self.apply(event);
        if outcome.status == EventStatus::Failed
            && let Some(own_key) = keys.first()
        {
            self.dead_letters.add(own_key, event.id());
        }
        outcome
    }

    fn apply(&mut self, event: &TranslatedEvent) -> Outcome {
        let mut outcome = event.stored.outcome.clone();
        // Coming back from a wait is not another attempt.
        if outcome.status != EventStatus::Waiting {
            outcome.attempts += 1;
        }

        if !outcome.forwarded
            && let Some(message) = forwarded_copy(event)
        {
            if self.object_order.is_behind_unconfirmed(event) {
                wait_behind_unconfirmed(&mut outcome, self.now);
                return outcome;
            }
            self.decisions.entries.messages.push(message);
            outcome.forwarded = true;
        }

        match self.take_effect(event, &mut outcome) {
            Ok(Effect::AwaitsLookup) => outcome.wait(Effect::AwaitsLookup, None),
            Ok(effect) => outcome.succeed(effect),
            Err(failure) => {
                let jitter = rand::random();
                outcome.fail(&failure, &self.config.worker.retry, self.now, jitter);
            }
        }
        outcome
    }

    fn take_effect(
        &mut self,
        event: &TranslatedEvent,
        outcome: &mut Outcome,
    ) -> Result<Effect, Failure> {
        match &event.meaning {
            Ok(Meaning::Facts(facts) | Meaning::Unconfirmed(facts, _)) => {
                self.merge(event, Facts::Payment(facts.clone()), outcome)
            }
            Ok(Meaning::Billing(billing)) => {
                let billing = billing.clone();
                self.merge(event, Facts::Billing { billing }, outcome)
            }
            Ok(Meaning::Settlement(settlement)) => {
                let settlement = settlement.clone();
                self.merge(event, Facts::Settlement { settlement }, outcome)
            }
            Ok(Meaning::Registration(registration)) => {
                self.merge(event, Facts::Order(registration.clone()), outcome)
            }
            Ok(Meaning::NeedsLookup(target)) => self.look_up(event, target),
            Ok(Meaning::Unbooked(unbooked)) => {
                let mismatch = mismatches::of_unbooked(&event.stored.account, unbooked);
                self.decisions.mismatches.push(mismatch);
                Ok(Effect::Unbooked)
            }
            Ok(Meaning::WrongMode) => self.judge_wrong_mode(event),
            Ok(Meaning::NoPayment) => Ok(Effect::NoPayment),
            Err(untranslatable) => Err(untranslatable.failure.clone()),
        }
    }

    fn merge(
        &mut self,
        event: &TranslatedEvent,
        facts: Facts,
        outcome: &mut Outcome,
    ) -> Result<Effect, Failure> {
        // Its facts are in the entity already. It is back only because it has waited too long.
        if outcome.event_facts.is_some() {
            return Ok(Effect::AppliedLate);
        }

        let entries = &mut self.decisions.entries;
        let effect = self.entities.apply(event, &facts, entries)?;
        outcome.event_facts = Some(facts);
        Ok(effect)
    }

    /// Such an event comes twice: to ask, and again when the answer is booked.
    fn look_up(
        &mut self,
        event: &TranslatedEvent,
        target: &LookupTarget,
    ) -> Result<Effect, Failure> {
        if event.stored.outcome.effect == Some(Effect::LookedUp) {
            let entries = &mut self.decisions.entries;
            self.entities.announce_what_was_found(event, entries);
            return Ok(Effect::LookedUp);
        }

        if self.lookups.ask_and_wait(&event.stored, target.clone()) {
            return Ok(Effect::AwaitsLookup);
        }
        let cause = "the event does not tell enough, and the endpoint has no `api` to look it up";
        Err(Failure::Permanent(Reason::Permission, cause.into()))
    }

    /// An event of the other mode books nothing. It is a dead letter if that could lose live money.
    fn judge_wrong_mode(&self, event: &TranslatedEvent) -> Result<Effect, Failure> {
        if event.is_misdirected() && !self.received_in_both_modes.contains(&event.id()) {
            return Err(Failure::wrong_mode(event.stored.account.mode));
        }
        Ok(Effect::WrongMode)
    }

    /// Files the event under its entity, and lets the subject have it wait or ask for a look-up.
    fn follow_up(&mut self, event: &TranslatedEvent, outcome: &mut Outcome) {
        let Some(name) = event.entity() else {
            return;
        };
        let key = self.entities.resolve(name);

        let is_merged = outcome.status == EventStatus::Succeeded && outcome.event_facts.is_some();
        if is_merged {
            self.entities
                .follow_up(&key, event, outcome, self.lookups, self.config);
        }

        let mismatch = mismatches::of_unknown_status(&key, outcome);
        self.decisions.mismatches.extend(mismatch);
        outcome.entity_id = Some(key.id);
    }
}

/// The message that passes the event itself on to the app, if the app is to get one.
fn forwarded_copy(event: &TranslatedEvent) -> Option<Message> {
    let stored = &event.stored;
    let happened_at = stored.occurred_at.unwrap_or(stored.received_at);
    let is_providers_own = matches!(stored.source, Source::Webhook | Source::Recovered);
    let is_news = is_providers_own && event.announce.covers_event(happened_at);
    if !is_news || !can_be_vouched_for(event) {
        return None;
    }

    let mut message = Message::forward(
        &stored.account,
        &stored.event_id,
        stored.event_type.as_ref()?,
        event.id(),
        happened_at,
    );
    message.data = event.signed_part.clone();
    Some(message)
}

/// A forwarded event goes out under our signature. So it must be known to be true, and to be of its
/// endpoint's mode.
fn can_be_vouched_for(event: &TranslatedEvent) -> bool {
    match event.meaning {
        Ok(Meaning::WrongMode) => false,
        Ok(Meaning::NeedsLookup(_)) | Err(_) => {
            let provider = providers::named(&event.stored.account.provider);
            let may_be_forged =
                provider.is_some_and(|provider| provider.profile().needs_confirming);
            let is_confirmed = event.stored.outcome.effect == Some(Effect::LookedUp);
            !may_be_forged || is_confirmed
        }
        Ok(_) => true,
    }
}
