//! Dates what happened to a payment. Razorpay's entities hold only the time of their creation, so
//! the date of any later change depends on how we heard of it.

use super::catalog::{LONGEST_UNFINISHED, METHODS};
use crate::domain::Timestamp;
use crate::providers::json::Object;

/// An empty list among a look-up's answers. It marks a payment that we knew as unfinished.
pub const WAS_UNFINISHED: &str = "was_unfinished";

/// Where a payment's entities came from.
#[derive(Clone, Copy)]
pub enum FactSource {
    Event {
        sent_at: Option<Timestamp>,
        /// The event is sent because the payment has just been captured.
        reports_capture: bool,
    },
    Lookup {
        began_at: Timestamp,
        /// We knew the payment as pending, authorised or failed until then.
        was_unfinished: bool,
    },
}

impl FactSource {
    /// `None` for an event.
    pub fn lookup_began_at(self) -> Option<Timestamp> {
        match self {
            Self::Event { .. } => None,
            Self::Lookup { began_at, .. } => Some(began_at),
        }
    }

    /// When the entity took the status that it shows. Its creation stands in if that is not known.
    pub fn changed_at(self, entity: &Object) -> Option<Timestamp> {
        let changed_at = match self {
            Self::Event { sent_at, .. } => sent_at,
            Self::Lookup {
                began_at,
                was_unfinished: true,
            } => latest_finish(entity, began_at),
            Self::Lookup { .. } => None,
        };
        changed_at.or(entity.get("created_at").time())
    }

    /// When a payment that shows as captured was captured.
    pub fn captured_at(self, payment: &Object) -> Option<Timestamp> {
        let created_at = payment.get("created_at").time();
        match self {
            // A sale that is merely shown, as by its refund's event, must not pass for a new one.
            Self::Event {
                reports_capture: false,
                ..
            } => created_at,
            // For the same reason, `changed_at` dates a sale in a backfill by its creation.
            _ => self.changed_at(payment).max(created_at),
        }
    }
}

/// The latest time at which a payment that is found finished can have changed. A card payment that
/// was created on 1 March and is found captured on the 20th was captured by the 6th.
///
/// `None` for a payment so old that scheduled reconciliation would have found the change long ago.
fn latest_finish(payment: &Object, found_at: Timestamp) -> Option<Timestamp> {
    let created_at = payment.get("created_at").time()?;
    if found_at - created_at > LONGEST_UNFINISHED {
        return None;
    }

    let method = payment.get("method").text().unwrap_or_default();
    let capture_window = METHODS.booked(&method)?;
    Some(found_at.min(created_at + capture_window))
}
