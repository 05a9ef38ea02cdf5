//! Applies events to the subscriptions and invoices that a transaction holds, and saves those.

use super::history::{filings_of, mentions_by_invoice};
use super::locking::LockedBilling;
use super::mismatches;
use crate::db::billing::{EntityToSave, also_filed, mentions};
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::billing::batch::TouchedEntity;
use crate::domain::billing::entity::{BillingKey, Occasion};
use crate::domain::effect::Effect;
use crate::domain::entries::NewEntries;
use crate::domain::facts::Facts;
use crate::domain::outcome::{Outcome, Source};
use crate::providers::api::LookupTarget;
use crate::services::lookup_requests::LookupRequests;
use crate::services::mismatches::MismatchChanges;
use crate::services::translation::TranslatedEvent;

impl LockedBilling {
    /// Merges the billing facts among `facts`. Returns what that has done to its entities.
    pub fn apply(
        &mut self,
        event: &TranslatedEvent,
        facts: &Facts,
        now: Timestamp,
        entries: &mut NewEntries,
    ) -> Effect {
        let stored = &event.stored;
        let occasion = Occasion {
            inbox_id: event.id(),
            event_id: &stored.event_id,
            at: stored.occurred_at.unwrap_or(stored.received_at),
            policy: event.billing_policy(),
        };

        let mut is_visible = false;
        for billing in facts.to_merge_into_billing() {
            is_visible |= self
                .batch
                .apply(&stored.account, billing, occasion, now, entries);
        }
        self.filings.extend(filings_of(event.id(), facts));
        if is_visible {
            Effect::Updated
        } else {
            Effect::NoChange
        }
    }

    /// Asks the provider about what the event has left in doubt.
    pub fn follow_up(
        &self,
        event: &TranslatedEvent,
        outcome: &Outcome,
        lookups: &mut LookupRequests,
    ) {
        // An answer that brings nothing new must not lead from one look-up to the next.
        let is_stale_answer =
            event.stored.source == Source::Lookup && outcome.effect == Some(Effect::NoChange);

        for facts in event.billing_facts() {
            let key = BillingKey::new(&event.stored.account, facts.kind, &facts.id);
            let entity = self.batch.get(&key);
            let is_in_doubt = entity.is_some_and(|entity| entity.wants_lookup(facts));

            if is_in_doubt || (facts.needs_lookup && !is_stale_answer) {
                let target = LookupTarget::of_billing(facts.kind, &facts.id);
                lookups.ask_about_billing(&event.stored, target);
            }
        }
    }

    /// Writes the entities that have changed, and their mismatches.
    pub async fn save(&self, tx: &mut Tx) -> db::Result<()> {
        let changed = self.batch.touched().filter(TouchedEntity::must_be_saved);

        let mut rows = Vec::new();
        let mut new_mentions = Vec::new();
        let mut mismatch_changes = MismatchChanges::default();
        for touched in changed {
            mismatches::compare(&mut mismatch_changes, &touched);
            new_mentions.extend(mentions_by_invoice(touched.key, touched.new_payers()));
            rows.push(EntityToSave {
                key: touched.key,
                entity: touched.after,
                is_overdue: touched.is_still_overdue(),
            });
        }

        db::billing::save(tx, &rows).await?;
        mentions::add(tx, &new_mentions).await?;
        also_filed::add(tx, &self.filings).await?;
        mismatch_changes.write(tx).await
    }
}
