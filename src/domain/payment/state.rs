//! A payment as its readers see it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::words::UnknownWord;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
#[schemars(rename = "Status")]
pub enum PaymentStatus {
    #[default]
    Pending,
    Failed,
    Authorized,
    Canceled,
    Captured,
    PartiallyRefunded,
    Refunded,
}

/// In minor units of the payment's currency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Amounts {
    pub captured: i64,
    pub refunded: i64,
    pub disputed: i64,
}

impl Amounts {
    /// What has not gone back. Of 1000 captured, with 300 refunded and 900 disputed, that is 0.
    pub fn held(self) -> i64 {
        let gone_back = self.refunded.saturating_add(self.disputed);
        self.captured.saturating_sub(gone_back).max(0)
    }
}

impl std::ops::Index<Movement> for Amounts {
    type Output = i64;

    fn index(&self, movement: Movement) -> &i64 {
        match movement {
            Movement::Capture => &self.captured,
            Movement::Refund => &self.refunded,
            Movement::Dispute => &self.disputed,
        }
    }
}

impl std::ops::IndexMut<Movement> for Amounts {
    fn index_mut(&mut self, movement: Movement) -> &mut i64 {
        match movement {
            Movement::Capture => &mut self.captured,
            Movement::Refund => &mut self.refunded,
            Movement::Dispute => &mut self.disputed,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PaymentState {
    /// The merchant's order ID.
    pub reference: Option<String>,
    pub status: PaymentStatus,
    pub currency: Option<Currency>,
    /// What the customer is asked to pay.
    pub amount: Option<i64>,
    #[serde(flatten)]
    pub amounts: Amounts,
}
