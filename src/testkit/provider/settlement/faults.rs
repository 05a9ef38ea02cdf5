//! What can be made to go wrong in a period.

use serde::{Deserialize, Serialize};

/// Something that a ledger must notice. Each is planted once, in the main balance.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    /// The API leaves out one line of a payout
    MissingLine,
    /// A deposit is short by one minor unit
    ShortDeposit,
    /// A payout is reported as paid, and never arrives
    LostPayout,
    /// Two equal payouts arrive on one day, with no reference on the statement
    EqualPayouts,
    /// A line has a type that is in no documentation
    UnknownLine,
    /// A refund is told days before the end, and is dated in the month before
    // It takes a clock that moves, and `send` tells all at once.
    #[value(skip)]
    LateRefund,
}

impl Fault {
    pub const ALL: [Self; 6] = [
        Self::MissingLine,
        Self::ShortDeposit,
        Self::LostPayout,
        Self::EqualPayouts,
        Self::UnknownLine,
        Self::LateRefund,
    ];
}

/// Where a fault was planted.
#[derive(Clone, Debug, PartialEq)]
pub struct Planted {
    pub fault: Fault,
    pub currency: &'static str,
    /// The net of the line, what the deposit lacks, or the amount of the payout.
    pub amount: i64,
    /// The number of the line, if the fault is one's.
    pub line: Option<usize>,
    /// The payouts that are at fault, or the one that holds the line.
    pub payout_ids: Vec<String>,
    /// The time that the line, the payout or the deposit bears.
    pub dated_at: i64,
    /// The time from which the books have it. Only for a late refund is that much later.
    pub shown_at: i64,
}

/// Why a period cannot be simulated.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Impossible {
    #[error("the test provider does not settle as this provider")]
    NoSettlement,
    #[error("a period must end after its start, and its sales must end within it")]
    NoTime,
    #[error("the provider has no such story as the period's")]
    Story,
    #[error("the test provider has no exchange rate for {0}")]
    Currency(&'static str),
    #[error("the fault {0} cannot happen at this provider, or needs more days or more payments")]
    Fault(Fault),
}
