//! Gives orders the terms that their registrations give now.

use std::collections::{BTreeSet, HashMap};

use super::booking::LockedOrders;
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::announce::Trigger;
use crate::domain::facts::Facts;
use crate::domain::order::OrderKey;
use crate::services::subjects::Rederivation;
use crate::services::subjects::corrections::CorrectionRules;
use crate::services::subjects::outcomes::{Placement, changed_outcomes};
use crate::services::translation::RereadEvent;

impl LockedOrders {
    /// `events` are all registrations of these orders, with the discarded ones.
    pub(in crate::services::subjects) async fn register_anew(
        &mut self,
        tx: &mut Tx,
        keys: &BTreeSet<OrderKey>,
        mut events: Vec<RereadEvent>,
        request: &Rederivation<'_>,
        rules: &CorrectionRules,
        now: Timestamp,
    ) -> db::Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let trigger_of = |key: &OrderKey| {
            let citation = rules.citation(key).unwrap_or_default();
            Trigger::of_event(citation.inbox_id, now, rules.policy(key, citation))
        };
        for key in keys {
            self.forget_registrations(key, trigger_of(key));
        }

        events.retain(|event| !request.discarded.contains(&event.id()));
        let mut placements = HashMap::new();
        for event in &events {
            let Some(Facts::Order(registration)) = &event.facts else {
                continue;
            };
            let key = event.account.entity(&registration.reference);
            self.register(&key, &registration.terms, event.id(), trigger_of(&key));

            let placement = Placement::Merged {
                entity_id: key.id,
                early: None,
            };
            placements.insert(event.id(), placement);
        }

        let outcomes = changed_outcomes(&events, &placements, now);
        db::outcomes::mark(tx, &outcomes, &[]).await
    }
}
