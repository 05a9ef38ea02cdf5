//! How we came to hear of a payment. Razorpay's entities hold only the time of their creation, so this
//! decides the date of whatever happened to them later.

use super::catalog::{LONGEST_UNFINISHED, METHODS};
use crate::domain::Timestamp;
use crate::providers::json::Object;

#[derive(Clone, Copy)]
pub enum Occasion {
    Event {
        sent_at: Option<Timestamp>,
        reports_capture: bool,
    },
    Lookup {
        began_at: Timestamp,
        /// We knew the payment as pending, authorised or failed until then.
        was_unfinished: bool,
    },
}

impl Occasion {
    pub fn lookup_began_at(self) -> Option<Timestamp> {
        match self {
            Self::Event { .. } => None,
            Self::Lookup { began_at, .. } => Some(began_at),
        }
    }

    /// When the entity took the status that it shows.
    pub fn changed_at(self, entity: &Object) -> Option<Timestamp> {
        let changed_at = match self {
            Self::Event { sent_at, .. } => sent_at,
            Self::Lookup {
                began_at,
                was_unfinished: true,
            } => finished_by(entity, began_at),
            Self::Lookup {
                was_unfinished: false,
                ..
            } => None,
        };
        changed_at.or(entity.get("created_at").time())
    }

    /// A sale that is merely shown, as by its refund or in a backfill, must not pass for a new one. So it takes
    /// the date of its creation.
    pub fn captured_at(self, payment: &Object) -> Option<Timestamp> {
        let created_at = payment.get("created_at").time();
        match self {
            Self::Event {
                reports_capture: false,
                ..
            } => created_at,
            _ => self.changed_at(payment).max(created_at),
        }
    }
}

/// The latest time at which a payment that is found finished can have changed. `None` for one so old that
/// the schedule would have found the change long ago.
fn finished_by(payment: &Object, found_at: Timestamp) -> Option<Timestamp> {
    let created_at = payment.get("created_at").time()?;
    if found_at - created_at > LONGEST_UNFINISHED {
        return None;
    }
    let longest = METHODS.booked(&payment.get("method").text().unwrap_or_default())?;
    Some(found_at.min(created_at + longest))
}
