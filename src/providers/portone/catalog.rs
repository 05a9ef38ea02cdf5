//! Every event type and status of PortOne V2, and what is done with each.

use crate::domain::ledger::Movement;
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore};

/// PortOne asks whether it may charge. That is a question for the app, and no event.
pub const CONFIRM_REQUEST: &str = "Transaction.Confirm";

/// What a notice tells of. Each prompts a look-up, whose answer should show it.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Paid,
    PartlyCancelled,
    Cancelled,
    /// A virtual account was issued, or the bank has taken a deposit back.
    AccountIssued,
    Failed,
    DisputeOpened,
    DisputeResolved,
    /// No money is known to have moved.
    Other,
}

pub const EVENT_TYPES: Catalog<Change> = Catalog(&[
    (&["Transaction.Paid"], Book(Change::Paid)),
    (
        &["Transaction.PartialCancelled"],
        Book(Change::PartlyCancelled),
    ),
    (&["Transaction.Cancelled"], Book(Change::Cancelled)),
    (
        &["Transaction.VirtualAccountIssued"],
        Book(Change::AccountIssued),
    ),
    (&["Transaction.Failed"], Book(Change::Failed)),
    (&["Transaction.DisputeCreated"], Book(Change::DisputeOpened)),
    (
        &["Transaction.DisputeResolved"],
        Book(Change::DisputeResolved),
    ),
    (
        &[
            "Transaction.Ready",
            "Transaction.PayPending",
            "Transaction.CancelPending",
        ],
        Book(Change::Other),
    ),
    (
        &[CONFIRM_REQUEST],
        Ignore("it asks for leave to charge, and is declined before it is stored"),
    ),
    (&["Transaction.*"], Book(Change::Other)),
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
pub enum PaymentStatus {
    /// An attempt is under way.
    Started,
    AwaitsDeposit,
    Failed,
    Paid,
    PartlyCancelled,
    /// Refunded in full if it was paid, and otherwise given up.
    Cancelled,
}

pub const PAYMENT_STATUSES: Catalog<PaymentStatus> = Catalog(&[
    // The specification spells `PAY_PENDING` as `PENDING` in its filters.
    (
        &["READY", "PAY_PENDING", "PENDING"],
        Book(PaymentStatus::Started),
    ),
    (
        &["VIRTUAL_ACCOUNT_ISSUED"],
        Book(PaymentStatus::AwaitsDeposit),
    ),
    (&["FAILED"], Book(PaymentStatus::Failed)),
    (&["PAID"], Book(PaymentStatus::Paid)),
    (&["PARTIAL_CANCELLED"], Book(PaymentStatus::PartlyCancelled)),
    (&["CANCELLED"], Book(PaymentStatus::Cancelled)),
]);

#[derive(Clone, Copy, PartialEq)]
pub enum CancellationStatus {
    Succeeded,
    /// No money has moved yet.
    Requested,
    Failed,
}

pub const CANCELLATION_STATUSES: Catalog<CancellationStatus> = Catalog(&[
    (&["SUCCEEDED"], Book(CancellationStatus::Succeeded)),
    (&["REQUESTED"], Book(CancellationStatus::Requested)),
    (&["FAILED"], Book(CancellationStatus::Failed)),
]);

/// Who asked for a cancellation. The money has left whoever asked, so a trigger that is not listed
/// counts as a refund.
pub const CANCELLATION_TRIGGERS: Catalog<Movement> = Catalog(&[
    (&["CONSOLE", "API", "PORTONE_ADMIN"], Book(Movement::Refund)),
    (&["CHARGEBACK"], Book(Movement::Dispute)),
]);

/// PortOne gives a dispute neither an amount nor a winner, so each status opens a mismatch.
#[derive(Clone, Copy, PartialEq)]
pub enum DisputeStatus {
    Open,
    Resolved,
}

pub const DISPUTE_STATUSES: Catalog<DisputeStatus> = Catalog(&[
    (&["UNRESOLVED"], Book(DisputeStatus::Open)),
    (&["RESOLVED"], Book(DisputeStatus::Resolved)),
]);

/// What a payment's `amount.discount` can hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Discount {
    /// Only a lower price, by the card's issuer or a PortOne promotion.
    LowerPrice,
    /// A lower price, or a wallet's points and coupons, which the wallet pays out to the merchant.
    MayBePoints,
}

/// A method that is not listed may have points too.
pub const PAYMENT_METHODS: Catalog<Discount> = Catalog(&[
    (&["PaymentMethodEasyPay"], Book(Discount::MayBePoints)),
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
        Book(Discount::LowerPrice),
    ),
]);
