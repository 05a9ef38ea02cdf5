//! The messages about a payment. Each carries the payment's whole state.

use serde::Serialize;

use super::state::PaymentState;
use crate::domain::account::{Mode, PaymentKey};
use crate::domain::announce::Cause;
use crate::domain::billing::links::PaymentLinks;
use crate::domain::ledger::Movement;
use crate::domain::message::{Message, message_id};
use crate::domain::{InboxId, Timestamp};

pub const PAYMENT_TYPES: [&str; 10] = [
    "payment.authorized",
    "payment.captured",
    "payment.capture_reversed",
    "payment.refunded",
    "payment.refund_reversed",
    "payment.disputed",
    "payment.dispute_reversed",
    "payment.failed",
    "payment.canceled",
    "payment.updated",
];

/// The type of the message for a movement's amount that has risen.
pub(super) fn type_of_rise(movement: Movement) -> &'static str {
    match movement {
        Movement::Capture => "payment.captured",
        Movement::Refund => "payment.refunded",
        Movement::Dispute => "payment.disputed",
    }
}

/// The type of the message for a movement's amount that has fallen.
pub(super) fn type_of_reversal(movement: Movement) -> &'static str {
    match movement {
        Movement::Capture => "payment.capture_reversed",
        Movement::Refund => "payment.refund_reversed",
        Movement::Dispute => "payment.dispute_reversed",
    }
}

/// A step in a payment's life that the app is to hear of.
pub struct Milestone {
    pub message_type: &'static str,
    /// Unique within its payment, such as `payment.captured 1250 #1`.
    pub name: String,
    pub happened_at: Timestamp,
}

/// A payment as its readers see it.
pub(super) struct ShownPayment<'a> {
    pub state: &'a PaymentState,
    pub links: &'a PaymentLinks,
    pub revision: i64,
}

#[derive(Serialize)]
struct MessageData<'a> {
    provider: &'a str,
    account: &'a str,
    mode: Mode,
    payment_id: &'a str,
    #[serde(flatten)]
    state: PaymentState,
    customer_id: Option<&'a str>,
    invoice_id: Option<&'a str>,
    subscription_id: Option<&'a str>,
    revision: i64,
    cause: Cause,
}

impl Milestone {
    pub(super) fn into_message(
        self,
        key: &PaymentKey,
        payment: ShownPayment,
        inbox_id: InboxId,
        cause: Cause,
    ) -> Message {
        let PaymentKey { id, account } = key;
        let links = payment.links;
        let mut state = payment.state.clone();
        if state.reference.is_none() {
            state.reference.clone_from(&links.inherited_reference);
        }

        let data = MessageData {
            provider: &account.provider,
            account: &account.name,
            mode: account.mode,
            payment_id: id,
            state,
            customer_id: links.customer_id.as_deref(),
            invoice_id: links.invoice_id.as_deref(),
            subscription_id: links.subscription_id.as_deref(),
            revision: payment.revision,
            cause,
        };

        Message {
            id: message_id(&format!("payment\0{account}\0{id}\0{}", self.name)),
            kind: self.message_type.to_owned(),
            account: account.clone(),
            entity_id: Some(id.clone()),
            inbox_id,
            timestamp: self.happened_at,
            data: Some(serde_json::to_string(&data).expect("plain fields serialise")),
        }
    }
}
