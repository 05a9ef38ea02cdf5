//! Money that an event only suggests. It is not booked, and stands in `mismatches` instead.

use serde::{Deserialize, Serialize};

use crate::domain::ledger::Movement;
use crate::domain::money::Money;

/// The [`Question::change`] of a question that cannot say how much money is at stake.
pub const UNKNOWN_AMOUNT: i64 = 0;

/// Money of a known payment that may have moved. The question is open until an item answers it, and
/// only while its condition holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Question {
    pub movement: Movement,
    /// The ID of the item that it is about, or any other name that is unique within the payment.
    pub id: String,
    /// By how much the movement's amount would change. It can be [`UNKNOWN_AMOUNT`].
    pub change: i64,
    /// For the operator: what was said, and why it is not booked.
    pub cause: String,
    /// The item with this movement and ID answers it, once it has reached this stage.
    pub answered_at_stage: Option<i64>,
    pub open_while: OpenWhile,
}

/// The condition under which a question is worth asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OpenWhile {
    Always,
    /// The payment is neither captured nor canceled.
    Unpaid,
    /// Some money of its movement is booked.
    MoneyIsBooked,
    /// No source has told of any money of its movement.
    NothingIsKnown,
    /// The item that it is about has failed.
    ItsItemHasFailed,
    /// The payment is taken to have captured by itself, and nothing has confirmed or canceled that.
    CaptureIsPresumed,
    /// A total counts more of its movement than the items explain.
    TotalExceedsItems,
}

impl Question {
    /// A question that no fact answers, so that it stays until an operator closes its mismatch.
    pub fn new(
        movement: Movement,
        id: impl Into<String>,
        change: i64,
        cause: impl Into<String>,
    ) -> Self {
        Self {
            movement,
            id: id.into(),
            change,
            cause: cause.into(),
            answered_at_stage: None,
            open_while: OpenWhile::Always,
        }
    }

    pub fn answered_at_stage(self, stage: i64) -> Self {
        Self {
            answered_at_stage: Some(stage),
            ..self
        }
    }

    pub fn open_while(self, condition: OpenWhile) -> Self {
        Self {
            open_while: condition,
            ..self
        }
    }
}

/// Money of no known payment, such as a refund that names none. Only an operator can close its
/// mismatch.
#[derive(Clone, Debug, PartialEq)]
pub struct Unbooked {
    /// The provider's ID of whatever moved the money.
    pub id: String,
    /// The amount, where it can be read.
    pub money: Option<Money>,
    /// For the operator: what was said, and why it is not booked.
    pub cause: String,
}
