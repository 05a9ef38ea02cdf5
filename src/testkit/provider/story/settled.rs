//! What one step of a payment comes to in the provider's balance.

const MILLION: i128 = 1_000_000;

/// How a step moves a payment's money.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Movement {
    Capture,
    /// The rest of a hold is taken back, at a provider that first credits all of it.
    ReleasedHold,
    Refund,
    RefundFailure,
    Dispute,
    DisputeReversal,
}

/// One movement of a payment. Amounts are positive when money comes in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settled {
    /// The step's position in the story.
    pub step_index: usize,
    pub movement: Movement,
    /// In the payment's own currency.
    pub amount: i64,
    /// The currency of the balance, and so of `gross` and `fees`.
    pub currency: &'static str,
    pub gross: i64,
    pub fees: Fees,
    /// `None` unless the payment is converted.
    pub rate: Option<Rate>,
    /// The Unix time from which it can be paid out.
    pub available_at: i64,
}

/// What the provider keeps of a line. Each part is positive when it is charged.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fees {
    /// The provider's own fee, without tax.
    pub provider: i64,
    /// What a platform takes of its connected account's payment.
    pub application: i64,
    /// The tax on the provider's fee.
    pub tax: i64,
    /// Tax on the sale, which the provider passes to the state.
    pub withheld_tax: i64,
}

impl Fees {
    pub fn total(self) -> i64 {
        self.provider + self.application + self.tax + self.withheld_tax
    }
}

/// An exchange rate between minor units. If a yen is 0.67 cents, its millionths are 670,000.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub millionths: i64,
}

impl Rate {
    /// Rounds a half away from zero: at 0.67, 150 yen are 101 cents, and -150 are -101.
    pub fn convert(self, amount: i64) -> i64 {
        let exact = i128::from(amount.abs()) * i128::from(self.millionths);
        let rounded = (exact + MILLION / 2) / MILLION;
        amount.signum() * rounded as i64
    }

    pub fn between_minor_units(self) -> f64 {
        self.millionths as f64 / MILLION as f64
    }
}
