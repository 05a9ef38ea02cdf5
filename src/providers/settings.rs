//! The settings of an endpoint that decide what its events mean. Each event keeps those under which it came,
//! so that changing one rewrites no past.

use serde::{Deserialize, Serialize};

use crate::domain::evidence::{Evidence, Fact};
use crate::domain::ledger::Movement;
use crate::domain::words::words;

words! {
    /// Whether an authorisation is captured without a further event.
    Capture {
        Automatic = "automatic",
        Manual = "manual",
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EventSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capture: Option<Capture>,
    /// The request carried the endpoint's password, which vouches for its unsigned fields.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub basic_auth: bool,
}

impl Capture {
    /// The setting under which an event gave this evidence. It matters to an authorisation, which presumes a
    /// capture only if that is automatic, and to a "cancel or refund", which cancels only if it is manual.
    pub fn shown_by(evidence: &Evidence) -> Self {
        let presumes_capture = evidence.facts.iter().any(|fact| matches!(fact, Fact::CapturePresumed { .. }));
        let refunds = evidence.dependent_movement() == Some(Movement::Refund);
        let cancels = evidence.facts.contains(&Fact::Canceled);
        if presumes_capture || (refunds && !cancels) { Self::Automatic } else { Self::Manual }
    }
}
