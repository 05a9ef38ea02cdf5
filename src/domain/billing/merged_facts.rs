//! The merge. Each field is a maximum or a union, so the result depends on the set of facts, and
//! never on their order or repetition.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::facts::{BillingFacts, RankedReference, Unreadable};
use super::newest::Newest;
use super::state::BillingState;
use crate::domain::Timestamp;

/// How long after a period's end a renewal can still be on its way. Some providers charge once a
/// day, and some give the end as a plain date.
const RENEWAL_GRACE: TimeDelta = TimeDelta::days(2);

/// All facts of one subscription or invoice. They are stored as JSON, so their keys are part of the
/// storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MergedBilling {
    pub(super) newest: Newest,
    #[serde(skip_serializing_if = "Option::is_none")]
    customer_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subscription_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reference: Option<RankedReference>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub paid_through: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) failed_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unreadable: Option<Unreadable>,
}

/// A reason why the state that stands may not be the true one.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum BillingDoubt<'a> {
    /// Nothing tells whether this state is the newer.
    TiedSnapshots(&'a BillingState),
    /// The provider's API has given this state.
    ContraryAnswer(&'a BillingState),
    /// A snapshot that may be newer could not be read, for this cause.
    UnreadableSnapshot(&'a str),
}

impl MergedBilling {
    pub fn merge(&mut self, facts: &BillingFacts) {
        if let Some(snapshot) = &facts.snapshot {
            self.newest.merge(snapshot);
        }
        keep_greater(&mut self.customer_id, facts.named_customer());
        keep_greater(&mut self.subscription_id, facts.named_subscription());
        keep_greater(&mut self.reference, facts.reference.as_ref());
        keep_greater(&mut self.failed_at, facts.failed_at.as_ref());
        keep_greater(&mut self.unreadable, facts.unreadable.as_ref());
        self.paid_through.extend(facts.paid_through.iter().cloned());
    }

    /// The state as readers see it. There is none until an event has brought a snapshot.
    pub fn state(&self) -> Option<BillingState> {
        let mut state = self.newest.state()?.clone();
        match &mut state {
            BillingState::Subscription(subscription) => {
                subscription.customer_id = self.customer_id().cloned();
                subscription.reference = self.reference().cloned();
            }
            BillingState::Invoice(invoice) => {
                invoice.customer_id = self.customer_id().cloned();
                invoice.subscription_id = self.subscription_id().cloned();
            }
        }
        Some(state)
    }

    /// The newest snapshot's state, without the links that only other events have given.
    pub fn standing_snapshot(&self) -> Option<&BillingState> {
        self.newest.state()
    }

    pub fn customer_id(&self) -> Option<&String> {
        let in_snapshot = self.newest.state().and_then(BillingState::customer_id);
        in_snapshot.or(self.customer_id.as_ref())
    }

    /// An invoice's subscription.
    pub fn subscription_id(&self) -> Option<&String> {
        let in_snapshot = self.newest.state().and_then(BillingState::subscription_id);
        in_snapshot.or(self.subscription_id.as_ref())
    }

    pub fn reference(&self) -> Option<&String> {
        let in_snapshot = self.newest.state().and_then(BillingState::reference);
        in_snapshot.or(self.reference.as_ref().map(|reference| &reference.text))
    }

    /// Every subscription that the invoice has, or can fall back on.
    pub fn possible_subscriptions(&self) -> impl Iterator<Item = &String> {
        let in_snapshots = self.newest.tied_states().map(BillingState::subscription_id);
        in_snapshots.flatten().chain(&self.subscription_id)
    }

    /// Whether these facts can change what the entity gives to its payments, with or without any
    /// others that cannot.
    pub fn may_relink(&self, facts: &BillingFacts) -> bool {
        if self.newest.is_tie() {
            return true;
        }
        let mut merged = self.clone();
        merged.merge(facts);
        let gains_links = merged.customer_id != self.customer_id
            || merged.subscription_id != self.subscription_id
            || merged.reference != self.reference
            || merged.paid_through != self.paid_through;

        let Some(snapshot) = &facts.snapshot else {
            return gains_links;
        };
        let stored = self.newest.state();
        let new = &snapshot.state;
        gains_links
            || new.customer_id() != stored.and_then(BillingState::customer_id)
            || new.subscription_id() != stored.and_then(BillingState::subscription_id)
            || new.reference() != stored.and_then(BillingState::reference)
    }

    pub fn doubts(&self) -> Vec<BillingDoubt<'_>> {
        let mut doubts = Vec::new();
        if let Some(rival) = self.newest.rival() {
            doubts.push(BillingDoubt::TiedSnapshots(rival));
        } else if let Some(answered) = self.newest.contrary_answer() {
            doubts.push(BillingDoubt::ContraryAnswer(answered));
        }
        if let Some(unreadable) = &self.unreadable
            && self.newest.as_of() <= Some(unreadable.at)
        {
            doubts.push(BillingDoubt::UnreadableSnapshot(&unreadable.cause));
        }
        doubts
    }

    /// When a running subscription has gone too long without news. A period that ends on 1 March is
    /// overdue on 3 March. If the API confirms that state on 4 March, it is so again on 6 March.
    pub fn overdue_at(&self) -> Option<Timestamp> {
        let subscription = self.newest.state()?.of_subscription()?;
        if !subscription.status.is_running() {
            return None;
        }
        let period_end = subscription.current_period_end.or(subscription.trial_end);
        let due_to_change = period_end.into_iter().chain(subscription.cancel_at).min()?;

        let silent_since = self.newest.answered_at().max(Some(due_to_change))?;
        Some(silent_since + RENEWAL_GRACE)
    }
}

fn keep_greater<T: Ord + Clone>(known: &mut Option<T>, seen: Option<&T>) {
    if seen > known.as_ref() {
        *known = seen.cloned();
    }
}
