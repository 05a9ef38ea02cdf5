//! Transfers. Each has one debit, one credit and one amount, so the ledger balances by construction.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::account::PaymentKey;
use super::money::Currency;
use super::{InboxId, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Movement {
    Capture,
    Refund,
    Dispute,
}

impl Movement {
    /// The name of the payment's amount that it changes.
    pub fn figure(self) -> &'static str {
        match self {
            Self::Capture => "captured",
            Self::Refund => "refunded",
            Self::Dispute => "disputed",
        }
    }
}

/// A change in one of a payment's amounts. A negative one reverses what was booked.
#[derive(Clone, Debug, PartialEq)]
pub struct Posting {
    pub movement: Movement,
    pub change: i64,
    pub currency: Currency,
    pub effective_at: Timestamp,
    pub inbox_id: InboxId,
}

impl Posting {
    pub fn kind(&self) -> &'static str {
        match (self.movement, self.change > 0) {
            (movement, true) => movement.into_str(),
            (Movement::Capture, false) => "capture_reversal",
            (Movement::Refund, false) => "refund_reversal",
            (Movement::Dispute, false) => "dispute_reversal",
        }
    }

    pub fn debit_and_credit(&self) -> (&'static str, &'static str) {
        let (debit, credit) = match self.movement {
            Movement::Capture => ("provider_balance", "sales"),
            Movement::Refund => ("refunds", "provider_balance"),
            Movement::Dispute => ("disputes", "provider_balance"),
        };
        if self.change > 0 {
            (debit, credit)
        } else {
            (credit, debit)
        }
    }
}

#[derive(Clone, Debug)]
pub struct Transfer {
    pub effect_key: String,
    pub payment: PaymentKey,
    pub posting: Posting,
}

/// The transfers of one revision of a payment. One look-up can bring several refunds, so a movement's
/// later postings are numbered.
pub fn transfers(
    payment: &PaymentKey,
    revision: i64,
    postings: Vec<Posting>,
) -> impl Iterator<Item = Transfer> {
    let mut counts = super::payment::state::Amounts::default();
    postings.into_iter().map(move |posting| {
        counts[posting.movement] += 1;
        let effect_key = match counts[posting.movement] {
            1 => format!("{payment}:{revision}:{}", posting.movement),
            nth => format!("{payment}:{revision}:{}.{nth}", posting.movement),
        };
        Transfer {
            effect_key,
            payment: payment.clone(),
            posting,
        }
    })
}
