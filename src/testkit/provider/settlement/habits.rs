//! The ways in which providers differ in keeping a balance, and in telling of it.

/// What a merchant can read of a payout.
#[derive(Clone, Copy, PartialEq)]
pub enum PayoutsShown {
    /// It has a status, and an automatic one names its lines.
    WithStatus,
    /// It is known by its lines, and counts as paid once they show.
    AsBatch,
    /// It is one line, which names no others. It counts as paid once that shows.
    AsWithdrawal,
}

#[derive(Clone, Copy)]
pub struct Habits {
    /// Without a balance to read, a ledger has no opening of `provider_funds`.
    pub tells_balance: bool,
    pub payouts_shown: PayoutsShown,
    /// Each location has a balance and payouts of its own.
    pub locations: usize,
    /// Whether a refund can fail after it has left the balance. If not, it is refused at once, and
    /// has no line.
    pub refunds_come_back: bool,
    /// Whether a payment's lines and fees stay in its own currency, and two more lines exchange
    /// each net.
    pub converts_in_own_lines: bool,
    /// Whether a batch below zero is closed with no payout, and its deficit opens the next one.
    pub carries_deficits: bool,
    /// Whether one of the fees that belong to no payment is charged twice in one second.
    pub repeats_a_fee: bool,
    /// Where lines have no type, none can have an unknown one.
    pub has_line_types: bool,
}

impl Habits {
    pub const USUAL: Self = Self {
        tells_balance: false,
        payouts_shown: PayoutsShown::WithStatus,
        locations: 1,
        refunds_come_back: false,
        converts_in_own_lines: false,
        carries_deficits: false,
        repeats_a_fee: false,
        has_line_types: true,
    };
}
