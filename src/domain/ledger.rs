//! Transfers. Each has one debit, one credit and one amount, so the ledger always balances.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::account::PaymentKey;
use super::money::Currency;
use super::{InboxId, Timestamp};

/// A kind of money that moves.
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
    /// The movements that cannot be booked before a capture.
    pub const AFTER_CAPTURE: [Self; 2] = [Self::Refund, Self::Dispute];

    /// The kind of transfer that takes it back.
    pub fn reversal(self) -> &'static str {
        match self {
            Self::Capture => "capture_reversal",
            Self::Refund => "refund_reversal",
            Self::Dispute => "dispute_reversal",
        }
    }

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
        if self.change > 0 {
            return self.movement.into_str();
        }
        self.movement.reversal()
    }

    /// The two ledger accounts. A reversal swaps them.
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

/// The event that a change cites as its evidence, and the date that the change gets.
#[derive(Clone, Copy)]
pub struct CitedEvent {
    pub inbox_id: InboxId,
    pub at: Timestamp,
}

/// A posting as it stands in the ledger.
#[derive(Clone, Debug)]
pub struct Transfer {
    /// Postgres refuses a second transfer with the same key.
    pub effect_key: String,
    pub payment: PaymentKey,
    pub posting: Posting,
}

/// The transfers of one revision of a payment. One look-up can bring several refunds, so a
/// movement's postings are numbered from the second on.
pub fn transfers(
    payment: &PaymentKey,
    revision: i64,
    postings: Vec<Posting>,
) -> impl Iterator<Item = Transfer> {
    let mut counts = [0; Movement::VARIANTS.len()];
    postings.into_iter().map(move |posting| {
        let movement = posting.movement;
        let count = &mut counts[movement as usize];
        *count += 1;

        let effect_key = match *count {
            1 => format!("{payment}:{revision}:{movement}"),
            nth => format!("{payment}:{revision}:{movement}.{nth}"),
        };
        Transfer {
            effect_key,
            payment: payment.clone(),
            posting,
        }
    })
}
