//! One subscription or invoice, and the message that each change of it has.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::facts::BillingFacts;
use super::merged_facts::MergedBilling;
use super::message::Announcement;
use super::state::{BillingKind, BillingState, InvoiceStatus, SubscriptionStatus};
use super::told::{Baseline, Told};
use crate::domain::account::{Account, EntityKey};
use crate::domain::announce::{AnnouncePolicy, Trigger};
use crate::domain::message::Message;
use crate::domain::revision::next_revision;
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
    told: Told,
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
        let has_failed = self.record.facts.failed_at > failed_before && is_owed(&after);
        let catches_up = trigger.is_news && self.is_webhook_of_untold_state(facts);
        applied.is_visible = before.as_ref() != Some(&after) || has_failed || catches_up;
        if !applied.is_visible {
            return applied;
        }

        let has_messages = self.record.told.has_messages();
        let is_news = trigger.is_news || (trigger.completes_news && has_messages);
        // What changed in silence before an entity's first message was its history.
        let was_silence_history = is_news && !catches_up && !has_messages;
        let baseline = self.take_baseline(before, was_silence_history);

        let mut change = baseline.change_to(&after);
        change.has_failed = has_failed;
        if baseline.is_of_new_entity() && began_long_before(facts, occasion.policy) {
            change.before = previous_state(facts);
            change.had_started = true;
        }
        self.record.told.note_change(&change);
        self.revision = next_revision(self.revision, now);

        if is_news {
            let announcement = change.announcement(occasion.event_id);
            applied.message = Some(self.announce(announcement, key, trigger));
        } else if !occasion.policy.is_upgrade {
            self.record.told.note_silence(baseline);
        }
        applied
    }

    /// What the app knows: the state from before any silent changes, or else the `stored` one.
    fn take_baseline(&mut self, stored: Option<BillingState>, skips_silence: bool) -> Baseline {
        let told = &mut self.record.told;
        match told.take_before_silence() {
            Some(baseline) if !skips_silence => baseline,
            _ => told.up_to(stored),
        }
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

        let is_gone = derived_state.is_none();
        let after = derived_state
            .or_else(|| shown.clone().map(as_withdrawn))
            .expect("two states that differ are not both missing");
        let baseline = self.record.told.up_to(shown);
        let change = baseline.change_to(&after);
        if is_gone {
            self.record.told.note_withdrawal();
        } else {
            self.record.told.note_change(&change);
        }
        self.revision = next_revision(self.revision, now);

        if trigger.is_news {
            let occasion = format!("correction {}", self.revision);
            let announcement = change.announcement(&occasion);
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
        self.record.told.note_message();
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
        self.record.told.is_behind() && !snapshot.is_answer && stands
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
    if is_starting(&snapshot.state) || previous_state(facts).is_some_and(is_starting) {
        return false;
    }
    !snapshot.is_of_creation()
        && began_at < policy.history_ends
        && snapshot.position.at - began_at > TIME_TO_START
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
