//! An event of the first release has no `reference_from` of its own. It keeps the references that
//! it gave when it was booked, whatever that setting is today.

use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::state::BillingState;
use crate::domain::facts::Facts;
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::domain::payment::reference::Reference;
use crate::providers::Meaning;

/// Replaces the references in `fresh` by those in `stored`.
pub fn keep(fresh: &mut Meaning, stored: &Facts) {
    let billing = match fresh {
        Meaning::Facts(facts) => {
            if let Some(stored) = stored.of_payment() {
                keep_for_payment(facts, stored);
            }
            &mut facts.billing
        }
        Meaning::Billing(billing) => billing,
        _ => return,
    };

    for facts in billing {
        let is_same_entity = |old: &&BillingFacts| old.kind == facts.kind && old.id == facts.id;
        if let Some(stored) = stored.of_billing().iter().find(is_same_entity) {
            keep_for_billing(facts, stored);
        }
    }
}

fn keep_for_payment(fresh: &mut EventFacts, stored: &EventFacts) {
    let fresh_references: Vec<Reference> = fresh.references().cloned().collect();
    fresh
        .facts
        .retain(|fact| !matches!(fact, Fact::Reference(_)));

    for kept in stored.references() {
        // Today's translation of the same reference also knows when it was seen.
        let same = fresh_references
            .iter()
            .find(|new| new.rank == kept.rank && new.text == kept.text);
        let reference = same.unwrap_or(kept).clone();
        fresh.facts.push(Fact::Reference(reference));
    }
}

fn keep_for_billing(fresh: &mut BillingFacts, stored: &BillingFacts) {
    fresh.reference.clone_from(&stored.reference);
    let (Some(fresh), Some(stored)) = (&mut fresh.snapshot, &stored.snapshot) else {
        return;
    };

    if let BillingState::Subscription(subscription) = &mut fresh.state {
        subscription.reference = stored.state.reference().cloned();
    }
    // Whether there is a previous state at all can depend on the reference.
    if fresh.state == stored.state {
        fresh.previous.clone_from(&stored.previous);
    }
}
