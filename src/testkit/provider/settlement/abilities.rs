//! How money settles at one provider.

use super::calendar::Schedule;
use super::habits::Habits;
use super::payout::PayoutKey;
use crate::testkit::provider::story::{Fees, Movement, Story};

/// What happens in a period only if the provider can do it, and the period asks for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Payments begin some days before the start, so the provider holds money then.
    OpeningBalance,
    /// Fees that belong to no payment.
    StandaloneFees,
    /// The tax on those fees, in lines of its own.
    StandaloneFeeTax,
    /// Two amounts are held back, and one of them is released.
    Reserve,
    /// A platform transfers money to connected accounts, and earns application fees.
    Connect,
    /// A large refund turns a payout's sum negative, and that is taken from the bank. Without this,
    /// a sum below zero waits for the next payout. See also [`Habits::carries_deficits`].
    NegativePayout,
    InstantPayout,
    /// Only the fault of two equal payouts makes these.
    ManualPayout,
    /// A payout fails after it was paid, and the bank returns it.
    FailedPayout,
}

impl Feature {
    pub const ALL: [Self; 9] = [
        Self::OpeningBalance,
        Self::StandaloneFees,
        Self::StandaloneFeeTax,
        Self::Reserve,
        Self::Connect,
        Self::NegativePayout,
        Self::InstantPayout,
        Self::ManualPayout,
        Self::FailedPayout,
    ];
}

/// The currency in which some customers pay, and that of the balance which their money joins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurrencyRoute {
    pub paid_in: &'static str,
    pub settled_in: &'static str,
}

impl CurrencyRoute {
    pub const fn own(currency: &'static str) -> Self {
        Self::converted(currency, currency)
    }

    pub const fn converted(paid_in: &'static str, settled_in: &'static str) -> Self {
        Self {
            paid_in,
            settled_in,
        }
    }

    pub fn is_converted(self) -> bool {
        self.paid_in != self.settled_in
    }
}

/// When the merchant can first read a line. Until then, its payment counts as not settled.
#[derive(Clone, Copy, PartialEq)]
pub enum LinesShown {
    /// This many seconds after it happened.
    After(i64),
    /// Once its batch is closed. The lines by which a payout leaves and comes back show at once.
    WithPayout,
    /// The same, but a payment's lines show at once too.
    PaymentsAtOnce,
}

/// A movement of a payment, for which the provider may charge.
pub struct Chargeable<'a> {
    /// Its `settled` has only the earlier movements.
    pub story: &'a Story,
    pub step_index: usize,
    pub movement: Movement,
    /// The currency of the balance, and so of `gross` and of the fees.
    pub currency: &'static str,
    /// Positive when money comes in.
    pub gross: i64,
}

/// How money settles at one provider.
#[derive(Clone, Copy)]
pub struct SettlementAbilities {
    /// Most payments take the first. Whatever belongs to no payment happens in its balance.
    pub currencies: &'static [CurrencyRoute],
    pub features: &'static [Feature],
    pub habits: Habits,
    pub fees: fn(&Chargeable) -> Fees,
    /// Whether a partial capture is a line for the whole hold, and one that takes the rest back.
    pub credits_whole_hold: bool,
    pub lines_shown: LinesShown,
    /// The banking days after which a capture can be paid out. All other lines can at once.
    pub days_pending: u32,
    pub schedule: Schedule,
    /// The banking days that a payout takes to the bank.
    pub days_in_transit: u32,
    /// The ID by which the provider knows a payout.
    pub payout_id: fn(PayoutKey) -> String,
    /// What the provider and the bank both know a payout by. `None` if there is no such thing.
    pub bank_reference: fn(PayoutKey) -> Option<String>,
    /// The sender of a deposit, on a statement.
    pub name_at_bank: &'static str,
}

/// Hundredths of a percent of an amount, with a half rounded away from zero: 290 of 2000 are 58.
pub fn share(amount: i64, basis_points: i64) -> i64 {
    amount.signum() * ((amount.abs() * basis_points + 5_000) / 10_000)
}
