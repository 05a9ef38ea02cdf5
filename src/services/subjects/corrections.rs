//! Which event a correction cites, and whether the app hears of it. Every subject uses these rules
//! when it derives its entities again.

use std::collections::{BTreeSet, HashMap};

use super::{Announcing, Rederivation};
use crate::config::Config;
use crate::domain::account::{Account, EntityKey};
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::{InboxId, Timestamp};
use crate::services::translation::{RereadEvent, announcement};

/// The event that an entity's corrections cite.
#[derive(Clone, Copy, Default)]
pub struct Citation {
    pub inbox_id: InboxId,
    /// The app may hear of the corrections, unless all of the entity was booked in silence.
    pub is_announced: bool,
}

pub struct CorrectionRules {
    announcing: Announcing,
    history_ends: Timestamp,
    citations: HashMap<EntityKey, Citation>,
    /// The entities that change their account, under their old keys and their new ones.
    changing_account: BTreeSet<EntityKey>,
    /// The entities with an event that gives other facts than it did.
    with_other_facts: BTreeSet<EntityKey>,
}

impl CorrectionRules {
    /// `events` are all of the entities' events, with the discarded ones.
    pub fn new(
        config: &Config,
        events: &[RereadEvent],
        request: &Rederivation,
        now: Timestamp,
    ) -> Self {
        // Corrections are dated now, so only what a new answer has found can be history.
        let answers_history_ends = events
            .iter()
            .filter(|event| request.new_answers.contains(&event.id()))
            .map(|answer| announcement::history_ends(config, &answer.stored))
            .min();

        Self {
            announcing: request.announcing,
            history_ends: answers_history_ends.unwrap_or(Timestamp::MIN_UTC).min(now),
            citations: citations(config, events, request.discarded),
            changing_account: entities_of(events, RereadEvent::changes_account),
            with_other_facts: entities_of(events, RereadEvent::has_other_facts),
        }
    }

    /// `None` if no event with facts names the entity.
    pub fn citation(&self, key: &EntityKey) -> Option<Citation> {
        self.citations.get(key).copied()
    }

    pub fn policy(&self, key: &EntityKey, citation: Citation) -> AnnouncePolicy {
        // A sale that only changes its account is no news, and would be shipped again.
        let changes_account = self.changing_account.contains(key);
        if self.announcing == Announcing::Nothing || !citation.is_announced || changes_account {
            return AnnouncePolicy::nothing(Cause::Rebuild);
        }

        let spares_old_sales = self.announcing == Announcing::AllButOldSales;
        AnnouncePolicy {
            history_ends: self.history_ends,
            keeps_sales_back: spares_old_sales && self.has_new_meaning(key),
            ..AnnouncePolicy::everything(Cause::Rebuild)
        }
    }

    /// Whether today's translation reads one of the entity's events differently.
    pub fn has_new_meaning(&self, key: &EntityKey) -> bool {
        self.with_other_facts.contains(key) && !self.changing_account.contains(key)
    }

    /// The sub-accounts whose entities move to the parent account.
    pub fn sub_accounts_left(&self) -> BTreeSet<&Account> {
        self.changing_account
            .iter()
            .map(|key| &key.account)
            .filter(|account| account.sub_account().is_some())
            .collect()
    }
}

fn entities_of(events: &[RereadEvent], is_wanted: fn(&RereadEvent) -> bool) -> BTreeSet<EntityKey> {
    events
        .iter()
        .filter(|event| is_wanted(event))
        .flat_map(RereadEvent::names)
        .collect()
}

/// An entity's corrections cite its newest discarded event, or else its newest event.
fn citations(
    config: &Config,
    events: &[RereadEvent],
    discarded: &[InboxId],
) -> HashMap<EntityKey, Citation> {
    let mut oldest_first = Vec::from_iter(events);
    oldest_first.sort_by_key(|event| event.id());
    let (discarded, remaining): (Vec<&RereadEvent>, Vec<&RereadEvent>) = oldest_first
        .into_iter()
        .partition(|event| discarded.contains(&event.id()));

    // Each event overwrites the citation of the ones before it.
    let mut citations: HashMap<EntityKey, Citation> = HashMap::new();
    for event in remaining.into_iter().chain(discarded) {
        let fresh_and_stored = event.facts.iter().chain(&event.stored.outcome.event_facts);
        for facts in fresh_and_stored {
            let policy = announcement::policy(config, &event.stored, None);
            let billing_ids = facts.to_merge_into_billing().map(|of| of.id.as_str());
            let named = billing_ids.chain([facts.entity_id()]);
            let named = named.map(|id| event.account.entity(id));
            let happened_at = facts.at().unwrap_or(event.stored.received_at);

            for key in event.filed_under().into_iter().chain(named) {
                let citation = citations.entry(key).or_default();
                citation.inbox_id = event.id();
                citation.is_announced |= policy.covers_event(happened_at);
            }
        }
    }
    citations
}
