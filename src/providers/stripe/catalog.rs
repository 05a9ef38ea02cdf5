//! Stripe's event types and statuses, and what is done with each. They are those of API version
//! 2026-07-29 with its previews, and the retired ones that old endpoints still get.

use crate::domain::billing::snapshot::Stage;
use crate::domain::billing::state::{BillingKind, InvoiceStatus, SubscriptionStatus};
use crate::domain::ledger::Movement;
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore, Mismatch};
use crate::providers::snapshot_builder::BillingEvent;

/// Why an event is sent. It adds to what the event's object shows, and mostly decides dates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EventPurpose {
    /// A charge went through, which may be only an authorisation.
    Approval,
    Capture,
    /// A charge or PaymentIntent changed, which may be one capture among several.
    Update,
    FailedAttempt,
    /// An authorisation ran out.
    Expiry,
    /// A charge's `amount_refunded` grew.
    RefundedTotal,
    /// A refund was made, or failed.
    Refund,
    /// A dispute took money, or gave it back.
    DisputeMoney,
    /// The type adds nothing to what the object shows.
    Snapshot,
    /// A customer's cash balance changed, which is no payment. See [`CASH_BALANCE_TYPES`].
    CashBalance,
    /// A subscription or an invoice changed.
    Billing(BillingEvent),
    /// A payment has paid an invoice, or a part of one.
    InvoicePayment,
    /// A payout changed.
    Payout,
}

impl EventPurpose {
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
            | Self::CashBalance
            | Self::Billing(_)
            | Self::InvoicePayment
            | Self::Payout => None,
        }
    }
}

/// A thin event's type is that of its snapshot event, after a version: `v1.charge.captured`.
pub fn without_version(event_type: &str) -> &str {
    event_type.strip_prefix("v1.").unwrap_or(event_type)
}

/// An event's `type`. The list is searched in order, so the frequent types come first.
#[rustfmt::skip]
pub const EVENT_TYPES: Catalog<EventPurpose> = Catalog(&[
    (&["charge.succeeded"], Book(EventPurpose::Approval)),
    (&["payment_intent.succeeded", "charge.captured"], Book(EventPurpose::Capture)),
    (&["charge.updated", "payment_intent.amount_capturable_updated"], Book(EventPurpose::Update)),
    (&["payment_intent.payment_failed"], Book(EventPurpose::FailedAttempt)),
    (&["charge.expired"], Book(EventPurpose::Expiry)),
    (&["charge.refunded"], Book(EventPurpose::RefundedTotal)),
    (&["refund.created", "refund.failed"], Book(EventPurpose::Refund)),
    (
        &[
            "charge.dispute.created", "charge.dispute.funds_withdrawn",
            "charge.dispute.funds_reinstated",
        ],
        Book(EventPurpose::DisputeMoney),
    ),
    (
        &[
            "payment_intent.created", "payment_intent.processing", "payment_intent.requires_action",
            "payment_intent.partially_funded", "payment_intent.canceled", "payment_intent.expired",
            "charge.pending", "charge.failed", "charge.refund.updated", "refund.updated",
            "charge.dispute.updated", "charge.dispute.closed", "checkout.session.completed",
            "checkout.session.expired", "checkout.session.async_payment_succeeded",
            "checkout.session.async_payment_failed",
            // A new type in these families still shows an object that we can read.
            "payment_intent.*", "charge.*", "refund.*",
        ],
        Book(EventPurpose::Snapshot),
    ),
    (&["invoice.upcoming"], Ignore("it is a preview, and no invoice")),
    (&["invoice.created"], Book(EventPurpose::Billing(BillingEvent::Created(BillingKind::Invoice)))),
    (&["invoice.payment_failed"], Book(EventPurpose::Billing(BillingEvent::InvoicePaymentFailed))),
    (&["invoice.deleted"], Book(EventPurpose::Billing(BillingEvent::InvoiceDeleted))),
    (
        &[
            "invoice.finalized", "invoice.updated", "invoice.paid", "invoice.payment_succeeded",
            "invoice.payment_action_required", "invoice.marked_uncollectible", "invoice.voided",
            "invoice.*",
        ],
        Book(EventPurpose::Billing(BillingEvent::Changed(BillingKind::Invoice))),
    ),
    (&["invoice_payment.paid"], Book(EventPurpose::InvoicePayment)),
    (
        &["customer.subscription.created"],
        Book(EventPurpose::Billing(BillingEvent::Created(BillingKind::Subscription))),
    ),
    (
        &[
            "customer.subscription.updated", "customer.subscription.deleted",
            "customer.subscription.paused", "customer.subscription.resumed",
            "customer.subscription.trial_will_end", "customer.subscription.*",
        ],
        Book(EventPurpose::Billing(BillingEvent::Changed(BillingKind::Subscription))),
    ),
    (&["payout.*"], Book(EventPurpose::Payout)),
    (&["customer_cash_balance_transaction.created"], Book(EventPurpose::CashBalance)),
    (
        &["v2.payments.off_session_payment.succeeded"],
        Mismatch(
            "an off-session payment succeeded, and its event has no amount and names no \
             PaymentIntent",
        ),
    ),
    (
        &[
            "invoice_payment.*", "invoiceitem.*", "credit_note.*", "quote.*",
            "payment_link.*", "subscription_schedule.*", "billing.*", "billing_portal.*", "order.*",
            "order_return.*", "terminal.*", "v2.billing.*", "v2.orchestrated_commerce.*",
        ],
        Ignore(
            "it asks for money or records it, and any that moves has a charge or refund of its \
             own",
        ),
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
            "topup.*", "balance.*", "balance_settings.*", "reserve.*", "capital.*",
            "treasury.*", "fx_quote.*", "v2.money_management.*",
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
            "payment_method.*", "setup_intent.*", "mandate.*", "product.*", "price.*", "plan.*",
            "sku.*", "coupon.*", "promotion_code.*", "tax.*", "tax_rate.*", "entitlements.*",
            "identity.*", "financial_connections.*", "file.*", "reporting.*", "sigma.*",
            "privacy.*", "test_helpers.*", "ping", "v2.core.*", "v2.commerce.*", "v2.data.*",
            "v2.extend.*", "v2.iam.*", "v2.reporting.*", "v2.payments.off_session_payment.*",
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
            "a bank transfer was recalled after it had been spent, and Stripe took it from your \
             balance",
        ),
    ),
    (
        &["transferred_to_balance"],
        Mismatch("a bank transfer that matched no payment was moved to your balance"),
    ),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum IntentStatus {
    /// The intent holds no money yet, and can still be paid.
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
    /// The refund's money has left the balance only if it has a balance transaction.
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
    /// The status's place in the order in which a dispute can pass them. It is stored, so it never
    /// changes.
    pub stage: i64,
    /// The disputed amount is out of the merchant's balance.
    pub holds_money: bool,
}

impl DisputeStatus {
    pub const INQUIRY: Self = Self::without_money(0);
    pub const WON: Self = Self::without_money(10);

    const fn holding_money(stage: i64) -> Self {
        Self {
            stage,
            holds_money: true,
        }
    }

    const fn without_money(stage: i64) -> Self {
        Self {
            stage,
            holds_money: false,
        }
    }
}

/// A dispute's `status`, with its stage.
pub const DISPUTE_STATUSES: Catalog<DisputeStatus> = Catalog(&[
    (&["warning_needs_response"], Book(DisputeStatus::INQUIRY)),
    (
        &["warning_under_review"],
        Book(DisputeStatus::without_money(1)),
    ),
    (&["warning_closed"], Book(DisputeStatus::without_money(2))),
    (&["needs_response"], Book(DisputeStatus::holding_money(3))),
    (&["under_review"], Book(DisputeStatus::holding_money(4))),
    (&["prevented"], Book(DisputeStatus::without_money(5))),
    (&["charge_refunded"], Book(DisputeStatus::without_money(6))),
    (
        &["appeal_needs_response"],
        Book(DisputeStatus::holding_money(7)),
    ),
    (
        &["appeal_under_review"],
        Book(DisputeStatus::holding_money(8)),
    ),
    (&["lost"], Book(DisputeStatus::holding_money(9))),
    (&["won"], Book(DisputeStatus::WON)),
]);

/// A subscription's `status`.
#[rustfmt::skip]
pub const SUBSCRIPTION_STATUSES: Catalog<(SubscriptionStatus, Stage)> = Catalog(&[
    (&["incomplete"], Book((SubscriptionStatus::Incomplete, Stage::Early))),
    (&["trialing"], Book((SubscriptionStatus::Trialing, Stage::Live))),
    (&["active"], Book((SubscriptionStatus::Active, Stage::Live))),
    (&["past_due"], Book((SubscriptionStatus::PastDue, Stage::Live))),
    (&["unpaid"], Book((SubscriptionStatus::Unpaid, Stage::Live))),
    (&["paused"], Book((SubscriptionStatus::Paused, Stage::Live))),
    (&["canceled"], Book((SubscriptionStatus::Canceled, Stage::Terminal))),
    (&["incomplete_expired"], Book((SubscriptionStatus::Expired, Stage::Terminal))),
]);

/// An invoice's `status`.
#[rustfmt::skip]
pub const INVOICE_STATUSES: Catalog<(InvoiceStatus, Stage)> = Catalog(&[
    (&["draft"], Book((InvoiceStatus::Draft, Stage::Early))),
    (&["open"], Book((InvoiceStatus::Open, Stage::Live))),
    (&["uncollectible"], Book((InvoiceStatus::Uncollectible, Stage::Live))),
    // A payment can be detached, which opens its invoice again.
    (&["paid"], Book((InvoiceStatus::Paid, Stage::Live))),
    (&["void"], Book((InvoiceStatus::Void, Stage::Terminal))),
]);
