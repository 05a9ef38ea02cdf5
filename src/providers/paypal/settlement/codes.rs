//! Every `transaction_event_code`, and the kind of line that it is. Any other opens a mismatch.

use crate::domain::settlement::line::LineKind;
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::{Book, Ignore};
use crate::providers::paypal::catalog::{ROW_CODES, RowKind};

/// The bank has sent a withdrawal back.
pub const WITHDRAWAL_RETURNED: &str = "T1101";

/// The codes that [`ROW_CODES`] does not book as a payment's money. Where a whole group is of one
/// nature, a new code in it is handled like the rest.
const OTHER_CODES: Catalog<LineKind> = Catalog(&[
    (&["T01*", "T1108", "T1109"], Book(LineKind::Fee)),
    // A conversion has one row in each currency.
    (&["T02*"], Book(LineKind::Conversion)),
    (&["T04*", WITHDRAWAL_RETURNED], Book(LineKind::Payout)),
    (
        &["T15*", "T21*", "T1105", "T1110", "T1111"],
        Book(LineKind::Reserve),
    ),
    // Funding, a withdrawal to no bank, and money between the merchant's own balances.
    (
        &[
            "T0017", "T03*", "T06*", "T07*", "T1104", "T17*", "T20*", "T22*", "T50*",
        ],
        Book(LineKind::Transfer),
    ),
    // The merchant's own spending, and its return.
    (
        &["T0008", "T05*", "T10*", "T1102", "T1114", "T1115", "T1119"],
        Book(LineKind::Adjustment),
    ),
    // Bonuses, financing, and tax that is withheld from the balance.
    (
        &[
            "T0014", "T08*", "T09*", "T1103", "T1117", "T1204", "T14*", "T16*", "T18*", "T23*",
            "T97*",
        ],
        Book(LineKind::Adjustment),
    ),
    // Corrections and reversals that the ledger does not book.
    (
        &[
            "T0016", "T1100", "T1112", "T1113", "T1116", "T1118", "T1200", "T1203", "T1900",
        ],
        Book(LineKind::Adjustment),
    ),
    (
        &["T13*", "T9800"],
        Ignore("an authorisation, or a row that is shown only for information"),
    ),
]);

pub fn moves_no_money(code: &str) -> bool {
    matches!(OTHER_CODES.get(code), Some(Ignore(_)))
}

/// `amount` is positive where money came in. A payment's code also stands on a purchase that the
/// account made itself, whose money goes the other way and is in no ledger.
pub fn kind_of(code: &str, amount: i64) -> LineKind {
    let Some(row_kind) = ROW_CODES.booked(code) else {
        return match OTHER_CODES.get(code) {
            Some(Book(kind)) => kind,
            Some(Ignore(_)) => LineKind::Adjustment,
            _ => LineKind::Unknown,
        };
    };

    let came_in = amount > 0;
    match (row_kind, came_in) {
        (RowKind::Sale, true) => LineKind::Capture,
        (RowKind::Refund, false) => LineKind::Refund,
        (RowKind::Reversal | RowKind::Chargeback, false) => LineKind::Dispute,
        (RowKind::ChargebackReturned, true) => LineKind::Dispute,
        _ => LineKind::Adjustment,
    }
}
