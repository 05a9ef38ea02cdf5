//! Every event type, status and action of Paddle Billing, and what is done with each.

use crate::domain::billing::snapshot::Stage;
use crate::domain::billing::state::{InvoiceStatus, SubscriptionStatus};
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore};

/// Which entity an event holds. Beyond this, the entity's own status decides what is booked.
#[derive(Clone, Copy, PartialEq)]
pub enum EventContent {
    Transaction,
    NewTransaction,
    /// The event is sent to report the capture.
    PaidTransaction,
    /// The event is sent because an attempt to pay has failed.
    DeclinedTransaction,
    Adjustment,
    Subscription,
    NewSubscription,
    Payout,
}

pub const PAYOUT_CREATED: &str = "payout.created";
pub const PAYOUT_EVENT_TYPES: [&str; 2] = [PAYOUT_CREATED, "payout.paid"];

pub const EVENT_TYPES: Catalog<EventContent> = Catalog(&[
    (
        &["transaction.paid", "transaction.completed"],
        Book(EventContent::PaidTransaction),
    ),
    (
        &["transaction.payment_failed"],
        Book(EventContent::DeclinedTransaction),
    ),
    (&["transaction.created"], Book(EventContent::NewTransaction)),
    (
        &[
            "transaction.ready",
            "transaction.billed",
            "transaction.past_due",
            "transaction.canceled",
            "transaction.updated",
            "transaction.revised",
            "transaction.*",
        ],
        Book(EventContent::Transaction),
    ),
    (
        &["adjustment.created", "adjustment.updated", "adjustment.*"],
        Book(EventContent::Adjustment),
    ),
    (
        &["subscription.created"],
        Book(EventContent::NewSubscription),
    ),
    (
        &[
            "subscription.imported",
            "subscription.trialing",
            "subscription.activated",
            "subscription.updated",
            "subscription.past_due",
            "subscription.paused",
            "subscription.resumed",
            "subscription.canceled",
            "subscription.*",
        ],
        Book(EventContent::Subscription),
    ),
    (&PAYOUT_EVENT_TYPES, Book(EventContent::Payout)),
    (
        &[
            "customer.created",
            "customer.imported",
            "customer.updated",
            "address.created",
            "address.imported",
            "address.updated",
            "business.created",
            "business.imported",
            "business.updated",
            "payment_method.saved",
            "payment_method.deleted",
        ],
        Ignore("it is about who buys"),
    ),
    (
        &[
            "product.created",
            "product.imported",
            "product.updated",
            "price.created",
            "price.imported",
            "price.updated",
            "discount.created",
            "discount.imported",
            "discount.updated",
            "discount_group.created",
            "discount_group.updated",
        ],
        Ignore("it is about what is for sale"),
    ),
    (
        &[
            "api_key.created",
            "api_key.updated",
            "api_key.expiring",
            "api_key.expired",
            "api_key.revoked",
            "api_key_exposure.created",
            "client_token.created",
            "client_token.updated",
            "client_token.revoked",
            "report.created",
            "report.updated",
        ],
        Ignore("it is about the seller's account"),
    ),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum TransactionStatus {
    Unpaid,
    Paid,
    Canceled,
}

pub const TRANSACTION_STATUSES: Catalog<TransactionStatus> = Catalog(&[
    (
        &["draft", "ready", "billed", "past_due"],
        Book(TransactionStatus::Unpaid),
    ),
    (&["paid", "completed"], Book(TransactionStatus::Paid)),
    (&["canceled"], Book(TransactionStatus::Canceled)),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum AttemptStatus {
    Captured,
    Declined,
}

/// The status of an attempt in a transaction's `payments`. An attempt books nothing by itself, so
/// one with a status that is not listed is passed over too.
pub const ATTEMPT_STATUSES: Catalog<AttemptStatus> = Catalog(&[
    (&["captured"], Book(AttemptStatus::Captured)),
    (&["error"], Book(AttemptStatus::Declined)),
    (
        &[
            "created",
            "action_required",
            "pending_no_action_required",
            "authorized",
            "authorized_flagged",
            "unknown",
        ],
        Ignore("it has taken no money yet, and the transaction turns paid if it does"),
    ),
    (
        &["canceled", "dropped"],
        Ignore("it was given up before it took any money"),
    ),
]);

/// What an adjustment does.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Refund,
    Chargeback,
    ChargebackReversal,
}

pub const ACTIONS: Catalog<Action> = Catalog(&[
    (&["refund"], Book(Action::Refund)),
    // On a warning, Paddle returns the money to the buyer too.
    (
        &["chargeback", "chargeback_warning"],
        Book(Action::Chargeback),
    ),
    (
        &["chargeback_reverse", "chargeback_warning_reverse"],
        Book(Action::ChargebackReversal),
    ),
    (
        &["credit", "credit_reverse"],
        Ignore(
            "a credit changes what the customer owes, and shows in the total of the transaction \
             that uses it",
        ),
    ),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum AdjustmentStatus {
    Pending,
    Approved,
    Rejected,
    Reversed,
}

pub const ADJUSTMENT_STATUSES: Catalog<AdjustmentStatus> = Catalog(&[
    (&["pending_approval"], Book(AdjustmentStatus::Pending)),
    (&["approved"], Book(AdjustmentStatus::Approved)),
    (&["rejected"], Book(AdjustmentStatus::Rejected)),
    (&["reversed"], Book(AdjustmentStatus::Reversed)),
]);

/// A subscription's `status`. That nothing follows `canceled` is not verified.
#[rustfmt::skip]
pub const SUBSCRIPTION_STATUSES: Catalog<(SubscriptionStatus, Stage)> = Catalog(&[
    (&["trialing"], Book((SubscriptionStatus::Trialing, Stage::Live))),
    (&["active"], Book((SubscriptionStatus::Active, Stage::Live))),
    (&["past_due"], Book((SubscriptionStatus::PastDue, Stage::Live))),
    (&["paused"], Book((SubscriptionStatus::Paused, Stage::Live))),
    (&["canceled"], Book((SubscriptionStatus::Canceled, Stage::Live))),
]);

/// A transaction's `status`, as that of an invoice.
#[rustfmt::skip]
pub const INVOICE_STATUSES: Catalog<(InvoiceStatus, Stage)> = Catalog(&[
    (&["draft", "ready"], Book((InvoiceStatus::Draft, Stage::Early))),
    (&["billed", "past_due"], Book((InvoiceStatus::Open, Stage::Live))),
    (&["paid", "completed"], Book((InvoiceStatus::Paid, Stage::Live))),
    (&["canceled"], Book((InvoiceStatus::Void, Stage::Terminal))),
]);
