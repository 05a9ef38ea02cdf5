//! Which of an order's changes the app hears of, and under which IDs. Each message carries the
//! order's whole state.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::state::{OrderPayment, OrderState, OrderStatus, sum};
use super::terms::Terms;
use crate::domain::account::{Account, Mode};
use crate::domain::announce::{Cause, Trigger};
use crate::domain::message::{Message, message_id};

pub const PAID: &str = "order.paid";
const REFUNDED: &str = "order.refunded";
const UNPAID: &str = "order.unpaid";
const UPDATED: &str = "order.updated";

pub const ORDER_TYPES: [&str; 4] = [PAID, REFUNDED, UNPAID, UPDATED];

/// An order as the app sees it. Amounts are in minor units.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OrderSummary {
    pub mode: Mode,
    pub reference: String,
    pub status: OrderStatus,
    pub currency: String,
    /// What the app expects.
    pub amount: i64,
    /// The sum over its payments in its currency, like `refunded` and `disputed`.
    pub captured: i64,
    pub refunded: i64,
    pub disputed: i64,
    /// Grows with every change.
    pub revision: i64,
}

/// One change of one order.
pub(super) struct OrderChange<'a> {
    pub terms: &'a Terms,
    /// Its own payments, as they are now.
    pub payments: &'a [&'a OrderPayment],
    /// `None` for an order that has just been registered.
    pub before: Option<OrderState>,
    pub after: OrderState,
    /// The app can see it, and has a use for it.
    pub matters: bool,
}

impl OrderChange<'_> {
    fn was_paid(&self) -> bool {
        self.before.is_some_and(|before| before.status.is_paid())
    }

    /// Whether sales that the app never heard of pay the order by themselves. Its old system has
    /// shipped such an order.
    fn is_paid_by_history(&self) -> bool {
        // While the order stays paid, a refund of its old sale does not make it a new order.
        let has_paid = |payment: &OrderPayment| {
            if self.was_paid() {
                payment.currency == self.terms.currency
            } else {
                payment.counts_for(self.terms)
            }
        };
        let old_sales = self
            .payments
            .iter()
            .filter(|payment| payment.is_history && has_paid(payment));
        sum(old_sales.map(|payment| payment.amounts.captured)) >= self.terms.amount
    }

    fn is_news(&self, trigger: Trigger) -> bool {
        if !self.matters || !trigger.is_news {
            return false;
        }
        // The app knows what it has just registered, but not what was paid before that.
        let is_new_money = |payment: &&OrderPayment| {
            payment.currency == self.terms.currency && !payment.is_history
        };
        self.before.is_some() || self.payments.iter().any(is_new_money)
    }

    /// Whether the order was paid and refunded within this one change, as when both are in a batch.
    ///
    /// Suppose that an order of 1000 holds 400. If one change captures 600 more and refunds all
    /// 1000, the order goes from underpaid to refunded, though it was paid in between.
    fn skips_being_paid(&self) -> bool {
        if self.was_paid() || self.after.status != OrderStatus::Refunded {
            return false;
        }
        let before = self.before.unwrap_or_default().amounts;
        let newly_captured = self.after.amounts.captured - before.captured;
        before.held().saturating_add(newly_captured) >= self.terms.amount
    }

    /// The type of its message, if that is not `order.paid`.
    fn message_type(&self) -> &'static str {
        let has_been_paid = self.was_paid() || self.skips_being_paid();
        match self.after.status {
            OrderStatus::Refunded if has_been_paid => REFUNDED,
            OrderStatus::Open | OrderStatus::Underpaid if has_been_paid => UNPAID,
            _ => UPDATED,
        }
    }
}

/// What the app has heard of an order. It is stored with the order, so its keys are part of the
/// storage format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Announcements {
    /// An `order.paid` was written, and the order has been paid ever since.
    #[serde(rename = "paid", skip_serializing_if = "std::ops::Not::not")]
    stands_as_paid: bool,
    /// How many messages of each type were written or skipped.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    counts: BTreeMap<String, u32>,
}

/// A step in an order's life that the app is to hear of.
pub(super) struct Milestone {
    message_type: &'static str,
    /// Counts the order's messages of this type, from 1.
    number: u32,
}

impl Announcements {
    pub fn stands_as_paid(&self) -> bool {
        self.stands_as_paid
    }

    /// Notes the change, and returns what the app hears of it.
    pub fn pass(&mut self, change: &OrderChange, trigger: Trigger) -> Option<Milestone> {
        if !change.after.status.is_paid() {
            self.stands_as_paid = false;
        } else if !self.stands_as_paid {
            // Whoever asks about a payment of an unpaid order is waiting for that order.
            let is_awaited = trigger.is_requested && !change.was_paid();
            if is_awaited || !change.is_paid_by_history() {
                self.stands_as_paid = true;
                return Some(self.count(PAID));
            }
        }

        // After a restore, the app may have had the `order.paid` that this change skips. The next
        // one must not pass for a repeat of that.
        if change.skips_being_paid() {
            self.count(PAID);
        }

        change
            .is_news(trigger)
            .then(|| self.count(change.message_type()))
    }

    fn count(&mut self, message_type: &'static str) -> Milestone {
        let count = self.counts.entry(message_type.to_owned()).or_default();
        *count += 1;
        Milestone {
            message_type,
            number: *count,
        }
    }
}

#[derive(Serialize)]
struct MessageData {
    #[serde(flatten)]
    order: OrderSummary,
    cause: Cause,
}

impl Milestone {
    pub fn into_message(self, order: OrderSummary, trigger: Trigger) -> Message {
        let id = message_id(&self.identity(&order));
        let account = Account::of_orders(order.mode);
        let entity_id = Some(order.reference.clone());
        let data = MessageData {
            order,
            cause: trigger.cause,
        };

        Message {
            id,
            kind: self.message_type.to_owned(),
            account,
            entity_id,
            inbox_id: trigger.inbox_id,
            timestamp: trigger.at,
            data: Some(serde_json::to_string(&data).expect("plain fields serialise")),
        }
    }

    /// After a restore, an order is paid again under the same ID, however its payments are batched.
    /// The other messages may be counted differently by then, so their figures keep a new one from
    /// passing for a repeat.
    fn identity(&self, order: &OrderSummary) -> String {
        let Self {
            message_type,
            number,
        } = self;
        let name = format!(
            "order\0{}\0{}\0{message_type} #{number}",
            order.mode, order.reference
        );
        if *message_type == PAID {
            return name;
        }
        format!(
            "{name} {} {} {} {} {}",
            order.currency, order.amount, order.captured, order.refunded, order.disputed
        )
    }
}
