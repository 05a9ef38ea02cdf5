//! Every type of a payout's entry, and the kind of line that it is. Any other opens a mismatch.

use crate::domain::settlement::line::LineKind;
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::Book;

pub const DEPOSIT_FEE: &str = "DEPOSIT_FEE";
pub const TAX_ON_FEE: &str = "TAX_ON_FEE";
pub const RETURNED_PAYOUT: &str = "RETURNED_PAYOUT";

/// The types of an entry that can be an earlier payout, which leaves or comes back.
pub const TYPES_OF_PAYOUTS: [&str; 4] = [
    RETURNED_PAYOUT,
    "PAYOUT",
    "MONEY_TRANSFER",
    "MONEY_TRANSFER_REVERSAL",
];

pub const ENTRY_TYPES: Catalog<LineKind> = Catalog(&[
    (&["CHARGE"], Book(LineKind::Capture)),
    (&["REFUND"], Book(LineKind::Refund)),
    (&["OPEN_DISPUTE", "DISPUTE"], Book(LineKind::Dispute)),
    (
        &[
            DEPOSIT_FEE,
            TAX_ON_FEE,
            "DEPOSIT_FEE_REVERSED",
            "FEE",
            "FREE_PROCESSING",
            "GIFT_CARD_LOAD_FEE",
            "GIFT_CARD_LOAD_FEE_REFUND",
            "LOCAL_OFFERS_FEE",
            "PAID_SERVICE_FEE",
            "PAID_SERVICE_FEE_REFUND",
            "PROCESSING_FEE",
            "PROCESSING_FEE_REFUND",
            "SUBSCRIPTION_FEE",
            "SUBSCRIPTION_FEE_PAID_REFUND",
            "SUBSCRIPTION_FEE_REFUND",
            "THIRD_PARTY_FEE",
            "THIRD_PARTY_FEE_REFUND",
            "UNDO_GIFT_CARD_LOAD_FEE_REFUND",
            "UNDO_PROCESSING_FEE_REFUND",
        ],
        Book(LineKind::Fee),
    ),
    (
        &[
            "HOLD_ADJUSTMENT",
            "RELEASE_ADJUSTMENT",
            "RESERVE_HOLD",
            "RESERVE_RELEASE",
        ],
        Book(LineKind::Reserve),
    ),
    (
        &[
            "APP_FEE_REFUND",
            "APP_FEE_REVENUE",
            "AUTOMATIC_BITCOIN_CONVERSIONS",
            "AUTOMATIC_BITCOIN_CONVERSIONS_REVERSED",
            "AUTOMATIC_SAVINGS",
            "AUTOMATIC_SAVINGS_REVERSED",
            "BALANCE_FOLDERS_TRANSFER",
            "BALANCE_FOLDERS_TRANSFER_REVERSED",
            "GIFT_CARD_POOL_TRANSFER",
            "GIFT_CARD_POOL_TRANSFER_REVERSED",
            "MONEY_TRANSFER",
            "MONEY_TRANSFER_REVERSAL",
            "SQUARE_PAYROLL_TRANSFER",
            "SQUARE_PAYROLL_TRANSFER_REVERSED",
        ],
        Book(LineKind::Transfer),
    ),
    (
        &[
            "ADJUSTMENT",
            "CREDIT_CARD_REPAYMENT",
            "CREDIT_CARD_REPAYMENT_REVERSED",
            "ESCHEATMENT",
            "INITIAL_BALANCE_CHANGE",
            "LOCAL_OFFERS_CASHBACK",
            "OTHER",
            "OTHER_ADJUSTMENT",
            "PERCENTAGE_PROCESSING_DEACTIVATION",
            "PERCENTAGE_PROCESSING_ENROLLMENT",
            "PERCENTAGE_PROCESSING_REPAYMENT",
            "PERCENTAGE_PROCESSING_REPAYMENT_REVERSED",
            "REDEMPTION_CODE",
            "SQUARE_CAPITAL_PAYMENT",
            "SQUARE_CAPITAL_REVERSED_PAYMENT",
        ],
        Book(LineKind::Adjustment),
    ),
    (&[RETURNED_PAYOUT, "PAYOUT"], Book(LineKind::Payout)),
]);
