//! How an event ended: the marker that is written with its effects.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::announce::Cause;
use super::failure::{Failure, Reason};
use super::ledger::Movement;
use super::payment::event_facts::EventFacts;
use super::retry::Schedule;
use super::{InboxId, Timestamp};
use crate::domain::words::UnknownWord;

/// How an event reached the inbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Source {
    Webhook,
    /// A payment's present state, read from the provider's API.
    Lookup,
    /// An event that never arrived, read from the provider's API.
    Recovered,
}

impl Source {
    pub fn cause(self) -> Cause {
        match self {
            Self::Webhook => Cause::Webhook,
            Self::Lookup | Self::Recovered => Cause::Lookup,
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

/// What an event did, or why it did nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Effect {
    /// It moved money.
    Booked,
    /// It changed the payment and moved no money.
    Updated,
    /// Other events had already told as much.
    NoChange,
    /// It is not about a payment.
    NoPayment,
    /// It may move money that belongs to no payment, and has opened a mismatch.
    Unbooked,
    /// It is of the other mode, and needs no operator: it is a test, or that mode has it too.
    WrongMode,
    AwaitsCapture,
    AwaitsLookup,
    /// The provider was asked, and its answer is another event.
    LookedUp,
    /// It came early, and took effect once its payment was captured or canceled.
    AppliedLate,
    BehindDeadLetter,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub inbox_id: InboxId,
    pub status: EventStatus,
    pub effect: Option<Effect>,
    pub reason: Option<Reason>,
    pub last_error: Option<String>,
    pub attempts: i32,
    pub payment_id: Option<String>,
    /// The name of its payment's account, where that is not the account in the event's key.
    pub booked_in: Option<String>,
    /// Present exactly when these facts are part of the payment.
    pub event_facts: Option<EventFacts>,
    /// The movement that cannot be booked without the payment's capture.
    pub early: Option<Movement>,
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
            payment_id: None,
            booked_in: None,
            event_facts: None,
            early: None,
            forwarded: false,
            due_at: None,
        }
    }

    /// The marker check: a worker leaves any other event as it is.
    pub fn is_open(&self) -> bool {
        matches!(
            self.status,
            EventStatus::Processing | EventStatus::Retrying | EventStatus::Waiting
        )
    }

    /// Whether its place is in the queue: nothing else, no timer and no look-up, will bring it back.
    pub fn belongs_in_queue(&self) -> bool {
        self.is_open() && self.due_at.is_none() && self.effect != Some(Effect::AwaitsLookup)
    }

    pub fn succeed(&mut self, effect: Effect) {
        self.set(EventStatus::Succeeded, None);
        self.effect = Some(effect);
    }

    pub fn wait(&mut self, effect: Effect, until: Option<Timestamp>) {
        self.set(EventStatus::Waiting, until);
        self.effect = Some(effect);
    }

    /// Makes it as if no worker had finished with it. Facts that it has given stay.
    pub fn reopen(&mut self) {
        self.set(EventStatus::Processing, None);
    }

    /// By an operator, or else `behind` a dead letter of its payment.
    pub fn hold(&mut self, behind: Option<InboxId>) {
        self.set(EventStatus::Held, None);
        self.effect = behind.map(|_| Effect::BehindDeadLetter);
        self.last_error = behind.map(|letter| format!("held behind the dead letter {letter}"));
    }

    pub fn discard(&mut self, reason: Option<&str>) {
        self.set(EventStatus::Discarded, None);
        (self.event_facts, self.early, self.last_error) = (
            None,
            None,
            reason.map(|reason| format!("discarded: {reason}")),
        );
    }

    /// A transient failure is retried while the schedule lasts. Any other makes a dead letter.
    pub fn fail(&mut self, failure: &Failure, schedule: &Schedule, now: Timestamp, jitter: f64) {
        let (reason, retry_at) = match failure {
            Failure::Permanent(reason, _) => (*reason, None),
            Failure::Transient(_) => (
                Reason::RetriesExhausted,
                schedule.next_attempt(self.attempts, now, jitter),
            ),
        };
        self.set(
            if retry_at.is_some() {
                EventStatus::Retrying
            } else {
                EventStatus::Failed
            },
            retry_at,
        );
        self.reason = retry_at.is_none().then_some(reason);
        self.last_error = Some(failure.to_string());
    }

    fn set(&mut self, status: EventStatus, due_at: Option<Timestamp>) {
        (self.status, self.due_at) = (status, due_at);
        (self.effect, self.reason, self.last_error) = (None, None, None);
    }
}
