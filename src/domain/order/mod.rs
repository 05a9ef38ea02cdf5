//! The order subject: was it what we asked for.
//!
//! The app's [`registration`]s give an order its [`terms`], and the newest stands. Its [`state`]
//! follows from those and from the payments that carry its reference, and from nothing else. So it
//! does not matter what came first.

pub mod discrepancy;
pub mod message;
#[cfg(test)]
mod properties;
pub mod registration;
pub mod state;
pub mod terms;

use serde::{Deserialize, Serialize};

use crate::domain::account::{Account, EntityKey, Mode};
use crate::domain::announce::Trigger;
use crate::domain::message::Message;
use crate::domain::revision::next_revision;
use crate::domain::{InboxId, Timestamp};
use discrepancy::Discrepancy;
use message::{Announcements, OrderChange, OrderSummary};
use state::{OrderPayment, OrderState};
use terms::Terms;

/// The key of an entity that is known to be an order. Its ID is the order's reference.
pub type OrderKey = EntityKey;

pub fn key(mode: Mode, reference: &str) -> OrderKey {
    Account::of_orders(mode).entity(reference)
}

#[derive(Clone, Debug)]
pub struct Order {
    pub terms: Terms,
    /// The event that gave the terms. `None` once all its registrations are discarded.
    pub registered_by: Option<InboxId>,
    pub state: OrderState,
    /// It is 0 until the order is first settled.
    pub revision: i64,
    pub record: OrderRecord,
}

/// What an order keeps besides its terms and its state. It is stored as JSON, in the column
/// `memory`, so its keys are part of the storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OrderRecord {
    /// Each of these stands as a mismatch.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub discrepancies: Vec<Discrepancy>,
    /// Unlike the rest, these cannot be derived again, so they outlive every correction.
    announcements: Announcements,
}

/// What follows from bringing an order up to date.
pub struct Settlement {
    pub message: Option<Message>,
    /// The order is no longer paid, so an app that has yet to get its `order.paid` must not.
    pub withdraws_paid: bool,
    /// Whether its readers see a change.
    pub is_visible: bool,
}

impl Order {
    /// An order that has yet to be settled.
    pub fn new(terms: Terms, registered_by: InboxId) -> Self {
        Self {
            terms,
            registered_by: Some(registered_by),
            state: OrderState::default(),
            revision: 0,
            record: OrderRecord::default(),
        }
    }

    /// A new order that no payment has touched. That needs no settling, since it sends nothing.
    pub fn unpaid(terms: Terms, now: Timestamp) -> Self {
        let mut order = Self::new(terms, InboxId::default());
        order.advance_revision(now);
        order
    }

    fn advance_revision(&mut self, now: Timestamp) {
        self.revision = next_revision(self.revision, now);
    }

    pub fn is_registered(&self) -> bool {
        self.registered_by.is_some()
    }

    /// The merge: of two registrations, the one that was stored later stands.
    pub fn register(&mut self, terms: &Terms, inbox_id: InboxId) {
        if Some(inbox_id) > self.registered_by {
            self.terms = terms.clone();
            self.registered_by = Some(inbox_id);
        }
    }

    /// Once money has come for an order, other terms would change what that money has bought.
    pub fn takes_other_terms(&self) -> bool {
        self.state.amounts.captured == 0
    }

    /// Derives the order's state and its discrepancies from `payments`, which are all that carry
    /// its reference. Returns its own among them.
    pub fn follow<'a>(&mut self, payments: &'a [OrderPayment]) -> Vec<&'a OrderPayment> {
        // An order that is discarded expects nothing, so nothing about it can be wrong.
        let payments = if self.is_registered() { payments } else { &[] };
        let is_own = |payment: &&OrderPayment| payment.is_at_account_of(&self.terms);
        let (own_payments, other_payments): (Vec<_>, Vec<_>) = payments.iter().partition(is_own);

        self.state = state::of(&self.terms, &own_payments);
        self.record.discrepancies = discrepancy::among(
            &self.terms,
            self.state.status,
            &own_payments,
            &other_payments,
        );
        own_payments
    }

    /// Has the order [follow](Self::follow) its payments, and works out what the app hears of that.
    /// `before` is the order as it is stored, if it is.
    pub fn settle(
        &mut self,
        key: &OrderKey,
        before: Option<&Self>,
        payments: &[OrderPayment],
        trigger: Trigger,
        now: Timestamp,
    ) -> Settlement {
        let own_payments = self.follow(payments);

        let before = before.filter(|before| before.is_registered());
        let is_visible = match before {
            Some(before) => !self.looks_like(before),
            None => self.is_registered(),
        };
        // An order that is discarded matters to the app only if the app may be shipping it.
        let was_paid = before.is_some_and(|before| before.state.status.is_paid());
        let change = OrderChange {
            terms: &self.terms,
            payments: &own_payments,
            before: before.map(|before| before.state),
            after: self.state,
            matters: is_visible && (self.is_registered() || was_paid),
        };

        let was_told_paid = self.record.announcements.stands_as_paid();
        let milestone = self.record.announcements.pass(&change, trigger);
        if is_visible || milestone.is_some() {
            self.advance_revision(now);
        }

        Settlement {
            message: milestone.map(|milestone| milestone.into_message(self.summary(key), trigger)),
            withdraws_paid: was_told_paid && !self.state.status.is_paid(),
            is_visible,
        }
    }

    /// Whether it is paid, and the app was not told, since old sales pay it.
    pub fn is_paid_in_silence(&self) -> bool {
        self.state.status.is_paid() && !self.record.announcements.stands_as_paid()
    }

    fn looks_like(&self, other: &Self) -> bool {
        self.is_registered() == other.is_registered()
            && self.state == other.state
            && self.terms.asks_the_same_as(&other.terms)
    }

    pub fn summary(&self, key: &OrderKey) -> OrderSummary {
        OrderSummary {
            mode: key.account.mode,
            reference: key.id.clone(),
            status: self.state.status,
            currency: self.terms.currency.code().to_owned(),
            amount: self.terms.amount,
            captured: self.state.amounts.captured,
            refunded: self.state.amounts.refunded,
            disputed: self.state.amounts.disputed,
            revision: self.revision,
        }
    }
}
