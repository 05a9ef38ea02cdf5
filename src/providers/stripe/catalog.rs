//! Stripe's event types and statuses, and what is done with each. They are those of API version
//! 2026-07-29 with its previews, and the retired ones that old endpoints still get.

use crate::domain::ledger::Movement;
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore, Mismatch};

/// What an event's type adds to the object that it shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum News {
    /// The charge went through. It may be only a hold.
    Approval,
    Capture,
    /// It may tell of one capture among several.
    Update,
    FailedAttempt,
    /// The hold ran out.
    Expiry,
    RefundedTotal,
    Refund,
    DisputeMoney,
    /// Nothing: the object says it all.
    Snapshot,
    /// Its object is no payment's. See [`CASH_BALANCE_TYPES`].
    CashBalance,
}

impl News {
    /// The movement that the event is sent to report.
    pub fn movement(self) -> Option<Movement> {
        match self {
            Self::Approval | Self::Capture => Some(Movement::Capture),
            Self::RefundedTotal | Self::Refund => Some(Movement::Refund),
            Self::DisputeMoney => Some(Movement::Dispute),
            Self::Update
            | Self::FailedAttempt
            | Self::Expiry
            | Self::Snapshot
            | Self::CashBalance => None,
        }
    }
}

/// A thin event has the type of its snapshot, after a version.
pub fn without_version(event_type: &str) -> &str {
    event_type.strip_prefix("v1.").unwrap_or(event_type)
}

/// The frequent types come first.
#[rustfmt::skip]
pub const EVENT_TYPES: Catalog<News> = Catalog(&[
    (&["charge.succeeded"], Book(News::Approval)),
    (&["payment_intent.succeeded", "charge.captured"], Book(News::Capture)),
    (&["charge.updated", "payment_intent.amount_capturable_updated"], Book(News::Update)),
    (&["payment_intent.payment_failed"], Book(News::FailedAttempt)),
    (&["charge.expired"], Book(News::Expiry)),
    (&["charge.refunded"], Book(News::RefundedTotal)),
    (&["refund.created", "refund.failed"], Book(News::Refund)),
    (
        &["charge.dispute.created", "charge.dispute.funds_withdrawn", "charge.dispute.funds_reinstated"],
        Book(News::DisputeMoney),
    ),
    (
        &[
            "payment_intent.created", "payment_intent.processing", "payment_intent.requires_action",
            "payment_intent.partially_funded", "payment_intent.canceled", "payment_intent.expired",
            "charge.pending", "charge.failed", "charge.refund.updated", "refund.updated",
            "charge.dispute.updated", "charge.dispute.closed",
            "checkout.session.completed", "checkout.session.expired",
            "checkout.session.async_payment_succeeded", "checkout.session.async_payment_failed",
            // A new type in these families still shows an object that we can read.
            "payment_intent.*", "charge.*", "refund.*",
        ],
        Book(News::Snapshot),
    ),
    (&["customer_cash_balance_transaction.created"], Book(News::CashBalance)),
    (
        &["v2.payments.off_session_payment.succeeded"],
        Mismatch("an off-session payment succeeded, and its event has no amount and names no PaymentIntent"),
    ),
    (
        &[
            "invoice.*", "invoice_payment.*", "invoiceitem.*", "credit_note.*", "quote.*", "payment_link.*",
            "subscription_schedule.*", "billing.*", "billing_portal.*", "order.*", "order_return.*",
            "terminal.*", "v2.billing.*", "v2.orchestrated_commerce.*",
        ],
        Ignore("it asks for money or records it, and any that moves has a charge or refund of its own"),
    ),
    (
        &["cash_balance.*", "source.*", "bitcoin.*"],
        Ignore("the money is the customer's until a charge takes it"),
    ),
    (
        &["transfer.*", "application_fee.*", "v2.payments.settlement_allocation_intent*"],
        Ignore("it shares out a sale that is booked where the customer paid"),
    ),
    (
        &[
            "payout.*", "topup.*", "balance.*", "balance_settings.*", "reserve.*", "capital.*", "treasury.*",
            "fx_quote.*", "v2.money_management.*",
        ],
        Ignore("it moves the merchant's own money"),
    ),
    (&["issuing_*", "climate.*"], Ignore("it is the merchant's spending")),
    (
        &["radar.*", "review.*", "v2.signals.*"],
        Ignore("it is a warning, and a refund or dispute that follows has its own events"),
    ),
    (
        &[
            "account.*", "account_*", "capability.*", "person.*", "recipient.*", "customer.*",
            "payment_method.*", "setup_intent.*", "mandate.*", "product.*", "price.*", "plan.*", "sku.*",
            "coupon.*", "promotion_code.*", "tax.*", "tax_rate.*", "entitlements.*", "identity.*",
            "financial_connections.*", "file.*", "reporting.*", "sigma.*", "privacy.*", "test_helpers.*", "ping",
            "v2.core.*", "v2.commerce.*", "v2.data.*", "v2.extend.*", "v2.iam.*", "v2.reporting.*",
            "v2.payments.off_session_payment.*",
        ],
        Ignore("it moves no money"),
    ),
]);

/// The `type` of a transaction in a customer's cash balance, which holds their bank transfers.
pub const CASH_BALANCE_TYPES: Catalog<()> = Catalog(&[
    (
        &[
            "funded",
            "funding_reversed",
            "return_initiated",
            "return_canceled",
        ],
        Ignore("the money is the customer's until a payment takes it"),
    ),
    (
        &[
            "applied_to_payment",
            "unapplied_from_payment",
            "refunded_from_payment",
        ],
        Ignore("the payment's own events tell of it"),
    ),
    (
        &["adjusted_for_overdraft"],
        Mismatch(
            "a bank transfer was recalled after it had been spent, and Stripe took it from your balance",
        ),
    ),
    (
        &["transferred_to_balance"],
        Mismatch("a bank transfer that matched no payment was moved to your balance"),
    ),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum IntentStatus {
    /// It holds no money, and may yet.
    Open,
    Authorized,
    Succeeded,
    Canceled,
}

pub const INTENT_STATUSES: Catalog<IntentStatus> = Catalog(&[
    (&["succeeded"], Book(IntentStatus::Succeeded)),
    (&["requires_capture"], Book(IntentStatus::Authorized)),
    (&["canceled", "expired"], Book(IntentStatus::Canceled)),
    (
        &[
            "requires_payment_method",
            "requires_confirmation",
            "requires_action",
            "processing",
            "requires_reauthorization",
            "requires_source",
            "requires_source_action",
        ],
        Book(IntentStatus::Open),
    ),
]);

#[derive(Clone, Copy)]
pub enum ChargeStatus {
    Paid,
    Pending,
    Failed,
}

pub const CHARGE_STATUSES: Catalog<ChargeStatus> = Catalog(&[
    (&["succeeded", "paid"], Book(ChargeStatus::Paid)),
    (&["pending"], Book(ChargeStatus::Pending)),
    (&["failed"], Book(ChargeStatus::Failed)),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum RefundStatus {
    /// Its money has left the balance if it has a balance transaction.
    UnderWay,
    Succeeded,
    Failed,
}

pub const REFUND_STATUSES: Catalog<RefundStatus> = Catalog(&[
    (&["succeeded"], Book(RefundStatus::Succeeded)),
    (
        &["pending", "requires_action"],
        Book(RefundStatus::UnderWay),
    ),
    (&["failed", "canceled"], Book(RefundStatus::Failed)),
]);

#[derive(Clone, Copy, PartialEq)]
pub struct DisputeStatus {
    /// Its place in the order in which a dispute can pass the statuses. It is stored, so it never changes.
    pub stage: i64,
    pub holds_money: bool,
}

impl DisputeStatus {
    pub const INQUIRY: Self = Self {
        stage: 0,
        holds_money: false,
    };
    pub const WON: Self = Self {
        stage: 10,
        holds_money: false,
    };
}

pub const DISPUTE_STATUSES: Catalog<DisputeStatus> = Catalog(&[
    (&["warning_needs_response"], Book(DisputeStatus::INQUIRY)),
    (
        &["warning_under_review"],
        Book(DisputeStatus {
            stage: 1,
            holds_money: false,
        }),
    ),
    (
        &["warning_closed"],
        Book(DisputeStatus {
            stage: 2,
            holds_money: false,
        }),
    ),
    (
        &["needs_response"],
        Book(DisputeStatus {
            stage: 3,
            holds_money: true,
        }),
    ),
    (
        &["under_review"],
        Book(DisputeStatus {
            stage: 4,
            holds_money: true,
        }),
    ),
    (
        &["prevented"],
        Book(DisputeStatus {
            stage: 5,
            holds_money: false,
        }),
    ),
    (
        &["charge_refunded"],
        Book(DisputeStatus {
            stage: 6,
            holds_money: false,
        }),
    ),
    (
        &["appeal_needs_response"],
        Book(DisputeStatus {
            stage: 7,
            holds_money: true,
        }),
    ),
    (
        &["appeal_under_review"],
        Book(DisputeStatus {
            stage: 8,
            holds_money: true,
        }),
    ),
    (
        &["lost"],
        Book(DisputeStatus {
            stage: 9,
            holds_money: true,
        }),
    ),
    (&["won"], Book(DisputeStatus::WON)),
]);
