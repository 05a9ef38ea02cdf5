//! Changes of a payment that concern only its links.

use super::PaymentBatch;
use crate::domain::account::PaymentKey;
use crate::domain::announce::{AnnouncePolicy, Trigger};
use crate::domain::billing::batch::BillingBatch;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::{EventFacts, SourcedFacts};

/// What a payment's links follow from, and whether the app hears of new ones.
#[derive(Clone, Copy)]
pub struct Linking<'a> {
    pub billing: &'a BillingBatch,
    pub policy: AnnouncePolicy,
}

impl Linking<'_> {
    /// A link that is only found is history if its sale is.
    pub(super) fn trigger(self, event: &SourcedFacts) -> Trigger {
        let facts = &event.event_facts;
        let sold_at = facts.moved_at(Movement::Capture).unwrap_or(facts.at);
        Trigger {
            at: facts.at,
            ..Trigger::of_event(event.inbox_id, sold_at, self.policy)
        }
    }
}

impl PaymentBatch {
    /// Merges only the links of an event whose other facts the payment has, and tells nobody.
    pub fn add_links(&mut self, key: &PaymentKey, facts: &EventFacts, billing: &BillingBatch) {
        let Some(payment) = self.payments.get_mut(key) else {
            return;
        };
        for link in facts.links() {
            payment.record.facts.links.merge(link, facts.at);
        }
        let links = payment.links_in(key, billing);
        if links != payment.links {
            payment.links = links;
            payment.advance_revision(self.now);
        }
        self.changed.insert(key.clone());
    }

    /// Gives a payment the links that it has now that invoices or subscriptions have changed.
    pub fn follow_billing(&mut self, key: &PaymentKey, billing: &BillingBatch) {
        let Some(payment) = self.payments.get_mut(key) else {
            return;
        };
        let links = payment.links_in(key, billing);
        if links == payment.links {
            return;
        }

        let trigger = billing.cause_of_relinking(&key.account, [&payment.links, &links]);
        payment.links = links;
        payment.advance_revision(self.now);
        self.changed.insert(key.clone());
        if let Some(trigger) = trigger {
            self.announce_links(key, trigger);
        }
    }

    pub(super) fn announce_links(&mut self, key: &PaymentKey, trigger: Trigger) {
        let payment = self.payments.get_mut(key).expect("it has just changed");
        let milestones = &mut payment.record.milestones;
        if let Some(milestone) = milestones.pass_links(&payment.state, &payment.links, trigger) {
            let message =
                payment.announce(milestone, key, trigger.inbox_id, trigger.cause, self.now);
            self.entries.messages.push(message);
        }
    }
}
