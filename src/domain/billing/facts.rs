//! What one event says about one subscription or invoice, in terms that fit every provider.

use serde::{Deserialize, Serialize};

use super::snapshot::Snapshot;
use super::state::BillingKind;
use crate::domain::Timestamp;

/// It is stored with the event's outcome, so its keys are part of the storage format. An event can
/// give links alone, as a Checkout Session does. Those show once some event brings a snapshot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BillingFacts {
    pub kind: BillingKind,
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Snapshot>,

    // These three count where the newest snapshot has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub customer_id: Option<String>,
    /// An invoice's subscription.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subscription_id: Option<String>,
    /// The merchant's own ID for a subscription.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<RankedReference>,

    /// What pays an invoice, or has tried to: payments, or the provider's order that they name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paid_through: Vec<String>,
    /// The event was sent to report that an attempt to pay the invoice failed at this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<Timestamp>,
    /// When the provider created the entity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub began_at: Option<Timestamp>,
    /// For an answer: the latest change that the object itself dates. It tells news from history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_at: Option<Timestamp>,
    /// The entity has changed, and the event does not say how.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_lookup: bool,
    /// Only for an event that proves money too. Any other is a dead letter instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unreadable: Option<Unreadable>,
}

/// Of two, the greater in field order stands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RankedReference {
    /// How much the provider's translation trusts the field that it came from.
    pub rank: u8,
    pub text: String,
}

/// A snapshot that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unreadable {
    /// The time of its event.
    pub at: Timestamp,
    pub cause: String,
}

impl BillingFacts {
    /// Facts that only name their entity.
    pub fn about(kind: BillingKind, id: String) -> Self {
        Self {
            kind,
            id,
            snapshot: None,
            customer_id: None,
            subscription_id: None,
            reference: None,
            paid_through: Vec::new(),
            failed_at: None,
            began_at: None,
            changed_at: None,
            needs_lookup: false,
            unreadable: None,
        }
    }

    pub fn of_snapshot(id: String, snapshot: Snapshot) -> Self {
        let kind = snapshot.state.kind();
        Self {
            snapshot: Some(snapshot),
            ..Self::about(kind, id)
        }
    }

    pub fn named_customer(&self) -> Option<&String> {
        let in_snapshot = self.snapshot.as_ref().and_then(|of| of.state.customer_id());
        in_snapshot.or(self.customer_id.as_ref())
    }

    /// The subscription that these facts give an invoice.
    pub fn named_subscription(&self) -> Option<&String> {
        let snapshot = self.snapshot.as_ref();
        let in_snapshot = snapshot.and_then(|of| of.state.subscription_id());
        in_snapshot.or(self.subscription_id.as_ref())
    }

    /// Whether there is anything to merge. An event can also say no more than that it has changed.
    fn tell_anything(&self) -> bool {
        self.snapshot.is_some()
            || self.customer_id.is_some()
            || self.subscription_id.is_some()
            || self.reference.is_some()
            || !self.paid_through.is_empty()
            || self.failed_at.is_some()
            || self.unreadable.is_some()
    }

    pub fn is_answer(&self) -> bool {
        self.snapshot.as_ref().is_some_and(|of| of.is_answer)
    }
}

/// Those of an event's facts that do more than name their entity.
pub fn to_merge(facts: &[BillingFacts]) -> impl Iterator<Item = &BillingFacts> {
    facts.iter().filter(|of| of.tell_anything())
}
