//! Gives orders the terms that their registrations give now.

use std::collections::{BTreeSet, HashMap};

use super::booking::LockedOrders;
use crate::config::Config;
use crate::db::locks::IfBusy;
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::announce::Trigger;
use crate::domain::facts::Facts;
use crate::domain::order::OrderKey;
use crate::services::subjects::Rederivation;
use crate::services::subjects::corrections::{Citation, CorrectionRules};
use crate::services::subjects::outcomes::{Placement, changed_outcomes};
use crate::services::translation::RereadEvent;

/// `events` are all registrations of these orders, with the discarded ones. The caller settles the
/// orders that this returns.
pub async fn rederive(
    tx: &mut Tx,
    config: &Config,
    keys: BTreeSet<OrderKey>,
    mut events: Vec<RereadEvent>,
    request: &Rederivation<'_>,
    now: Timestamp,
) -> db::Result<LockedOrders> {
    let mut orders = LockedOrders::default();
    if keys.is_empty() {
        return Ok(orders);
    }
    orders.lock(tx, keys.clone(), IfBusy::Wait).await?;

    let rules = CorrectionRules::new(config, &events, request, now);
    let trigger_of = |key: &OrderKey, citation: Citation| {
        Trigger::of_event(citation.inbox_id, now, rules.policy(key, citation))
    };

    for key in &keys {
        let citation = rules.citation(key).unwrap_or_default();
        orders.forget_registrations(key, trigger_of(key, citation));
    }

    events.retain(|event| !request.discarded.contains(&event.id()));
    let mut placements = HashMap::new();
    for event in &events {
        let Some(Facts::Order(registration)) = &event.facts else {
            continue;
        };
        let key = event.account.entity(&registration.reference);
        let citation = rules.citation(&key).unwrap_or_default();
        let trigger = trigger_of(&key, citation);
        orders.register(&key, &registration.terms, event.id(), trigger);

        let placement = Placement::Merged {
            entity_id: key.id,
            early: None,
        };
        placements.insert(event.id(), placement);
    }

    let outcomes = changed_outcomes(&events, &placements, now);
    db::outcomes::mark(tx, &outcomes, &[]).await?;
    Ok(orders)
}
