//! Razorpay's event types, methods and statuses, and what is done with each.

use chrono::TimeDelta;

use crate::domain::billing::snapshot::Stage;
use crate::domain::billing::state::{BillingKind, InvoiceStatus, SubscriptionStatus};
use crate::domain::ledger::Movement;
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore};

/// Why an event is sent. What is booked depends on the status of the payment in it, not on this.
#[derive(Clone, Copy, PartialEq)]
pub enum EventPurpose {
    /// This money has just moved.
    Reports(Movement),
    /// Something else happened to the payment, its refund or its dispute.
    ShowsPayment,
    /// The event is about a subscription or an invoice, and holds a payment only if one was tried.
    MayShowPayment,
}

/// An event's `event` field.
pub const EVENT_TYPES: Catalog<EventPurpose> = Catalog(&[
    (
        &[
            "payment.captured",
            "order.paid",
            "payment_link.paid",
            "payment_link.partially_paid",
            "invoice.paid",
            "invoice.partially_paid",
            "qr_code.credited",
            "virtual_account.credited",
            "subscription.charged",
        ],
        Book(EventPurpose::Reports(Movement::Capture)),
    ),
    (
        &["refund.created", "refund.processed"],
        Book(EventPurpose::Reports(Movement::Refund)),
    ),
    (
        &["payment.dispute.lost"],
        Book(EventPurpose::Reports(Movement::Dispute)),
    ),
    (
        &[
            "payment.pending",
            "payment.authorized",
            "payment.failed",
            "refund.failed",
            "refund.speed_changed",
            "payment.dispute.created",
            "payment.dispute.under_review",
            "payment.dispute.action_required",
            "payment.dispute.won",
            "payment.dispute.closed",
        ],
        Book(EventPurpose::ShowsPayment),
    ),
    (
        &[
            "subscription.authenticated",
            "subscription.activated",
            "subscription.updated",
            "subscription.pending",
            "subscription.halted",
            "subscription.paused",
            "subscription.resumed",
            "subscription.cancelled",
            "subscription.completed",
            "invoice.expired",
        ],
        Book(EventPurpose::MayShowPayment),
    ),
    (
        &[
            "order.created",
            "order.placed",
            "order.expired",
            "order.notification.delivered",
            "order.notification.failed",
            "payment_link.cancelled",
            "payment_link.expired",
            "qr_code.created",
            "qr_code.closed",
            "virtual_account.created",
            "virtual_account.closed",
        ],
        Ignore("it says what is owed, and not what was paid"),
    ),
    (
        &["token.*"],
        Ignore("it is about a saved card or a mandate, whose payments have events of their own"),
    ),
    (&["fulfillment.*"], Ignore("it is about a parcel")),
    (
        &["transfer.processed", "transfer.failed"],
        Ignore("it passes on the money of a sale that is booked where the customer paid"),
    ),
    (
        &[
            "payout.*",
            "payout_link.*",
            "transaction.created",
            "fund_account.*",
            "banking_accounts.*",
        ],
        Ignore("it is about a RazorpayX bank account, which holds no payments"),
    ),
    (
        &["payment.downtime.*", "account.*", "product.*"],
        Ignore("it is about the state of a bank or of the merchant's account"),
    ),
]);

/// The type that holds a settlement, which is a payout to the merchant's bank.
pub const SETTLEMENT_EVENT_TYPE: &str = "settlement.processed";

/// The types that hold a subscription or an invoice, with or without a payment.
pub const BILLING_EVENT_TYPES: Catalog<BillingKind> = Catalog(&[
    (&["subscription.*"], Book(BillingKind::Subscription)),
    (&["invoice.*"], Book(BillingKind::Invoice)),
]);

/// A subscription's `status`.
#[rustfmt::skip]
pub const SUBSCRIPTION_STATUSES: Catalog<(SubscriptionStatus, Stage)> = Catalog(&[
    (&["created"], Book((SubscriptionStatus::Incomplete, Stage::Early))),
    (&["authenticated"], Book((SubscriptionStatus::Trialing, Stage::Live))),
    (&["active"], Book((SubscriptionStatus::Active, Stage::Live))),
    (&["pending"], Book((SubscriptionStatus::PastDue, Stage::Live))),
    (&["halted"], Book((SubscriptionStatus::Unpaid, Stage::Live))),
    (&["paused"], Book((SubscriptionStatus::Paused, Stage::Live))),
    (&["cancelled"], Book((SubscriptionStatus::Canceled, Stage::Terminal))),
    (&["expired"], Book((SubscriptionStatus::Expired, Stage::Terminal))),
    // That nothing follows it is not verified.
    (&["completed"], Book((SubscriptionStatus::Expired, Stage::Live))),
]);

/// An invoice's `status`.
#[rustfmt::skip]
pub const INVOICE_STATUSES: Catalog<(InvoiceStatus, Stage)> = Catalog(&[
    (&["draft"], Book((InvoiceStatus::Draft, Stage::Early))),
    (&["issued", "partially_paid"], Book((InvoiceStatus::Open, Stage::Live))),
    (&["paid"], Book((InvoiceStatus::Paid, Stage::Live))),
    (&["expired"], Book((InvoiceStatus::Void, Stage::Live))),
    (&["cancelled", "deleted"], Book((InvoiceStatus::Void, Stage::Terminal))),
]);

/// How long a payment can stay unfinished. No method takes longer than cash on delivery.
pub const LONGEST_UNFINISHED: TimeDelta = TimeDelta::days(45);

/// A payment's `method`, with how long after its creation it can still be captured.
pub const METHODS: Catalog<TimeDelta> = Catalog(&[
    (
        &["transfer"],
        Ignore("it is a linked account's share of a sale that its platform has booked"),
    ),
    (&["cod"], Book(LONGEST_UNFINISHED)),
    // Ten working days, with weekends and bank holidays.
    (&["emandate", "nach"], Book(TimeDelta::days(21))),
    // Cards, UPI, wallets and the rest: three days, plus the notice before a recurring debit.
    (&["*"], Book(TimeDelta::days(5))),
]);

/// A payment's `wallet`. One that is not listed is the customer's own, and is booked like a card.
pub const WALLETS: Catalog<()> = Catalog(&[(
    &["openwallet"],
    Ignore("the money came with the payment that loaded the merchant's own wallet"),
)]);

#[derive(Clone, Copy)]
pub enum PaymentStatus {
    Unpaid,
    Authorized,
    Failed,
    Captured,
    /// An authorisation that was released has this status too.
    Refunded,
}

pub const PAYMENT_STATUSES: Catalog<PaymentStatus> = Catalog(&[
    (&["created", "pending"], Book(PaymentStatus::Unpaid)),
    (&["authorized"], Book(PaymentStatus::Authorized)),
    (&["failed"], Book(PaymentStatus::Failed)),
    (&["captured"], Book(PaymentStatus::Captured)),
    (&["refunded"], Book(PaymentStatus::Refunded)),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum RefundStatus {
    Pending,
    Processed,
    Failed,
}

pub const REFUND_STATUSES: Catalog<RefundStatus> = Catalog(&[
    (&["created", "pending"], Book(RefundStatus::Pending)),
    (&["processed"], Book(RefundStatus::Processed)),
    (&["failed"], Book(RefundStatus::Failed)),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum DisputeStatus {
    /// The dispute holds its `amount_deducted`, which is 0 until it is lost.
    NotWon,
    Won,
}

pub const DISPUTE_STATUSES: Catalog<DisputeStatus> = Catalog(&[
    (
        &["open", "under_review", "closed", "lost"],
        Book(DisputeStatus::NotWon),
    ),
    (&["won"], Book(DisputeStatus::Won)),
]);

/// A dispute's `phase`, in order. A dispute that was won can come back in a later phase.
pub const DISPUTE_PHASES: [&str; 5] = [
    "fraud",
    "retrieval",
    "chargeback",
    "pre_arbitration",
    "arbitration",
];
