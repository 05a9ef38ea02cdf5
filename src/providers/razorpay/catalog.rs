//! Razorpay's event types, methods and statuses, and what is done with each.

use chrono::TimeDelta;

use crate::domain::ledger::Movement;
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore};

/// What an event has to do with the payment that it embeds. The payment's own status says what is booked.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It is sent because this money has just moved.
    Reports(Movement),
    /// It is about the payment, its refund or its dispute.
    Shows,
    /// It is about something else, and holds a payment only if one was tried.
    MayShow,
}

pub const EVENTS: Catalog<Role> = Catalog(&[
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
        Book(Role::Reports(Movement::Capture)),
    ),
    (
        &["refund.created", "refund.processed"],
        Book(Role::Reports(Movement::Refund)),
    ),
    (
        &["payment.dispute.lost"],
        Book(Role::Reports(Movement::Dispute)),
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
        Book(Role::Shows),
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
        ],
        Book(Role::MayShow),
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
            "invoice.expired",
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
        &["settlement.processed"],
        Ignore("it moves the merchant's own money from Razorpay to the bank"),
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

/// No method takes longer than cash on delivery.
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
    // Cards, UPI, wallets and all the rest: three days, and the notice that precedes a recurring debit.
    (&["*"], Book(TimeDelta::days(5))),
]);

/// A payment's `wallet`. Any other is a customer's, like a card.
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
    /// Also said of an authorisation that was released.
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

#[derive(Clone, Copy)]
pub enum DisputeStatus {
    /// It holds its `amount_deducted`, which is 0 until it is lost.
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

/// In order. A dispute that was won can come back in a later one.
pub const DISPUTE_PHASES: [&str; 5] = [
    "fraud",
    "retrieval",
    "chargeback",
    "pre_arbitration",
    "arbitration",
];
