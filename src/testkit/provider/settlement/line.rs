//! A movement of the provider's balance.

use crate::testkit::provider::story::{Fees, Movement, Rate};

/// The `shown_at` of a line that the merchant cannot read by the end of the period.
pub const NEVER: i64 = i64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Payment(Movement),
    /// A fee that belongs to no payment. Its cost is a negative gross.
    Fee,
    /// The tax on such a fee, likewise.
    FeeTax,
    ReserveHold,
    ReserveRelease,
    /// To a connected account.
    Transfer,
    TransferReversal,
    /// What a platform earns of a connected account's payment.
    ApplicationFee,
    ApplicationFeeRefund,
    /// One side of the exchange of what a payment's step has brought.
    Conversion {
        payment: usize,
        step_index: usize,
    },
    /// Brings a batch that is below zero up to zero.
    DeficitCarried,
    /// Takes the same amount from the next batch.
    DeficitBrought,
    /// The payout with this number leaves.
    Payout(usize),
    /// The payout with this number comes back.
    PayoutFailure(usize),
    /// Of a type that is in no documentation.
    Unknown,
}

/// The step of a payment that a line settles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PaymentPart {
    /// The payment's position in the books.
    pub number: usize,
    pub step_index: usize,
    /// The payment's own currency.
    pub currency: &'static str,
    /// In that currency, and positive when money comes in.
    pub amount: i64,
    /// `None` unless the payment is converted.
    pub rate: Option<Rate>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// Its position among all lines of the period, which are in the order of `at`.
    pub number: usize,
    pub kind: LineKind,
    /// The time that it bears.
    pub at: i64,
    /// From when the merchant can read it.
    pub shown_at: i64,
    /// From when it can be paid out.
    pub available_at: i64,
    /// The currency of the balance.
    pub currency: &'static str,
    /// The location whose balance it is in, counted from 0.
    pub location: usize,
    /// Positive when money comes in.
    pub gross: i64,
    pub fees: Fees,
    pub payment: Option<PaymentPart>,
    /// Of a line that undoes another which is no payment's or payout's: when that one happened.
    pub undoes_at: Option<i64>,
    /// The number of the automatic payout that holds it by the end of the period. For an earlier
    /// time, ask `Books::payout_holding`.
    pub paid_out_in: Option<usize>,
    /// When its batch was closed, if that had a deficit and no payout.
    pub carried_at: Option<i64>,
    /// The planted fault: it is in the balance and in its payout, and the API leaves it out.
    pub is_missing: bool,
}

impl Line {
    /// A line with no fees and no payment, which can be paid out at once.
    pub(super) fn new(kind: LineKind, at: i64, currency: &'static str, gross: i64) -> Self {
        Self {
            number: 0,
            kind,
            at,
            shown_at: at,
            available_at: at,
            currency,
            location: 0,
            gross,
            fees: Fees::default(),
            payment: None,
            undoes_at: None,
            paid_out_in: None,
            carried_at: None,
            is_missing: false,
        }
    }

    /// What it adds to the balance.
    pub fn net(&self) -> i64 {
        self.gross - self.fees.total()
    }
}
