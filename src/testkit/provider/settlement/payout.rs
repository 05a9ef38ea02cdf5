//! Money on its way from the provider to the bank.

use chrono::NaiveDate;

/// What a stand-in makes a payout's ID and its bank reference from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PayoutKey {
    pub seed: u64,
    /// Its position among the period's payouts, which are in the order of `created_at`.
    pub number: usize,
    pub created_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PayoutMethod {
    /// By the schedule. Only such a payout has lines.
    Automatic,
    Manual,
    /// It arrives within the hour, for a fee.
    Instant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum PayoutStatus {
    Pending,
    Paid,
    Failed,
}

impl PayoutStatus {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A payout, with all that becomes of it. Some of its times may be still to come.
#[derive(Clone, Debug, PartialEq)]
pub struct Payout {
    pub key: PayoutKey,
    pub id: String,
    /// What the provider and the bank both know it by. Not every deposit shows it.
    pub bank_reference: Option<String>,
    pub method: PayoutMethod,
    pub currency: &'static str,
    pub location: usize,
    /// Positive when it goes to the bank.
    pub amount: i64,
    pub arrival_date: NaiveDate,
    /// When the provider calls it paid.
    pub paid_at: i64,
    pub failed_at: Option<i64>,
    /// The numbers of the lines whose nets it sums, in order.
    pub lines: Vec<usize>,
    /// The number of the line by which it leaves the balance, which has an instant payout's fee.
    pub own_line: usize,
    /// The number of the line by which it comes back.
    pub failure_line: Option<usize>,
}

impl Payout {
    pub fn status_at(&self, now: i64) -> PayoutStatus {
        if self.failed_at.is_some_and(|failed_at| failed_at <= now) {
            PayoutStatus::Failed
        } else if self.paid_at <= now {
            PayoutStatus::Paid
        } else {
            PayoutStatus::Pending
        }
    }
}
