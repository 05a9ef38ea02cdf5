//! Every event type and status that Toss documents, and what is done with each.

use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore};

/// The type that is given to a deposit callback, which names none itself.
pub const DEPOSIT_CALLBACK: &str = "DEPOSIT_CALLBACK";

/// What an event holds.
#[derive(Clone, Copy, PartialEq)]
pub enum EventContent {
    /// A whole Payment.
    Payment,
    /// A LinkPay order, with its whole Payment.
    LinkOrder,
    /// A virtual account's order and status, and no amount.
    Deposit,
    /// One Cancel, which may name no payment.
    Cancel,
}

pub const EVENT_TYPES: Catalog<EventContent> = Catalog(&[
    (&["PAYMENT_STATUS_CHANGED"], Book(EventContent::Payment)),
    (
        &["ORDER_PAYMENT_STATUS_CHANGED"],
        Book(EventContent::LinkOrder),
    ),
    (&[DEPOSIT_CALLBACK], Book(EventContent::Deposit)),
    (&["CANCEL_STATUS_CHANGED"], Book(EventContent::Cancel)),
    (
        &["payout.changed", "PAYOUT_STATUS_CHANGED"],
        Ignore("a payout to a seller is no part of a payment"),
    ),
    (
        &["seller.changed"],
        Ignore("it tells of a seller's approval"),
    ),
    (
        &["METHOD_UPDATED", "CUSTOMER_STATUS_CHANGED"],
        Ignore("it tells of a BrandPay customer or their cards"),
    ),
    (&["BILLING_DELETED"], Ignore("it tells of a billing key")),
    (
        &["ars-reservation.changed"],
        Ignore("it tells of a reservation to pay by phone, not of its payment"),
    ),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum PaymentStatus {
    /// The customer is still in the payment window.
    Started,
    /// A virtual account is issued, or its deposit was reversed.
    AwaitsDeposit,
    Paid,
    PartlyCanceled,
    /// Refunded in full, or canceled before it was paid.
    Canceled,
    Failed,
}

pub const PAYMENT_STATUSES: Catalog<PaymentStatus> = Catalog(&[
    (&["READY", "IN_PROGRESS"], Book(PaymentStatus::Started)),
    (&["WAITING_FOR_DEPOSIT"], Book(PaymentStatus::AwaitsDeposit)),
    (&["DONE"], Book(PaymentStatus::Paid)),
    (&["PARTIAL_CANCELED"], Book(PaymentStatus::PartlyCanceled)),
    (&["CANCELED"], Book(PaymentStatus::Canceled)),
    (&["ABORTED", "EXPIRED"], Book(PaymentStatus::Failed)),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum CancelStatus {
    /// A foreign payment method has yet to answer.
    InProgress,
    Done,
    Aborted,
}

pub const CANCEL_STATUSES: Catalog<CancelStatus> = Catalog(&[
    (&["IN_PROGRESS"], Book(CancelStatus::InProgress)),
    (&["DONE"], Book(CancelStatus::Done)),
    (&["ABORTED"], Book(CancelStatus::Aborted)),
]);
