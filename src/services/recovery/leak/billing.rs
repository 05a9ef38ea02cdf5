//! Looks up the subscriptions and invoices that a leaked key has touched.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};

use crate::db::events::Event;
use crate::domain::Timestamp;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::facts::Facts;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{Answers, LookupTarget};
use crate::services::lookups::billing::facts_about;
use crate::services::provider_api::ApiClient;
use crate::services::translation;

const LOOKUPS_AT_ONCE: usize = 4;

/// The subscriptions and invoices that the provider knows.
pub type FoundBilling = BTreeMap<LookupTarget, FoundEntity>;

pub struct FoundEntity {
    pub answers: Answers,
    /// What the answers say.
    facts: BillingFacts,
}

fn facts_of(event: &Event) -> impl Iterator<Item = &BillingFacts> {
    let facts = event.outcome.event_facts.iter();
    facts.flat_map(|facts| facts.to_merge_into_billing())
}

pub fn is_only_about_billing(event: &Event) -> bool {
    matches!(event.outcome.event_facts, Some(Facts::Billing { .. }))
}

fn target_of(facts: &BillingFacts) -> LookupTarget {
    LookupTarget::of_billing(facts.kind, &facts.id)
}

/// The subscriptions and invoices to which these events gave facts.
pub fn targets_of<'e>(events: impl Iterator<Item = &'e Event>) -> BTreeSet<LookupTarget> {
    events.flat_map(facts_of).map(target_of).collect()
}

pub async fn look_up_all(
    client: &ApiClient<'_>,
    targets: BTreeSet<LookupTarget>,
    asked_at: Timestamp,
) -> Result<FoundBilling, Failure> {
    let lookups: Vec<_> = targets
        .iter()
        .map(|target| look_up(client, target, asked_at))
        .collect();
    let results: Vec<Option<FoundEntity>> = stream::iter(lookups)
        .buffered(LOOKUPS_AT_ONCE)
        .try_collect()
        .await?;

    let with_targets = targets.into_iter().zip(results);
    Ok(with_targets
        .filter_map(|(target, found)| Some((target, found?)))
        .collect())
}

/// `None` if the provider has no such thing.
pub async fn look_up(
    client: &ApiClient<'_>,
    target: &LookupTarget,
    asked_at: Timestamp,
) -> Result<Option<FoundEntity>, Failure> {
    let answers = match client.look_up(target).await {
        Ok(answers) => answers,
        // A forged ID need not even be well formed.
        Err(Failure::Permanent(Reason::NotFound | Reason::Format | Reason::Rejected, _)) => {
            return Ok(None);
        }
        Err(failure) => return Err(failure),
    };

    let meaning = translation::of_answers(client.endpoint, &client.account, &answers, asked_at);
    if let Err(untranslatable) = meaning {
        return Err(untranslatable.failure);
    }
    let facts = facts_about(target, &meaning).cloned();
    Ok(facts.map(|facts| FoundEntity { answers, facts }))
}

/// Whether the event gives an entity that the provider knows something which its answer lacks, such
/// as the reference of a Checkout Session. Only the provider's list of events can confirm that.
pub fn tells_more_than_lookup(event: &Event, found: &FoundBilling) -> bool {
    facts_of(event).any(|told| {
        let Some(entity) = found.get(&target_of(told)) else {
            return false;
        };
        let answered = &entity.facts;
        let in_snapshot = answered
            .snapshot
            .as_ref()
            .and_then(|of| of.state.reference());
        let has_reference = in_snapshot.is_some() || answered.reference.is_some();
        let is_answered = |payer: &String| answered.paid_through.contains(payer);

        (told.reference.is_some() && !has_reference) || !told.paid_through.iter().all(is_answered)
    })
}
