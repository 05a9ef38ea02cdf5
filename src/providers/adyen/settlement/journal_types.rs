//! Every `Type` of the Settlement details report, and what its row is. Any other opens a mismatch.

use crate::domain::settlement::line::LineKind;
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::Book;
use crate::providers::csv_file::is_same_name;

#[derive(Clone, Copy, PartialEq)]
pub enum RowKind {
    /// A line of this kind.
    Plain(LineKind),
    /// A payment's money that another acquirer pays out, or takes back.
    External(LineKind),
    Payout,
    ReturnedPayout,
}

const JOURNAL_TYPES: Catalog<RowKind> = Catalog(&[
    (
        &[
            "Settled",
            "SettledBulk",
            "SettledInstallment",
            "SettledInstallmentBulk",
            "CaptureFailed",
        ],
        Book(RowKind::Plain(LineKind::Capture)),
    ),
    (
        &[
            "Refunded",
            "RefundedBulk",
            "RefundedInstallment",
            "RefundedReversed",
            "RefundFailed",
        ],
        Book(RowKind::Plain(LineKind::Refund)),
    ),
    (
        &["Chargeback", "ChargebackReversed", "SecondChargeback"],
        Book(RowKind::Plain(LineKind::Dispute)),
    ),
    (
        &["SettledExternally", "SettledExternallyWithInfo"],
        Book(RowKind::External(LineKind::Capture)),
    ),
    (
        &["RefundedExternally", "RefundedExternallyWithInfo"],
        Book(RowKind::External(LineKind::Refund)),
    ),
    (
        &[
            "ChargebackExternally",
            "ChargebackExternallyWithInfo",
            "ChargebackReversedExternallyWithInfo",
        ],
        Book(RowKind::External(LineKind::Dispute)),
    ),
    (
        &[
            "Fee",
            "PaymentCost",
            "SettleCost",
            "MiscCosts",
            "AuthorisationSchemeFee",
            "InvoiceDeduction",
        ],
        Book(RowKind::Plain(LineKind::Fee)),
    ),
    (
        &["DepositCorrection", "ReserveAdjustment"],
        Book(RowKind::Plain(LineKind::Reserve)),
    ),
    (
        &[
            "Balancetransfer",
            "InternalCompanyPayout",
            "MatchedStatement",
            "MerchantPayin",
            "MerchantPayinReversed",
            "PaidOut",
            "PaidOutReversed",
            "BPPaidOut",
        ],
        Book(RowKind::Plain(LineKind::Transfer)),
    ),
    // The last two change what Adyen has advanced, and not what the shopper has paid.
    (
        &[
            "ManualCorrected",
            "EpaPaid",
            "SettledReversed",
            "RefundNotCleared",
        ],
        Book(RowKind::Plain(LineKind::Adjustment)),
    ),
    (&["MerchantPayout"], Book(RowKind::Payout)),
    (&["BankInstructionReturned"], Book(RowKind::ReturnedPayout)),
]);

/// The type as it is listed, also where it is spelled like `Balance transfer`, and what its row is.
pub fn look_up(journal_type: &str) -> (String, RowKind) {
    if let Some(kind) = JOURNAL_TYPES.booked(journal_type) {
        return (journal_type.to_owned(), kind);
    }

    let listed_name = JOURNAL_TYPES
        .names()
        .find(|name| is_same_name(name, journal_type));
    let name = listed_name.unwrap_or(journal_type);
    let kind = JOURNAL_TYPES.booked(name);
    (
        name.to_owned(),
        kind.unwrap_or(RowKind::Plain(LineKind::Unknown)),
    )
}
