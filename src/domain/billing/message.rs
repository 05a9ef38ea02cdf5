//! The messages about a subscription or invoice. Each carries its entity's whole state.

use serde::Serialize;

use super::state::{BillingState, InvoiceState, InvoiceStatus};
use super::state::{SubscriptionState, SubscriptionStatus};
use crate::domain::account::{EntityKey, Mode};
use crate::domain::announce::{Cause, Trigger};
use crate::domain::message::{Message, message_id};

const STARTED: &str = "subscription.started";
const RENEWED: &str = "subscription.renewed";
const PAST_DUE: &str = "subscription.past_due";
const PAUSED: &str = "subscription.paused";
const RESUMED: &str = "subscription.resumed";
const ENDED: &str = "subscription.ended";
const SUBSCRIPTION_UPDATED: &str = "subscription.updated";

const PAID: &str = "invoice.paid";
const PAYMENT_FAILED: &str = "invoice.payment_failed";
const VOIDED: &str = "invoice.voided";
const INVOICE_UPDATED: &str = "invoice.updated";

pub const SUBSCRIPTION_TYPES: [&str; 7] = [
    STARTED,
    RENEWED,
    PAST_DUE,
    PAUSED,
    RESUMED,
    ENDED,
    SUBSCRIPTION_UPDATED,
];
pub const INVOICE_TYPES: [&str; 4] = [PAID, PAYMENT_FAILED, VOIDED, INVOICE_UPDATED];

/// One change of one entity.
pub(super) struct Change<'a> {
    /// `None` where that is not known, or where the entity is new.
    pub before: Option<&'a BillingState>,
    pub after: &'a BillingState,
    /// The subscription has been running at some time before.
    pub had_started: bool,
    /// An attempt to pay the invoice has failed since.
    pub has_failed: bool,
}

impl<'a> Change<'a> {
    /// `occasion` is what brought it: an event, by the provider's ID, or a correction.
    pub fn announcement(&self, occasion: &'a str) -> Announcement<'a> {
        Announcement {
            message_type: self.message_type(),
            state: self.after,
            occasion,
        }
    }

    fn message_type(&self) -> &'static str {
        match self.after {
            BillingState::Subscription(after) => self.type_for_subscription(after),
            BillingState::Invoice(after) => self.type_for_invoice(after),
        }
    }

    fn type_for_subscription(&self, after: &SubscriptionState) -> &'static str {
        let before = self.before.and_then(BillingState::of_subscription);
        let was = |test: fn(SubscriptionStatus) -> bool| before.is_some_and(|old| test(old.status));
        let is_paused = |status| status == SubscriptionStatus::Paused;
        let status = after.status;

        if status.has_ended() && !was(SubscriptionStatus::has_ended) {
            return ENDED;
        }
        if status.is_in_arrears() && !was(SubscriptionStatus::is_in_arrears) {
            return PAST_DUE;
        }
        if is_paused(status) && !was(is_paused) {
            return PAUSED;
        }
        if !status.is_running() {
            return SUBSCRIPTION_UPDATED;
        }

        if !self.had_started {
            return STARTED;
        }
        if was(is_paused) || was(SubscriptionStatus::has_ended) {
            return RESUMED;
        }
        let last_period_end = before.and_then(|old| old.current_period_end);
        let has_new_period =
            last_period_end.is_some() && after.current_period_end > last_period_end;
        if status == SubscriptionStatus::Active && has_new_period {
            return RENEWED;
        }
        SUBSCRIPTION_UPDATED
    }

    fn type_for_invoice(&self, after: &InvoiceState) -> &'static str {
        let before = self.before.and_then(BillingState::of_invoice);
        let is_new_status = before.is_none_or(|old| old.status != after.status);

        match after.status {
            InvoiceStatus::Paid if is_new_status => PAID,
            InvoiceStatus::Void if is_new_status => VOIDED,
            _ if self.has_failed => PAYMENT_FAILED,
            _ => INVOICE_UPDATED,
        }
    }
}

#[derive(Serialize)]
struct MessageData<'a> {
    provider: &'a str,
    account: &'a str,
    mode: Mode,
    #[serde(flatten)]
    entity: EntityData<'a>,
    revision: i64,
    cause: Cause,
}

#[derive(Serialize)]
#[serde(untagged)]
enum EntityData<'a> {
    Subscription {
        subscription_id: &'a str,
        #[serde(flatten)]
        state: &'a SubscriptionState,
    },
    Invoice {
        invoice_id: &'a str,
        #[serde(flatten)]
        state: &'a InvoiceState,
    },
}

/// A change that the app is to hear of.
pub(super) struct Announcement<'a> {
    message_type: &'static str,
    state: &'a BillingState,
    occasion: &'a str,
}

impl Announcement<'_> {
    /// An event changes an entity once. So its message has an ID that no other has, and has it again
    /// when the event is booked anew after a restore from backup.
    pub fn into_message(self, key: &EntityKey, revision: i64, trigger: Trigger) -> Message {
        let EntityKey { id, account } = key;
        let entity = match self.state {
            BillingState::Subscription(state) => EntityData::Subscription {
                subscription_id: id,
                state,
            },
            BillingState::Invoice(state) => EntityData::Invoice {
                invoice_id: id,
                state,
            },
        };
        let state_text = serde_json::to_string(self.state).expect("plain fields serialise");
        let identity = format!("billing\0{key}\0{}\0{state_text}", self.occasion);

        let data = MessageData {
            provider: &account.provider,
            account: &account.name,
            mode: account.mode,
            entity,
            revision,
            cause: trigger.cause,
        };
        Message {
            id: message_id(&identity),
            kind: self.message_type.to_owned(),
            account: account.clone(),
            entity_id: Some(id.clone()),
            inbox_id: trigger.inbox_id,
            timestamp: trigger.at,
            data: Some(serde_json::to_string(&data).expect("plain fields serialise")),
        }
    }
}
