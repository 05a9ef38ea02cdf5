//! Square's event types, tenders and statuses, and what is done with each.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::domain::billing::snapshot::Stage;
use crate::domain::billing::state::{BillingKind, InvoiceStatus, SubscriptionStatus};
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore};
use crate::providers::snapshot_builder::BillingEvent;

/// The objects that can hold money.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum ObjectKind {
    Payment,
    Refund,
    Dispute,
}

/// A booked type holds one whole object. Its status decides, and not the type.
pub const EVENT_TYPES: Catalog<ObjectKind> = Catalog(&[
    (
        &["payment.created", "payment.updated"],
        Book(ObjectKind::Payment),
    ),
    (
        &["refund.created", "refund.updated"],
        Book(ObjectKind::Refund),
    ),
    (
        &[
            "dispute.created",
            "dispute.state.changed",
            "dispute.state.updated",
        ],
        Book(ObjectKind::Dispute),
    ),
    (
        &["dispute.evidence.*"],
        Ignore("evidence does not change who holds the money"),
    ),
    (
        &[
            "terminal.checkout.created",
            "terminal.checkout.updated",
            "terminal.refund.created",
            "terminal.refund.updated",
        ],
        Ignore("its money is a payment or refund, which has events of its own"),
    ),
    (
        &["order.*"],
        Ignore("it says what is owed, and not what was paid"),
    ),
    (
        &["gift_card.*"],
        Ignore("a card's money is booked with the payment that loads it"),
    ),
    (
        &["loyalty.*"],
        Ignore("points are a discount, which a payment's amount leaves out"),
    ),
    (
        &["bank_account.*", "card.*"],
        Ignore("it stores a way to pay, and charges nothing"),
    ),
    (
        &[
            "booking.*",
            "catalog.*",
            "customer.*",
            "device.*",
            "inventory.*",
            "job.*",
            "labor.*",
            "location.*",
            "merchant.*",
            "oauth.*",
            "online_checkout.*",
            "team_member.*",
            "terminal.action.*",
            "transfer_order.*",
            "vendor.*",
        ],
        Ignore("it is about the seller's stock, staff, customers or settings"),
    ),
]);

/// The types that hold a payout. Its status decides, and not the type.
pub const PAYOUT_EVENT_TYPES: [&str; 3] = ["payout.sent", "payout.paid", "payout.failed"];

/// The types about a subscription or an invoice. An invoice's money is a payment or refund, which
/// has events of its own.
pub const BILLING_EVENT_TYPES: Catalog<BillingEvent> = Catalog(&[
    (
        &["subscription.created"],
        Book(BillingEvent::Created(BillingKind::Subscription)),
    ),
    (
        &["subscription.updated"],
        Book(BillingEvent::Changed(BillingKind::Subscription)),
    ),
    (
        &["invoice.created"],
        Book(BillingEvent::Created(BillingKind::Invoice)),
    ),
    (
        &[
            "invoice.published",
            "invoice.updated",
            "invoice.payment_made",
            "invoice.refunded",
            "invoice.canceled",
        ],
        Book(BillingEvent::Changed(BillingKind::Invoice)),
    ),
    (
        &["invoice.scheduled_charge_failed"],
        Book(BillingEvent::InvoicePaymentFailed),
    ),
    (&["invoice.deleted"], Book(BillingEvent::InvoiceDeleted)),
]);

/// A subscription's `status`.
#[rustfmt::skip]
pub const SUBSCRIPTION_STATUSES: Catalog<(SubscriptionStatus, Stage)> = Catalog(&[
    (&["PENDING"], Book((SubscriptionStatus::Incomplete, Stage::Early))),
    (&["ACTIVE"], Book((SubscriptionStatus::Active, Stage::Live))),
    (&["DEACTIVATED"], Book((SubscriptionStatus::Unpaid, Stage::Live))),
    (&["PAUSED"], Book((SubscriptionStatus::Paused, Stage::Live))),
    // That nothing follows these two is not verified.
    (&["CANCELED"], Book((SubscriptionStatus::Canceled, Stage::Live))),
    (&["COMPLETED"], Book((SubscriptionStatus::Expired, Stage::Live))),
]);

/// An invoice's `status`. Its version orders them, so none has to count as final.
#[rustfmt::skip]
pub const INVOICE_STATUSES: Catalog<(InvoiceStatus, Stage)> = Catalog(&[
    (&["DRAFT"], Book((InvoiceStatus::Draft, Stage::Early))),
    (
        &["SCHEDULED", "UNPAID", "PAYMENT_PENDING", "PARTIALLY_PAID"],
        Book((InvoiceStatus::Open, Stage::Live)),
    ),
    (&["PAID", "PARTIALLY_REFUNDED", "REFUNDED"], Book((InvoiceStatus::Paid, Stage::Live))),
    // `FAILED` is an invoice that Square itself has canceled.
    (&["CANCELED", "FAILED"], Book((InvoiceStatus::Void, Stage::Live))),
]);

/// What a payment was paid with, or where a refund goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Tender {
    /// The money passes through the seller's Square balance.
    Processed,
    /// The money comes with another payment: the one that loads the gift card, or settles the
    /// house account.
    StoredValue,
    /// Square only records the payment, and holds no money.
    Recorded,
}

/// A payment's `source_type`, and a refund's `destination_type`.
pub const TENDERS: Catalog<Tender> = Catalog(&[
    (
        &[
            "CARD",
            "BANK_ACCOUNT",
            "WALLET",
            "BUY_NOW_PAY_LATER",
            "ELECTRONIC_MONEY",
        ],
        Book(Tender::Processed),
    ),
    (&["SQUARE_ACCOUNT"], Book(Tender::StoredValue)),
    (&["CASH", "EXTERNAL"], Book(Tender::Recorded)),
]);

/// The card brands that decide the tender. A card of any other brand is processed.
pub const CARD_BRANDS: Catalog<Tender> =
    Catalog(&[(&["SQUARE_GIFT_CARD"], Book(Tender::StoredValue))]);

#[derive(Clone, Copy, PartialEq)]
pub enum PaymentStatus {
    Pending,
    Approved,
    Completed,
    Canceled,
    Failed,
}

pub const PAYMENT_STATUSES: Catalog<PaymentStatus> = Catalog(&[
    (&["PENDING"], Book(PaymentStatus::Pending)),
    (&["APPROVED"], Book(PaymentStatus::Approved)),
    (&["COMPLETED"], Book(PaymentStatus::Completed)),
    (&["CANCELED"], Book(PaymentStatus::Canceled)),
    (&["FAILED"], Book(PaymentStatus::Failed)),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum RefundStatus {
    Stands,
    Failed,
}

pub const REFUND_STATUSES: Catalog<RefundStatus> = Catalog(&[
    (&["PENDING", "COMPLETED"], Book(RefundStatus::Stands)),
    (&["REJECTED", "FAILED"], Book(RefundStatus::Failed)),
]);

#[derive(Clone, Copy)]
pub enum DisputeState {
    Inquiry,
    Open,
    Lost,
    Won,
}

pub const DISPUTE_STATES: Catalog<DisputeState> = Catalog(&[
    (
        &[
            "INQUIRY_EVIDENCE_REQUIRED",
            "INQUIRY_PROCESSING",
            "INQUIRY_CLOSED",
        ],
        Book(DisputeState::Inquiry),
    ),
    (
        &["EVIDENCE_REQUIRED", "PROCESSING"],
        Book(DisputeState::Open),
    ),
    (&["LOST", "ACCEPTED"], Book(DisputeState::Lost)),
    (&["WON"], Book(DisputeState::Won)),
]);
