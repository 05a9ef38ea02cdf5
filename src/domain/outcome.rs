//! How an event ended: the marker that is written with its effects.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::announce::Cause;
use super::effect::Effect;
use super::facts::Facts;
use super::failure::{Failure, Reason};
use super::ledger::Movement;
use super::payment::event_facts::EventFacts;
use super::retry::RetrySchedule;
use super::words::UnknownWord;
use super::{InboxId, Timestamp};

/// How an event reached the inbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Source {
    Webhook,
    /// A payment's present state, read from the provider's API.
    Lookup,
    /// An event that never arrived, read from the provider's API.
    Recovered,
    /// The app's word of what it expects for an order.
    Registration,
}

impl Source {
    pub fn cause(self) -> Cause {
        match self {
            Self::Webhook => Cause::Webhook,
            Self::Lookup | Self::Recovered => Cause::Lookup,
            Self::Registration => Cause::Registration,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum EventStatus {
    Processing,
    Retrying,
    Waiting,
    Succeeded,
    Failed,
    Held,
    Discarded,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub inbox_id: InboxId,
    pub status: EventStatus,
    pub effect: Option<Effect>,
    /// Why the event is a dead letter.
    pub reason: Option<Reason>,
    pub last_error: Option<String>,
    pub attempts: i32,
    /// The ID of the entity under which the event is filed.
    pub entity_id: Option<String>,
    /// The name of the account in which it is booked, where that is not the account in its key.
    pub booked_in: Option<String>,
    /// Present exactly when these facts have been merged into the entity.
    pub event_facts: Option<Facts>,
    /// The movement that cannot be booked without the payment's capture.
    pub early: Option<Movement>,
    /// The event itself has been passed on to the app.
    pub forwarded: bool,
    /// When the event goes back into the queue.
    pub due_at: Option<Timestamp>,
}

impl Outcome {
    /// The outcome of an event that no worker has finished with.
    pub fn pending(inbox_id: InboxId) -> Self {
        Self {
            inbox_id,
            status: EventStatus::Processing,
            effect: None,
            reason: None,
            last_error: None,
            attempts: 0,
            entity_id: None,
            booked_in: None,
            event_facts: None,
            early: None,
            forwarded: false,
            due_at: None,
        }
    }

    /// The facts that the event has given to a payment.
    pub fn payment_facts(&self) -> Option<&EventFacts> {
        self.event_facts.as_ref()?.of_payment()
    }

    /// The marker check: a worker leaves any other event as it is.
    pub fn is_open(&self) -> bool {
        matches!(
            self.status,
            EventStatus::Processing | EventStatus::Retrying | EventStatus::Waiting
        )
    }

    /// Whether the event must be in the queue, since no timer and no look-up will bring it back.
    pub fn belongs_in_queue(&self) -> bool {
        self.is_open() && self.due_at.is_none() && self.effect != Some(Effect::AwaitsLookup)
    }

    /// Whether the two markers of one event differ in how it ended, or in what it gave to whom.
    pub fn has_other_result_than(&self, other: &Self) -> bool {
        self.status != other.status
            || self.effect != other.effect
            || self.entity_id != other.entity_id
            || self.event_facts != other.event_facts
    }

    pub fn succeed(&mut self, effect: Effect) {
        self.reset_to(EventStatus::Succeeded);
        self.effect = Some(effect);
    }

    /// Without a time, it waits until something else puts it back into the queue.
    pub fn wait(&mut self, effect: Effect, until: Option<Timestamp>) {
        self.reset_to(EventStatus::Waiting);
        self.effect = Some(effect);
        self.due_at = until;
    }

    /// Makes it as if no worker had finished with the event. The facts that it has given stay.
    pub fn reopen(&mut self) {
        self.reset_to(EventStatus::Processing);
    }

    /// Holds the event until an operator releases it. Its own error stays, since that is what the
    /// operator is looking into.
    pub fn hold(&mut self) {
        let is_behind_another = self.effect == Some(Effect::BehindDeadLetter);
        let own_error = self.last_error.take().filter(|_| !is_behind_another);
        self.reset_to(EventStatus::Held);
        self.last_error = own_error;
    }

    /// Holds the event until this dead letter is replayed or discarded.
    pub fn hold_behind(&mut self, dead_letter: InboxId) {
        self.reset_to(EventStatus::Held);
        self.effect = Some(Effect::BehindDeadLetter);
        self.last_error = Some(format!("held behind the dead letter {dead_letter}"));
    }

    pub fn discard(&mut self, reason: Option<&str>) {
        self.reset_to(EventStatus::Discarded);
        self.event_facts = None;
        self.early = None;
        self.last_error = reason.map(|reason| format!("discarded: {reason}"));
    }

    /// A transient failure is retried while the schedule lasts. Any other makes a dead letter.
    pub fn fail(
        &mut self,
        failure: &Failure,
        schedule: &RetrySchedule,
        now: Timestamp,
        jitter: f64,
    ) {
        let retry_at = match failure {
            Failure::Transient(_) => schedule.next_attempt(self.attempts, now, jitter),
            Failure::Permanent(..) => None,
        };
        if retry_at.is_none() {
            return self.give_up(failure);
        }

        self.reset_to(EventStatus::Retrying);
        self.due_at = retry_at;
        self.last_error = Some(failure.to_string());
    }

    /// Makes the event a dead letter.
    pub fn give_up(&mut self, failure: &Failure) {
        self.reset_to(EventStatus::Failed);
        self.reason = Some(failure.reason());
        self.last_error = Some(failure.to_string());
    }

    /// Sets the status, and clears all that belonged to the last one.
    fn reset_to(&mut self, status: EventStatus) {
        self.status = status;
        self.effect = None;
        self.reason = None;
        self.last_error = None;
        self.due_at = None;
    }
}
