//! What an audit has checked and found, whatever the subject.

use serde::Serialize;

use crate::domain::account::EntityKey;

/// How much an audit has checked so far.
#[derive(Clone, Copy, Default, Serialize)]
pub struct CheckedCounts {
    pub payments: u64,
    pub orders: u64,
    pub subscriptions: u64,
    pub invoices: u64,
    pub lines: u64,
    pub payouts: u64,
    pub events: u64,
}

/// What an audit has found on one page of entities.
pub struct CheckedEntities {
    pub counts: CheckedCounts,
    pub problems: Vec<Problem>,
}

/// A difference between an entity and what its events give.
pub struct Problem {
    pub entity: EntityKey,
    pub text: String,
    /// Whether `rebuild` can mend it.
    pub is_mendable: bool,
}

impl Problem {
    pub(super) fn mendable(entity: EntityKey, text: String) -> Self {
        Self {
            entity,
            text,
            is_mendable: true,
        }
    }
}
