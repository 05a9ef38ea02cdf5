//! One subscription or invoice: its facts, its revision, and what the app has heard of it.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::facts::BillingFacts;
use super::merged_facts::MergedBilling;
use super::message::{Announcement, Change};
use super::state::{BillingKind, BillingState, InvoiceStatus, SubscriptionStatus};
use crate::domain::account::{Account, EntityKey};
use crate::domain::announce::{AnnouncePolicy, Trigger};
use crate::domain::message::Message;
use crate::domain::{InboxId, Timestamp};

/// A subscription's first events come within this time of its creation.
const TIME_TO_START: TimeDelta = TimeDelta::days(1);

/// Paddle's invoice has its payment's ID, so a name alone does not tell the kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BillingKey {
    pub name: EntityKey,
    pub kind: BillingKind,
}

impl BillingKey {
    pub fn new(account: &Account, kind: BillingKind, id: &str) -> Self {
        Self {
            name: account.entity(id),
            kind,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BillingEntity {
    pub record: BillingRecord,
    /// It is 0 until readers first see the entity.
    pub revision: i64,
    /// It was found to be overdue, and has had no news since.
    pub is_overdue: bool,
}

/// It is stored as JSON, in the column `memory`, so its keys are part of the storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BillingRecord {
    pub facts: MergedBilling,

    // Unlike the facts, these cannot be derived again, so they outlive every correction.
    #[serde(rename = "started", skip_serializing_if = "std::ops::Not::not")]
    has_started: bool,
    #[serde(rename = "told", skip_serializing_if = "std::ops::Not::not")]
    has_messages: bool,
    /// Set while the state has changed in silence. The webhook of that change is still news.
    #[serde(rename = "untold", skip_serializing_if = "Option::is_none")]
    before_silence: Option<Box<LastKnown>>,
}

/// What a change is compared with, to name its message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct LastKnown {
    state: Option<BillingState>,
    has_started: bool,
}

/// The event that brings some facts.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub inbox_id: InboxId,
    /// The provider's ID of the event.
    pub event_id: &'a str,
    /// Stands in where the facts have no time of their own.
    pub at: Timestamp,
    pub policy: AnnouncePolicy,
}

/// What some facts have done to their entity.
pub struct Applied {
    /// Readers see a difference.
    pub is_visible: bool,
    pub message: Option<Message>,
    /// What the entity's payments cite, if their links change with it.
    pub trigger: Trigger,
}

impl BillingEntity {
    pub fn state(&self) -> Option<BillingState> {
        self.record.facts.state()
    }

    /// Merges an event's facts. A change has one message, and a late or repeated snapshot has none.
    pub fn apply(
        &mut self,
        key: &EntityKey,
        facts: &BillingFacts,
        occasion: Occasion,
        now: Timestamp,
    ) -> Applied {
        let before = self.state();
        let failed_before = self.record.facts.failed_at;
        self.record.facts.merge(facts);

        let mut applied = Applied {
            is_visible: false,
            message: None,
            trigger: trigger_of(facts, before.is_some(), occasion),
        };
        let Some(after) = self.state() else {
            return applied;
        };

        let trigger = applied.trigger;
        let is_news = trigger.is_news || (trigger.completes_news && self.record.has_messages);
        let has_failed = self.record.facts.failed_at > failed_before && is_owed(&after);
        let catches_up = trigger.is_news && self.is_webhook_of_untold_state(facts);
        applied.is_visible = before.as_ref() != Some(&after) || has_failed || catches_up;
        if !applied.is_visible {
            return applied;
        }

        // The app has not heard of what changed in silence, unless that was its history.
        let stored = LastKnown {
            state: before,
            has_started: self.record.has_started,
        };
        let last_known = match self.record.before_silence.take() {
            Some(untold) if !is_news || catches_up || self.record.has_messages => *untold,
            _ => stored,
        };

        // An entity that is new here is compared with what its event says came before.
        let was_running_already =
            last_known.state.is_none() && began_long_before(facts, occasion.policy);
        let previous = previous_state(facts).filter(|_| was_running_already);
        let change = Change {
            before: last_known.state.as_ref().or(previous),
            after: &after,
            had_started: last_known.has_started || was_running_already,
            has_failed,
        };
        let message_type = change.message_type();

        self.record.has_started |= change.had_started || shows_a_start(&after);
        self.advance_revision(now);
        if is_news {
            let announcement = Announcement {
                message_type,
                state: &after,
                occasion: occasion.event_id,
            };
            applied.message = Some(self.announce(announcement, key, trigger));
        } else if !occasion.policy.is_upgrade {
            self.record.before_silence = Some(Box::new(last_known));
        }
        applied
    }

    /// Puts derived facts in the place of its own. `shown` is what its readers have seen so far.
    pub fn correct(
        &mut self,
        key: &EntityKey,
        shown: Option<BillingState>,
        derived: MergedBilling,
        trigger: Trigger,
        now: Timestamp,
    ) -> Applied {
        self.record.facts = derived;
        let derived_state = self.state();
        let mut applied = Applied {
            is_visible: derived_state != shown,
            message: None,
            trigger,
        };
        if !applied.is_visible {
            return applied;
        }

        let after = derived_state
            .or_else(|| shown.clone().map(as_withdrawn))
            .expect("two states that differ are not both missing");
        let change = Change {
            before: shown.as_ref(),
            after: &after,
            had_started: self.record.has_started,
            has_failed: false,
        };
        let message_type = change.message_type();

        let is_gone = self.state().is_none();
        self.record.has_started = !is_gone && (change.had_started || shows_a_start(&after));
        self.advance_revision(now);
        if trigger.is_news {
            let announcement = Announcement {
                message_type,
                state: &after,
                occasion: &format!("correction {}", self.revision),
            };
            applied.message = Some(self.announce(announcement, key, trigger));
        }
        applied
    }

    fn announce(
        &mut self,
        announcement: Announcement,
        key: &EntityKey,
        trigger: Trigger,
    ) -> Message {
        self.record.has_messages = true;
        self.record.before_silence = None;
        announcement.into_message(key, self.revision, trigger)
    }

    /// Whether the entity has a doubt that the provider should be asked about, after these facts.
    pub fn wants_lookup(&self, facts: &BillingFacts) -> bool {
        let merged = &self.record.facts;
        // An answer prompts another only if it came too soon to settle anything.
        if facts.is_answer() && !merged.newest.was_asked_too_soon() {
            return false;
        }
        !merged.doubts().is_empty()
    }

    fn is_webhook_of_untold_state(&self, facts: &BillingFacts) -> bool {
        let Some(snapshot) = &facts.snapshot else {
            return false;
        };
        let stands = self.record.facts.newest.state() == Some(&snapshot.state);
        self.record.before_silence.is_some() && !snapshot.is_answer && stands
    }

    /// A revision is the clock's microseconds, so that it keeps growing after a restore.
    fn advance_revision(&mut self, now: Timestamp) {
        self.revision = (self.revision + 1).max(now.timestamp_micros());
    }
}

fn trigger_of(facts: &BillingFacts, is_known: bool, occasion: Occasion) -> Trigger {
    let snapshot_time = facts.snapshot.as_ref().map(|of| of.position.at);
    let at = snapshot_time.unwrap_or(occasion.at);

    // An answer is always new, so an entity that it finds is news only if it has changed lately.
    let is_found = facts.is_answer() && !is_known;
    let happened_at = match facts.changed_at.max(facts.began_at) {
        Some(last_change) if is_found => last_change,
        _ => at,
    };
    Trigger {
        at,
        ..Trigger::of_event(occasion.inbox_id, happened_at, occasion.policy)
    }
}

/// Whether the entity began in the account's history, so that its first event here is not its start.
fn began_long_before(facts: &BillingFacts, policy: AnnouncePolicy) -> bool {
    let (Some(began_at), Some(snapshot)) = (facts.began_at, &facts.snapshot) else {
        return false;
    };
    let is_starting = |state: &BillingState| {
        let subscription = state.of_subscription();
        subscription.is_some_and(|of| of.status == SubscriptionStatus::Incomplete)
    };
    if is_starting(&snapshot.state) || snapshot.previous.as_ref().is_some_and(is_starting) {
        return false;
    }
    !snapshot.is_of_creation()
        && began_at < policy.history_ends
        && snapshot.position.at - began_at > TIME_TO_START
}

/// A subscription that is first seen as past due or paused does not start when it runs again.
fn shows_a_start(state: &BillingState) -> bool {
    let has_begun = |status: SubscriptionStatus| {
        status != SubscriptionStatus::Incomplete && !status.has_ended()
    };
    state
        .of_subscription()
        .is_some_and(|of| has_begun(of.status))
}

fn previous_state(facts: &BillingFacts) -> Option<&BillingState> {
    facts.snapshot.as_ref()?.previous.as_ref()
}

/// A failed attempt is no news of an invoice that has been settled since.
fn is_owed(state: &BillingState) -> bool {
    let is_settled = |status| matches!(status, InvoiceStatus::Paid | InvoiceStatus::Void);
    state.of_invoice().is_some_and(|of| !is_settled(of.status))
}

/// What the app is told of an entity that no event proves any more.
fn as_withdrawn(mut state: BillingState) -> BillingState {
    match &mut state {
        BillingState::Subscription(subscription) => {
            subscription.status = SubscriptionStatus::Canceled;
        }
        BillingState::Invoice(invoice) => {
            invoice.status = InvoiceStatus::Void;
            invoice.amount_paid = 0;
        }
    }
    state
}
