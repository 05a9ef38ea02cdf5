//! What the provider says of one subscription or invoice, and how that differs from ours.

use serde_json::{Value, json};

use crate::db::mismatches::Mismatch;
use crate::domain::Timestamp;
use crate::domain::account::EntityKey;
use crate::domain::billing::entity::BillingEntity;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::state::{BillingState, InvoiceStatus};
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{Answers, LookupTarget};
use crate::services::lookups::billing::{Verdict, facts_about, may_be_deleted};
use crate::services::mismatches::storable;
use crate::services::provider_api::ApiClient;
use crate::services::translation;

// Payments have mismatches of the same kinds.
pub const UNKNOWN_TO_PROVIDER: &str = "unknown_to_provider";
pub const UNREADABLE_AT_PROVIDER: &str = "unreadable_at_provider";

pub struct Finding {
    pub target: LookupTarget,
    pub theirs: Theirs,
}

pub enum Theirs {
    Known {
        answers: Answers,
        facts: Box<BillingFacts>,
    },
    /// The provider has no such thing.
    Unknown,
    /// With the cause, such as a status that we do not know.
    Unreadable(String),
}

impl Finding {
    /// Reads the answers as booking would.
    pub fn of(client: &ApiClient, target: LookupTarget, answers: Answers, now: Timestamp) -> Self {
        let meaning = translation::of_answers(client.endpoint, &client.account, &answers, now);
        let theirs = match (facts_about(&target, &meaning), &meaning) {
            (Some(facts), _) => Theirs::Known {
                answers,
                facts: Box::new(facts.clone()),
            },
            (None, Ok(_)) => Theirs::Unknown,
            (None, Err(untranslatable)) => Theirs::Unreadable(untranslatable.failure.to_string()),
        };
        Self { target, theirs }
    }

    /// Fails only for a cause that would stop every other look-up too.
    pub async fn look_up(
        client: &ApiClient<'_>,
        target: LookupTarget,
        now: Timestamp,
    ) -> Result<Self, Failure> {
        let theirs = match client.look_up(&target).await {
            Ok(answers) => return Ok(Self::of(client, target, answers, now)),
            Err(Failure::Permanent(Reason::NotFound, _)) => Theirs::Unknown,
            Err(Failure::Permanent(
                Reason::Format | Reason::Unreadable | Reason::Rejected,
                cause,
            )) => Theirs::Unreadable(cause),
            Err(failure) => return Err(failure),
        };
        Ok(Self { target, theirs })
    }

    /// `None` where there is no answer to book.
    pub fn verdict(&self, ours: &BillingEntity) -> Option<Verdict> {
        match &self.theirs {
            Theirs::Known { facts, .. } => Some(Verdict::of(ours, facts)),
            Theirs::Unknown | Theirs::Unreadable(_) => None,
        }
    }

    /// Whether it is an invoice that was settled before `since`, and that we do not have. A list
    /// without a time filter shows those too.
    pub fn is_history_before(&self, since: Timestamp, ours: &BillingEntity) -> bool {
        let Theirs::Known { facts, .. } = &self.theirs else {
            return false;
        };
        let invoice = facts.snapshot.as_ref().and_then(|of| of.state.of_invoice());
        let is_settled = invoice
            .is_some_and(|of| matches!(of.status, InvoiceStatus::Paid | InvoiceStatus::Void));
        let last_change = facts.changed_at.max(facts.began_at);
        let is_old = last_change.is_some_and(|at| at.timestamp() < since.timestamp());
        is_settled && is_old && ours.state().is_none()
    }

    /// The record of a difference that no answer can mend.
    pub fn mismatch(&self, entity: EntityKey, ours: &BillingEntity) -> Option<Mismatch> {
        let our_state = ours.state();
        let (kind, theirs) = match &self.theirs {
            Theirs::Known { .. } => return None,
            Theirs::Unknown if our_state.is_none() || may_be_deleted(ours) => return None,
            Theirs::Unknown => (UNKNOWN_TO_PROVIDER, Value::Null),
            Theirs::Unreadable(cause) => {
                (UNREADABLE_AT_PROVIDER, json!({ "error": storable(cause) }))
            }
        };
        let status = our_state.as_ref().map(BillingState::status);
        Some(Mismatch {
            entity,
            kind,
            ours: status.map_or(Value::Null, |status| json!({ "status": status })),
            theirs,
        })
    }
}
