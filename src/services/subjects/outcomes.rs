//! Brings the markers of events up to date once their entities are derived again, whatever their
//! subject.

use std::collections::HashMap;

use crate::domain::effect::Effect;
use crate::domain::facts::Facts;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::outcome::{EventStatus, Outcome};
use crate::domain::{InboxId, Timestamp};
use crate::services::translation::RereadEvent;

/// What has become of an event's facts among the derived entities.
pub enum Placement {
    Merged {
        entity_id: String,
        /// The movement that has to wait for a capture, if there is one.
        early: Option<Movement>,
    },
    Refused(Failure),
}

/// The events' new outcomes, where those differ from the stored ones. `placements` has each event
/// that gives facts to a payment or an order now. One that has to wait again does so until
/// `wait_until`.
pub fn changed_outcomes(
    events: &[RereadEvent],
    placements: &HashMap<InboxId, Placement>,
    wait_until: Timestamp,
) -> Vec<Outcome> {
    let mut changed = Vec::new();
    for event in events {
        let old = &event.stored.outcome;
        let mut new = old.clone();
        if event.changes_account() {
            new.booked_in = Some(event.account.name.clone());
        }
        if old.event_facts.is_some() {
            let without_payment = event.facts.as_ref().and_then(placement_without_payment);
            let placement = placements.get(&event.id()).or(without_payment.as_ref());
            replace_facts(&mut new, event, placement, wait_until);
        }

        let is_unchanged = new.status == old.status
            && new.early == old.early
            && new.entity_id == old.entity_id
            && new.event_facts == old.event_facts;
        if event.changes_account() || !is_unchanged {
            changed.push(new);
        }
    }
    changed
}

/// The facts of billing and of settlement are never refused, and wait for nothing.
fn placement_without_payment(facts: &Facts) -> Option<Placement> {
    let (Facts::Billing { .. } | Facts::Settlement { .. }) = facts else {
        return None;
    };
    Some(Placement::Merged {
        entity_id: facts.entity_id().to_owned(),
        early: None,
    })
}

/// Gives the outcome of an event that had facts the ones that it gives now.
fn replace_facts(
    outcome: &mut Outcome,
    event: &RereadEvent,
    placement: Option<&Placement>,
    wait_until: Timestamp,
) {
    let was_early = outcome.early.is_some();
    outcome.early = None;
    outcome.event_facts = None;

    match placement {
        None => {
            outcome.entity_id = None;
            outcome.succeed(Effect::NoPayment);
        }
        Some(Placement::Refused(failure)) => outcome.give_up(failure),
        Some(Placement::Merged { entity_id, early }) => {
            outcome.entity_id = Some(entity_id.clone());
            outcome.event_facts.clone_from(&event.facts);
            outcome.early = *early;

            let is_early = early.is_some();
            if was_early && !is_early {
                outcome.succeed(Effect::AppliedLate);
            } else if is_early && !was_early && outcome.status == EventStatus::Succeeded {
                // Its capture has been discarded.
                outcome.wait(Effect::AwaitsCapture, Some(wait_until));
            }
        }
    }
}
