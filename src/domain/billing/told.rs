//! What the app has been told of one subscription or invoice. That decides the type of its next
//! message.

use serde::{Deserialize, Serialize};

use super::message::Change;
use super::state::{BillingState, SubscriptionStatus};

/// Unlike an entity's facts, this cannot be derived again, so it outlives every correction. Its keys
/// are part of the storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Told {
    #[serde(rename = "started", skip_serializing_if = "std::ops::Not::not")]
    has_started: bool,
    #[serde(rename = "messages", skip_serializing_if = "std::ops::Not::not")]
    has_messages: bool,
    /// Set while the state has changed in silence. The webhook of that change is still news.
    #[serde(rename = "untold", skip_serializing_if = "Option::is_none")]
    before_silence: Option<Box<Baseline>>,
}

/// What a change is compared with, to name its message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Baseline {
    state: Option<BillingState>,
    has_started: bool,
}

impl Told {
    pub fn has_messages(&self) -> bool {
        self.has_messages
    }

    pub fn is_behind(&self) -> bool {
        self.before_silence.is_some()
    }

    /// The baseline of an app that has heard of every change up to this state.
    pub fn up_to(&self, state: Option<BillingState>) -> Baseline {
        Baseline {
            state,
            has_started: self.has_started,
        }
    }

    /// The baseline from before the silent changes, if there were any.
    pub fn take_before_silence(&mut self) -> Option<Baseline> {
        self.before_silence.take().map(|baseline| *baseline)
    }

    pub fn note_change(&mut self, change: &Change) {
        self.has_started |= change.had_started || shows_a_start(change.after);
    }

    /// If events prove the subscription after all, it starts anew.
    pub fn note_withdrawal(&mut self) {
        self.has_started = false;
    }

    pub fn note_message(&mut self) {
        self.has_messages = true;
        self.before_silence = None;
    }

    pub fn note_silence(&mut self, baseline: Baseline) {
        self.before_silence = Some(Box::new(baseline));
    }
}

impl Baseline {
    pub fn is_of_new_entity(&self) -> bool {
        self.state.is_none()
    }

    pub fn change_to<'a>(&'a self, after: &'a BillingState) -> Change<'a> {
        Change {
            before: self.state.as_ref(),
            after,
            had_started: self.has_started,
            has_failed: false,
        }
    }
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
