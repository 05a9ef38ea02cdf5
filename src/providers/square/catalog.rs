//! Square's event types, tenders and statuses, and what is done with each.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::providers::catalog::Handling::{Ignore, PaymentBatch};
use crate::providers::catalog::Table;

/// The objects that can hold money.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Kind {
    Payment,
    Refund,
    Dispute,
}

/// A booked type holds one whole object. Its status decides, and not the type.
pub const EVENTS: Table<Kind> = Table(&[
    (
        &["payment.created", "payment.updated"],
        PaymentBatch(Kind::Payment),
    ),
    (
        &["refund.created", "refund.updated"],
        PaymentBatch(Kind::Refund),
    ),
    (
        &[
            "dispute.created",
            "dispute.state.changed",
            "dispute.state.updated",
        ],
        PaymentBatch(Kind::Dispute),
    ),
    (
        &["dispute.evidence.*"],
        Ignore("evidence does not change who holds the money"),
    ),
    (
        &[
            "invoice.payment_made",
            "invoice.refunded",
            "invoice.scheduled_charge_failed",
            "terminal.checkout.created",
            "terminal.checkout.updated",
            "terminal.refund.created",
            "terminal.refund.updated",
        ],
        Ignore("its money is a payment or refund, which has events of its own"),
    ),
    (
        &[
            "invoice.created",
            "invoice.published",
            "invoice.updated",
            "invoice.canceled",
            "invoice.deleted",
            "order.*",
            "subscription.created",
            "subscription.updated",
        ],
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
        &["payout.sent", "payout.paid", "payout.failed"],
        Ignore("it moves the seller's own money between Square and the bank"),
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

#[derive(Clone, Copy, PartialEq)]
pub enum Tender {
    /// The money passes through the seller's Square balance.
    Processed,
    /// The money comes with another payment: the one that loads the gift card, or settles the house account.
    StoredValue,
    /// Square only records it, and holds no money.
    Recorded,
}

/// A payment's `source_type`, and a refund's `destination_type`.
pub const TENDERS: Table<Tender> = Table(&[
    (
        &[
            "CARD",
            "BANK_ACCOUNT",
            "WALLET",
            "BUY_NOW_PAY_LATER",
            "ELECTRONIC_MONEY",
        ],
        PaymentBatch(Tender::Processed),
    ),
    (&["SQUARE_ACCOUNT"], PaymentBatch(Tender::StoredValue)),
    (&["CASH", "EXTERNAL"], PaymentBatch(Tender::Recorded)),
]);

/// Of a `CARD`, where the brand decides. Every other brand is processed.
pub const CARD_BRANDS: Table<Tender> =
    Table(&[(&["SQUARE_GIFT_CARD"], PaymentBatch(Tender::StoredValue))]);

#[derive(Clone, Copy, PartialEq)]
pub enum PaymentStatus {
    Pending,
    Approved,
    Completed,
    Canceled,
    Failed,
}

pub const PAYMENT_STATUSES: Table<PaymentStatus> = Table(&[
    (&["PENDING"], PaymentBatch(PaymentStatus::Pending)),
    (&["APPROVED"], PaymentBatch(PaymentStatus::Approved)),
    (&["COMPLETED"], PaymentBatch(PaymentStatus::Completed)),
    (&["CANCELED"], PaymentBatch(PaymentStatus::Canceled)),
    (&["FAILED"], PaymentBatch(PaymentStatus::Failed)),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum RefundStatus {
    Stands,
    Undone,
}

pub const REFUND_STATUSES: Table<RefundStatus> = Table(&[
    (
        &["PENDING", "COMPLETED"],
        PaymentBatch(RefundStatus::Stands),
    ),
    (&["REJECTED", "FAILED"], PaymentBatch(RefundStatus::Undone)),
]);

#[derive(Clone, Copy)]
pub enum DisputeState {
    Inquiry,
    Open,
    Lost,
    Won,
}

pub const DISPUTE_STATES: Table<DisputeState> = Table(&[
    (
        &[
            "INQUIRY_EVIDENCE_REQUIRED",
            "INQUIRY_PROCESSING",
            "INQUIRY_CLOSED",
        ],
        PaymentBatch(DisputeState::Inquiry),
    ),
    (
        &["EVIDENCE_REQUIRED", "PROCESSING"],
        PaymentBatch(DisputeState::Open),
    ),
    (&["LOST", "ACCEPTED"], PaymentBatch(DisputeState::Lost)),
    (&["WON"], PaymentBatch(DisputeState::Won)),
]);
