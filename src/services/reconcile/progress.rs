//! How far a run has got. This is stored as JSON after each page, so that the run can be resumed.

use serde::{Deserialize, Serialize};

use crate::domain::Timestamp;
use crate::providers::api::ListPage;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The name of the list that is being read.
    pub stage: String,
    /// Where that list goes on. `None` at its first page.
    pub(super) cursor: Option<String>,
    /// The provider has confirmed a payment of ours, or listed something.
    pub(super) key_works: bool,
    /// Set if a list did not reach back to the start of the run's span.
    pub(super) complete_from: Option<Timestamp>,
    /// Set if a list ended before the end of the run's span.
    pub(super) complete_until: Option<Timestamp>,
    pub counts: RunCounts,
}

/// What a run has found. The first five count payments.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunCounts {
    pub compared: u64,
    pub missing: u64,
    /// Payments with another amount or status than the provider's.
    pub wrong: u64,
    pub unknown_to_provider: u64,
    pub mended: u64,
    pub events_recovered: u64,

    // These count subscriptions and invoices.
    pub billing_compared: u64,
    pub billing_missing: u64,
    /// They have another state or other links than the provider's, or its answer cannot be read.
    pub billing_wrong: u64,
    pub billing_unknown_to_provider: u64,
    pub billing_mended: u64,
}

impl Progress {
    /// The start of a run that continues a finished one, which has shown that the key works.
    pub(super) fn following_a_run(counts: RunCounts) -> Self {
        Self {
            counts,
            key_works: true,
            ..Self::default()
        }
    }

    /// Notes what a page of a list shows about the API key, and about how far the list reaches.
    pub(super) fn note_listed(&mut self, page: &ListPage) {
        let is_empty = page.payments.is_empty()
            && page.partial_answers.is_empty()
            && page.billing.is_empty()
            && page.events.is_empty();
        if !is_empty {
            self.key_works = true;
        }

        // The run is complete only where all of its lists are: from the latest start to the
        // earliest end.
        if let Some(from) = page.complete_from {
            self.complete_from = Some(self.complete_from.unwrap_or(from).max(from));
        }
        if let Some(until) = page.complete_until {
            self.complete_until = Some(self.complete_until.unwrap_or(until).min(until));
        }
    }
}
