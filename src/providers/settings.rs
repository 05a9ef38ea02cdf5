//! The settings of an endpoint that decide what becomes of its events. Each event keeps those under
//! which it came, so that changing one rewrites no past, and it does not matter which replica or
//! command picks the event up.

use serde::{Deserialize, Serialize};

use crate::domain::Timestamp;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::{EventFacts, Fact};

/// Whether an authorisation is captured without a further event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Capture {
    Automatic,
    Manual,
}

/// The settings that are stored with each event. The field names are part of the storage format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EventSettings {
    /// The path to the merchant's own order reference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture: Option<Capture>,
    /// The request carried the endpoint's password, which vouches for its unsigned fields.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub basic_auth: bool,
    /// Money from before this time is booked, but not announced to the app.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub announce_from: Option<Timestamp>,
    /// The event is held while an earlier event of its payment is a dead letter.
    #[serde(rename = "holds", skip_serializing_if = "std::ops::Not::not")]
    pub holds_behind_dead_letters: bool,
    /// The provider can be asked about the event.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_api: bool,
    /// It can be asked about subscriptions and invoices too.
    #[serde(rename = "billing", skip_serializing_if = "std::ops::Not::not")]
    pub has_billing_api: bool,
    /// It is the answer to a look-up that a person or the app has asked for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub on_request: bool,
}

impl EventSettings {
    /// Keeps the settings by which the event is read, and takes from `other` those that decide what
    /// is then done with it.
    pub fn with_rules_of(self, other: &Self) -> Self {
        Self {
            announce_from: other.announce_from,
            holds_behind_dead_letters: other.holds_behind_dead_letters,
            has_api: other.has_api,
            has_billing_api: other.has_billing_api,
            ..self
        }
    }
}

impl Capture {
    /// The setting under which an event gave these facts. It matters to an authorisation, which
    /// presumes a capture only if that is automatic, and to a "cancel or refund", which cancels
    /// only if it is manual.
    pub fn shown_by(event_facts: &EventFacts) -> Self {
        let presumes_capture = event_facts
            .facts
            .iter()
            .any(|fact| matches!(fact, Fact::CapturePresumed { .. }));
        let refunds = event_facts.dependent_movement() == Some(Movement::Refund);
        let cancels = event_facts.facts.contains(&Fact::Canceled);

        if presumes_capture || (refunds && !cancels) {
            Self::Automatic
        } else {
            Self::Manual
        }
    }
}
