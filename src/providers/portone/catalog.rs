//! Every event type and status of PortOne V2, and what is done with each.

use crate::domain::ledger::Movement;
use crate::providers::catalog::Handling::{Ignore, PaymentBatch};
use crate::providers::catalog::Table;

pub const CONFIRM: &str = "Transaction.Confirm";

/// What a notice tells of. Each prompts a look-up, whose answer should show it.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Paid,
    PartlyCancelled,
    Cancelled,
    /// It also comes when the bank takes a deposit back.
    AccountIssued,
    Failed,
    DisputeOpened,
    DisputeResolved,
    /// No money is known to have moved.
    Other,
}

pub const EVENT_TYPES: Table<Change> = Table(&[
    (&["Transaction.Paid"], PaymentBatch(Change::Paid)),
    (
        &["Transaction.PartialCancelled"],
        PaymentBatch(Change::PartlyCancelled),
    ),
    (&["Transaction.Cancelled"], PaymentBatch(Change::Cancelled)),
    (
        &["Transaction.VirtualAccountIssued"],
        PaymentBatch(Change::AccountIssued),
    ),
    (&["Transaction.Failed"], PaymentBatch(Change::Failed)),
    (
        &["Transaction.DisputeCreated"],
        PaymentBatch(Change::DisputeOpened),
    ),
    (
        &["Transaction.DisputeResolved"],
        PaymentBatch(Change::DisputeResolved),
    ),
    (
        &[
            "Transaction.Ready",
            "Transaction.PayPending",
            "Transaction.CancelPending",
        ],
        PaymentBatch(Change::Other),
    ),
    (
        &[CONFIRM],
        Ignore("it asks for leave to charge, and is declined before it is stored"),
    ),
    (&["Transaction.*"], PaymentBatch(Change::Other)),
    (
        &[
            "BillingKey.Ready",
            "BillingKey.Issued",
            "BillingKey.Failed",
            "BillingKey.Deleted",
            "BillingKey.Updated",
        ],
        Ignore("a billing key is a saved card, and each charge to it is a payment of its own"),
    ),
    (
        &["TaxInvoice.*"],
        Ignore("a tax invoice is a document, and moves no money"),
    ),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    /// An attempt is under way.
    Started,
    AwaitsDeposit,
    Failed,
    Paid,
    PartlyCancelled,
    /// Refunded in full if it was paid, and otherwise given up.
    Cancelled,
}

pub const STATUSES: Table<Status> = Table(&[
    // The specification spells `PAY_PENDING` as `PENDING` in its filters.
    (
        &["READY", "PAY_PENDING", "PENDING"],
        PaymentBatch(Status::Started),
    ),
    (
        &["VIRTUAL_ACCOUNT_ISSUED"],
        PaymentBatch(Status::AwaitsDeposit),
    ),
    (&["FAILED"], PaymentBatch(Status::Failed)),
    (&["PAID"], PaymentBatch(Status::Paid)),
    (
        &["PARTIAL_CANCELLED"],
        PaymentBatch(Status::PartlyCancelled),
    ),
    (&["CANCELLED"], PaymentBatch(Status::Cancelled)),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum CancellationStatus {
    Succeeded,
    /// No money has moved yet.
    Requested,
    Failed,
}

pub const CANCELLATION_STATUSES: Table<CancellationStatus> = Table(&[
    (&["SUCCEEDED"], PaymentBatch(CancellationStatus::Succeeded)),
    (&["REQUESTED"], PaymentBatch(CancellationStatus::Requested)),
    (&["FAILED"], PaymentBatch(CancellationStatus::Failed)),
]);

/// Who asked for a cancellation. Its money has left whoever did, so one with any other trigger is a refund.
pub const CANCELLATION_TRIGGERS: Table<Movement> = Table(&[
    (
        &["CONSOLE", "API", "PORTONE_ADMIN"],
        PaymentBatch(Movement::Refund),
    ),
    (&["CHARGEBACK"], PaymentBatch(Movement::Dispute)),
]);

/// PortOne gives a dispute neither an amount nor a winner, so each status opens a mismatch.
#[derive(Clone, Copy, PartialEq)]
pub enum DisputeStatus {
    Open,
    Resolved,
}

pub const DISPUTE_STATUSES: Table<DisputeStatus> = Table(&[
    (&["UNRESOLVED"], PaymentBatch(DisputeStatus::Open)),
    (&["RESOLVED"], PaymentBatch(DisputeStatus::Resolved)),
]);

/// What a payment's `amount.discount` can hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Discount {
    /// Only a lower price, by the card's issuer or a PortOne promotion.
    LowerPrice,
    /// That, or a wallet's points and coupons, which the wallet pays out to the merchant.
    MayBePoints,
}

/// A method that is not listed may have points too.
pub const METHODS: Table<Discount> = Table(&[
    (
        &["PaymentMethodEasyPay"],
        PaymentBatch(Discount::MayBePoints),
    ),
    (
        &[
            "PaymentMethodCard",
            "PaymentMethodConvenienceStore",
            "PaymentMethodCrypto",
            "PaymentMethodGiftCertificate",
            "PaymentMethodMobile",
            "PaymentMethodTransfer",
            "PaymentMethodVirtualAccount",
        ],
        PaymentBatch(Discount::LowerPrice),
    ),
]);
