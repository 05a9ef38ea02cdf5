//! What each kind of balance transaction is.

use crate::domain::settlement::line::LineKind;
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::Book;

/// A line's `reporting_category`. Stripe advises going by it, since one `type` can be several
/// things: an `adjustment` can be a dispute, and a `refund` the release of an authorisation.
#[rustfmt::skip]
pub const CATEGORIES: Catalog<LineKind> = Catalog(&[
    (&["charge", "charge_failure", "partial_capture_reversal"], Book(LineKind::Capture)),
    (&["refund", "refund_failure"], Book(LineKind::Refund)),
    (&["dispute", "dispute_reversal"], Book(LineKind::Dispute)),
    (&["fee", "network_cost", "tax"], Book(LineKind::Fee)),
    (&["payout", "payout_reversal"], Book(LineKind::Payout)),
    (&["risk_reserved_funds", "connect_reserved_funds"], Book(LineKind::Reserve)),
    (&["transfer", "transfer_reversal", "connect_collection_transfer"], Book(LineKind::Transfer)),
    (&["platform_earning", "platform_earning_refund"], Book(LineKind::Adjustment)),
]);

/// The `type` of a line whose category is none of the above, such as `other_adjustment`.
#[rustfmt::skip]
pub const OTHER_TYPES: Catalog<LineKind> = Catalog(&[
    (
        &[
            "reserved_funds", "reserve_transaction", "reserve_hold", "reserve_release",
            "payment_network_reserve_hold", "payment_network_reserve_release",
            "payout_minimum_balance_hold", "payout_minimum_balance_release",
        ],
        Book(LineKind::Reserve),
    ),
    (&["stripe_fee", "stripe_fx_fee", "tax_fee"], Book(LineKind::Fee)),
    (&["currency_conversion"], Book(LineKind::Conversion)),
    (
        &[
            "adjustment", "advance", "advance_funding", "anticipation_repayment", "application_fee",
            "application_fee_refund", "climate_order_purchase", "climate_order_refund",
            "contribution", "issuing_authorization_hold", "issuing_authorization_release",
            "issuing_dispute", "issuing_transaction", "obligation_outbound",
            "obligation_reversal_inbound", "payment_unreconciled", "stripe_balance_payment_debit",
            "stripe_balance_payment_debit_reversal", "topup", "topup_reversal",
        ],
        Book(LineKind::Adjustment),
    ),
]);
