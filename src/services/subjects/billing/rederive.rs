//! Replaces subscriptions and invoices by what their events give now.

use std::collections::{BTreeMap, BTreeSet};

use strum::VariantArray;

use super::history::{derive, filings_of, further_events};
use super::locking::LockedBilling;
use crate::config::Config;
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::account::EntityKey;
use crate::domain::announce::Trigger;
use crate::domain::billing::entity::BillingKey;
use crate::domain::billing::merged_facts::MergedBilling;
use crate::domain::billing::state::{BillingKind, BillingState};
use crate::domain::entries::NewEntries;
use crate::services::correction::Correction;
use crate::services::subjects::Rederivation;
use crate::services::subjects::corrections::CorrectionRules;
use crate::services::translation::RereadEvent;

/// What the events give to each entity that is stored, or that they are about.
pub type DerivedBilling = BTreeMap<BillingKey, MergedBilling>;

/// An entity that has been derived again.
pub struct CorrectedEntity {
    pub(super) key: BillingKey,
    pub(super) state: Option<BillingState>,
    pub(super) has_changed: bool,
}

impl LockedBilling {
    /// Locks and derives the entities with these names. `events` are all that are filed under them,
    /// with the discarded ones.
    pub async fn derive(
        &mut self,
        tx: &mut Tx,
        config: &Config,
        names: &BTreeSet<EntityKey>,
        events: &[RereadEvent],
        request: &Rederivation<'_>,
    ) -> db::Result<DerivedBilling> {
        self.lock_names(tx, names.clone()).await?;

        // The entities under which these are filed stay as they are.
        let ids: Vec<String> = names.iter().map(|name| name.id.clone()).collect();
        let further = further_events(tx, config, &ids, events).await?;
        let remaining: Vec<&RereadEvent> = events
            .iter()
            .chain(&further)
            .filter(|event| !request.discarded.contains(&event.id()))
            .collect();
        for event in &remaining {
            let filings = event.facts.iter().flat_map(|of| filings_of(event.id(), of));
            self.filings.extend(filings);
        }

        let mut derived = derive(remaining);
        derived.retain(|key, _| names.contains(&key.name));
        for name in names {
            for &kind in BillingKind::VARIANTS {
                let key = BillingKey::new(&name.account, kind, &name.id);
                if self.batch.get(&key).is_some() {
                    derived.entry(key).or_default();
                }
            }
        }

        let mut subscriptions = BTreeSet::new();
        for (key, facts) in &derived {
            let ids = facts.possible_subscriptions();
            subscriptions.extend(ids.map(|id| key.name.account.entity(id)));
        }
        self.lock_names(tx, subscriptions).await?;
        Ok(derived)
    }

    /// Puts the derived facts in the place of the stored ones.
    pub fn correct(
        &mut self,
        derived: DerivedBilling,
        rules: &CorrectionRules,
        now: Timestamp,
        entries: &mut NewEntries,
    ) -> Vec<CorrectedEntity> {
        let mut corrected = Vec::new();
        for (key, facts) in derived {
            let citation = rules.citation(&key.name).unwrap_or_default();
            let policy = rules.policy(&key.name, citation);
            let trigger = Trigger::of_event(citation.inbox_id, now, policy);

            let shown = self.shown.remove(&key);
            let state = facts.state();
            let has_changed = state != shown;
            self.batch
                .correct(&key, shown, facts, trigger, now, entries);
            corrected.push(CorrectedEntity {
                key,
                state,
                has_changed,
            });
        }
        corrected
    }
}

/// Counts the entities that have changed, and closes the mismatches of those that are gone.
pub async fn settle(
    tx: &mut Tx,
    corrected: &[CorrectedEntity],
    correction: &mut Correction,
) -> db::Result<()> {
    let mut vanished = Vec::new();
    for entity in corrected.iter().filter(|entity| entity.has_changed) {
        match entity.key.kind {
            BillingKind::Subscription => correction.subscriptions += 1,
            BillingKind::Invoice => correction.invoices += 1,
        }
        if entity.state.is_none() {
            vanished.push(entity.key.name.clone());
        }
    }
    if vanished.is_empty() {
        return Ok(());
    }
    db::mismatches::close_all(tx, &vanished).await
}
