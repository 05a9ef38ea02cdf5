//! The five things that must add up, and the kinds of mismatch that each can open.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::bank::deposit::DepositGapKind;
use super::settlement::checks::GapKind;
use super::words::UnknownWord;

// In the order in which the money passes them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "SettlementCheck")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Check {
    /// Each line is understood, and moves the balance by exactly its net.
    Lines,
    /// A payment's lines add up to what its events proved.
    Payments,
    /// A payout is the net of its lines.
    Payouts,
    /// The journal has the balance that the provider has.
    Balance,
    /// Each payout reaches the bank in time, and in full.
    Deposits,
}

impl Check {
    pub fn kinds(self) -> Vec<&'static str> {
        if self == Self::Deposits {
            let gaps = DepositGapKind::VARIANTS.iter();
            return gaps.map(|gap| gap.into_str()).collect();
        }
        let gaps = GapKind::VARIANTS.iter().copied();
        let own_gaps = gaps.filter(|&gap| Self::of_gap(gap) == self);
        own_gaps.map(|gap| gap.into_str()).collect()
    }

    /// The kinds of all five.
    pub fn all_kinds() -> Vec<&'static str> {
        let checks = Self::VARIANTS.iter().copied();
        checks.flat_map(Self::kinds).collect()
    }

    /// `None` for a kind of mismatch that is not about settlement.
    pub fn of_kind(kind: &str) -> Option<Self> {
        let mut checks = Self::VARIANTS.iter().copied();
        checks.find(|check| check.kinds().contains(&kind))
    }

    fn of_gap(gap: GapKind) -> Self {
        match gap {
            GapKind::UnreadableSettlement | GapKind::UnknownLine | GapKind::LineNetDiffers => {
                Self::Lines
            }
            GapKind::SettledAmountDiffers => Self::Payments,
            GapKind::PayoutDiffers => Self::Payouts,
            GapKind::BalanceDiffers => Self::Balance,
        }
    }
}
