//! A line of the provider's balance, and the merge of all that is told of one.

use chrono::SubsecRound;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::domain::ledger::Movement;
use crate::domain::money::{Currency, Money};
use crate::domain::words::UnknownWord;
use crate::domain::{InboxId, Timestamp};

/// What a line's gross amount is. Its sign tells a movement from the undoing of one, so a failed
/// refund is a `Refund` that brings money in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray, schemars::JsonSchema)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum LineKind {
    Capture,
    Refund,
    Dispute,
    /// A cost that stands alone. Its gross is 0, and the cost is its fee or the tax on that.
    Fee,
    /// Money that the provider holds back, or releases.
    Reserve,
    /// Money that goes to another account at the provider, or comes from one.
    Transfer,
    /// Any other movement of a type that we know.
    Adjustment,
    /// One side of an exchange, at a provider that gives each currency a line of its own.
    Conversion,
    /// A payout leaves, or comes back.
    Payout,
    /// A type that we do not know.
    Unknown,
}

impl LineKind {
    /// The movement of the ledger that a line of this kind settles.
    pub fn movement(self) -> Option<Movement> {
        match self {
            Self::Capture => Some(Movement::Capture),
            Self::Refund => Some(Movement::Refund),
            Self::Dispute => Some(Movement::Dispute),
            _ => None,
        }
    }
}

/// One movement of the provider's balance. Amounts are ISO 4217 minor units of `currency`.
///
/// A charge of $20.00 that costs $0.88 has `gross` 2000, `fee` 88 and `net` 1912. Its refund has
/// `gross` -2000 and `net` -2000.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Line {
    pub line_id: String,
    pub kind: LineKind,
    /// The provider's own word for the kind.
    pub provider_type: String,
    pub effective_at: Timestamp,
    pub currency: Currency,
    /// Positive when money comes in.
    pub gross: i64,
    /// Without the tax on it. It and the two taxes are positive when they are charged.
    pub fee: i64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fee_tax: i64,
    /// Tax on the sale that the provider keeps, and pays to the state itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tax_withheld: i64,
    /// What the balance gains, as the provider states it.
    pub net: i64,
    /// `gross` in the payment's own currency and with the same sign, if that is another currency.
    #[serde(default, skip_serializing_if = "is_default")]
    pub original_amount: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub original_currency: Option<Currency>,
    /// The payment that it belongs to, by the ID that the payment has in `payments`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub payment_id: Option<String>,
    /// The payout that paid this line out. That is never the payout which the line is about.
    #[serde(default, skip_serializing_if = "is_default")]
    pub payout_id: Option<String>,
    /// For a line of the kind `Payout`: the payout that leaves or comes back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub about_payout: Option<String>,
    /// Its source tells less than another may, and gives way to that one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_provisional: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Line {
    /// A line with no fee, whose net is its gross.
    pub fn new(
        line_id: String,
        kind: LineKind,
        provider_type: String,
        gross: Money,
        effective_at: Timestamp,
    ) -> Self {
        Self {
            line_id,
            kind,
            provider_type,
            // Postgres keeps no more.
            effective_at: effective_at.trunc_subsecs(6),
            currency: gross.currency(),
            gross: gross.amount(),
            fee: 0,
            fee_tax: 0,
            tax_withheld: 0,
            net: gross.amount(),
            original_amount: None,
            original_currency: None,
            payment_id: None,
            payout_id: None,
            about_payout: None,
            is_provisional: false,
        }
    }

    /// Notes what the gross was in the payment's own currency. The amount's sign is ignored.
    pub fn set_original(&mut self, original: Money) {
        if original.currency() == self.currency {
            return;
        }
        self.original_amount = Some(original.amount().abs() * self.gross.signum());
        self.original_currency = Some(original.currency());
    }

    /// The gross in the payment's own currency, for a line that was converted.
    pub fn original(&self) -> Option<(i64, Currency)> {
        self.original_amount.zip(self.original_currency)
    }

    /// The part of the net that gross, fee and taxes do not explain.
    pub fn unexplained(&self) -> i64 {
        self.net - (self.gross - self.fee - self.fee_tax - self.tax_withheld)
    }

    /// The line without the links, which merge by rules of their own.
    fn figures(&self) -> Self {
        Self {
            payment_id: None,
            payout_id: None,
            about_payout: None,
            ..self.clone()
        }
    }
}

/// All that is told of one line. Its fields are the columns of `line_records`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineRecord {
    #[serde(flatten)]
    pub line: Line,
    /// When its figures were told.
    pub told_at: Timestamp,
    /// When its `payout_id` was told.
    pub payout_told_at: Option<Timestamp>,
    /// The events that tell of it, in order.
    pub inbox_ids: Vec<InboxId>,
}

impl LineRecord {
    pub fn new(line: &Line, told_at: Timestamp, inbox_id: InboxId) -> Self {
        Self {
            line: line.clone(),
            told_at,
            payout_told_at: line.payout_id.as_ref().map(|_| told_at),
            inbox_ids: vec![inbox_id],
        }
    }

    /// Any order of merging gives the same record. The newest figures stand, unless they are
    /// provisional. A link stays once it is told, since most sources leave some out.
    pub fn merged(self, other: Self) -> Self {
        let payment_id = self
            .line
            .payment_id
            .clone()
            .max(other.line.payment_id.clone());
        let about_payout = (self.line.about_payout.clone()).max(other.line.about_payout.clone());
        let (payout_told_at, payout_id) = self.membership().max(other.membership());
        let inbox_ids = merged_ids(&self.inbox_ids, &other.inbox_ids);

        let standing = std::cmp::max_by_key(self, other, Self::rank);
        Self {
            line: Line {
                payment_id,
                payout_id,
                about_payout,
                ..standing.line
            },
            told_at: standing.told_at,
            payout_told_at,
            inbox_ids,
        }
    }

    /// The figures themselves decide between two that were told at once.
    fn rank(&self) -> (bool, Timestamp, Line) {
        (!self.line.is_provisional, self.told_at, self.line.figures())
    }

    fn membership(&self) -> (Option<Timestamp>, Option<String>) {
        (self.payout_told_at, self.line.payout_id.clone())
    }
}

/// The IDs of both lists, in order and each once.
pub(super) fn merged_ids(some: &[InboxId], others: &[InboxId]) -> Vec<InboxId> {
    let mut ids = [some, others].concat();
    ids.sort_unstable();
    ids.dedup();
    ids
}
