//! What a run of `send` did.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::StatusCode;
use serde::Serialize;

use super::period::SentPeriod;
use crate::testkit::provider::life::LifeTruth;
use crate::testkit::provider::story::Truth;

/// The outcome of a whole run.
#[derive(Debug, Default, Serialize)]
pub struct SendReport {
    pub seed: u64,
    /// In the order of their stories. Empty for a run of more than 1,000.
    pub payments: Vec<SentPayment>,
    /// The same for subscriptions, each with its own invoices and payments.
    pub subscriptions: Vec<LifeTruth>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<SentPeriod>,
    pub events: u64,
    /// The webhooks that were lost on purpose. Not counted in `events`.
    pub dropped: u64,
    /// The events that got a 2xx in the end.
    pub acknowledged: u64,
    /// How often each HTTP status came, retried attempts included.
    pub answers: BTreeMap<u16, u64>,
    #[serde(with = "humantime_serde")]
    pub elapsed: Duration,
}

/// A payment, and what truly happened to it.
#[derive(Debug, Serialize)]
pub struct SentPayment {
    pub payment_id: String,
    pub sub_account: Option<String>,
    pub reference: String,
    #[serde(flatten)]
    pub truth: Truth,
}

pub enum StoryTruth {
    Payment(SentPayment),
    Subscription(LifeTruth),
    /// Their truth is the whole period's.
    Payouts,
}

/// The outcome of one story.
pub struct StoryOutcome {
    /// The story's position in the run.
    pub index: usize,
    pub truth: StoryTruth,
    pub events: u64,
    pub dropped: u64,
    /// One for each attempt that was answered.
    pub answers: Vec<StatusCode>,
}

impl SendReport {
    pub(super) fn count(&mut self, outcome: &StoryOutcome) {
        self.events += outcome.events;
        self.dropped += outcome.dropped;
        for status in &outcome.answers {
            *self.answers.entry(status.as_u16()).or_default() += 1;
            if status.is_success() {
                self.acknowledged += 1;
            }
        }
    }
}
