//! Every record type of the report, and what is done with it.

use crate::providers::adyen::change::PaymentChange;
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore, Mismatch};

/// The `Record Type` of a row in the Payment accounting report. Any other opens a mismatch.
pub const RECORD_TYPES: Catalog<PaymentChange> = Catalog(&[
    (&["Authorised"], Book(PaymentChange::Authorised)),
    (&["Refused", "Error"], Book(PaymentChange::Refused)),
    (&["Cancelled", "Expired"], Book(PaymentChange::Cancelled)),
    (&["SentForSettle"], Book(PaymentChange::Captured)),
    (&["CaptureFailed"], Book(PaymentChange::CaptureFailed)),
    (&["SentForRefund"], Book(PaymentChange::Refunded)),
    (
        &["RefundFailed", "RefundedReversed"],
        Book(PaymentChange::RefundFailed),
    ),
    (
        &[
            "Chargeback",
            "ChargebackExternally",
            "ChargebackExternallyWithInfo",
        ],
        Book(PaymentChange::ChargedBack),
    ),
    (
        &["ChargebackReversed", "ChargebackReversedExternallyWithInfo"],
        Book(PaymentChange::ChargebackReversed),
    ),
    (&["SecondChargeback"], Book(PaymentChange::ChargedBackAgain)),
    (
        &["SettledReversed"],
        Mismatch(
            "Adyen had not received the money 30 days after its capture, and it may still come",
        ),
    ),
    (
        &[
            "Received",
            "AuthenticationRequested",
            "AuthorisedPending",
            "Retried",
            "RefundAuthorised",
        ],
        Ignore("a step on the way, whose result has a row of its own"),
    ),
    (
        &[
            "Settled",
            "SettledBulk",
            "SettledExternally",
            "SettledExternallyWithInfo",
            "SettledInInstallments",
        ],
        Ignore("it repeats the money of SentForSettle"),
    ),
    (
        &[
            "Refunded",
            "RefundedBulk",
            "RefundedExternally",
            "RefundedExternallyWithInfo",
            "RefundedInInstallments",
        ],
        Ignore("it repeats the money of SentForRefund"),
    ),
    (
        &["RefundNotProcessed", "RefundNotCleared"],
        Ignore("the shopper keeps the refund, and only its settlement with the acquirer is late"),
    ),
    (
        &[
            "OpenInstallment",
            "CloseInstallment",
            "SuspendInstallment",
            "SettledInstallment",
            "SettledInstallmentBulk",
            "RefundedInstallment",
            "AdvancedInstallment",
            "AdvancedInstallmentCancelled",
        ],
        Ignore("it says when one instalment is paid out, and the whole has a row of its own"),
    ),
    (
        &["HandledExternally"],
        Ignore("the shopper paid outside Adyen"),
    ),
    (
        &[
            "ReceivedPayout",
            "PayoutAuthorised",
            "SentForPayout",
            "PaidOut",
            "PaidOutExternally",
            "PaidOutExternallyWithInfo",
            "PaidOutReversed",
            "RefusedPayout",
            "PayoutError",
            "PayoutFailed",
        ],
        Ignore("a payout to a third party belongs to no payment"),
    ),
    (
        &[
            "Fee",
            "PaymentCost",
            "MiscCosts",
            "InvoiceDeduction",
            "DepositCorrection",
            "ReserveAdjustment",
            "BalanceTransfer",
            "MerchantPayout",
        ],
        Ignore("it is about the merchant's balance, and no payment"),
    ),
]);
