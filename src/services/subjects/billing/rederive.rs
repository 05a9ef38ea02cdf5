//! Replaces subscriptions and invoices by what their events give now.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use strum::VariantArray;

use super::history::{derive, filings_of, further_events};
use super::locking::LockedBilling;
use crate::config::Config;
use crate::db::outbox::MessageHeader;
use crate::db::{self, Tx};
use crate::domain::account::EntityKey;
use crate::domain::announce::Trigger;
use crate::domain::billing::entity::BillingKey;
use crate::domain::billing::merged_facts::MergedBilling;
use crate::domain::billing::state::{BillingKind, BillingState};
use crate::domain::entries::NewEntries;
use crate::domain::{InboxId, Timestamp};
use crate::services::correction::Correction;
use crate::services::outbox::withdraw_messages;
use crate::services::subjects::Rederivation;
use crate::services::subjects::corrections::CorrectionRules;
use crate::services::translation::RereadEvent;

/// What the events give to each entity that is stored, or that they are about.
pub type DerivedBilling = BTreeMap<BillingKey, MergedBilling>;

/// An entity that has been derived again.
pub struct CorrectedEntity {
    key: BillingKey,
    state: Option<BillingState>,
    has_changed: bool,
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

/// Counts the corrections, and keeps what `discredited` events have made up from an app that has
/// not had it yet.
pub async fn finish(
    tx: &mut Tx,
    corrected: &[CorrectedEntity],
    discredited: &HashSet<InboxId>,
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
    if !vanished.is_empty() {
        db::mismatches::close_all(tx, &vanished).await?;
    }
    if corrected.is_empty() || discredited.is_empty() {
        return Ok(());
    }

    let names: Vec<&EntityKey> = corrected.iter().map(|entity| &entity.key.name).collect();
    let stored = db::outbox::headers(tx, &names).await?;
    let mut verdicts = Verdicts::default();
    for entity in corrected {
        let prefix = format!("{}.", entity.key.kind);
        let messages = stored.get(&entity.key.name).into_iter().flatten();
        let own: Vec<_> = messages.filter(|of| of.kind.starts_with(&prefix)).collect();
        verdicts.judge(entity, &own, discredited);
    }

    db::outbox::correct(tx, &verdicts.corrected).await?;
    correction.deliveries_canceled +=
        withdraw_messages(tx, &verdicts.withdrawn, "its event was discarded").await?;
    Ok(())
}

#[derive(Default)]
struct Verdicts {
    withdrawn: Vec<i64>,
    /// Each message's new state.
    corrected: BTreeMap<i64, serde_json::Value>,
}

impl Verdicts {
    /// `messages` are the entity's, oldest first. Those before the first discredited event were true.
    fn judge(
        &mut self,
        entity: &CorrectedEntity,
        messages: &[&MessageHeader],
        discredited: &HashSet<InboxId>,
    ) {
        let Some(true_state) = &entity.state else {
            self.withdrawn
                .extend(messages.iter().map(|message| message.id));
            return;
        };
        let is_false = |message: &MessageHeader| discredited.contains(&message.inbox_id);

        // Without a correction, the last message is all that tells the app of the true state. A true
        // event that came after a false one may have had nothing to add.
        let last_id = messages.last().map(|message| message.id);
        let needed_id = last_id.filter(|_| !entity.has_changed);

        // A false link can stand in later messages without having had one of its own.
        let first_discredited = discredited.iter().min().copied();
        let was_true = |message: &&&MessageHeader| Some(message.inbox_id) < first_discredited;

        for message in messages.iter().skip_while(was_true) {
            if Some(message.id) == needed_id {
                continue;
            }
            if is_false(message) {
                self.withdrawn.push(message.id);
            } else if entity.has_changed {
                self.corrected.insert(message.id, true_state.fields());
            }
        }
    }
}
