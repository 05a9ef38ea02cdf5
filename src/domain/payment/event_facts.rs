//! What one event proves about one payment, in terms that fit every provider.

use chrono::serde::{ts_microseconds, ts_seconds};
use serde::{Deserialize, Serialize};

use super::item::Item;
use super::question::Question;
use super::reference::Reference;
use crate::domain::Timestamp;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;

/// Stored with the event's outcome, so that the money can be derived again after the body is erased.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EventFacts {
    pub payment: String,
    /// Other IDs by which events can name this payment, such as its charge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// The currency of the money that is held or moved. A mere intention does not fix it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
    /// When the provider says that the event happened.
    #[serde(with = "ts_seconds")]
    pub at: Timestamp,
    /// Any order gives the same state, but transfers are booked in this one.
    pub facts: Vec<Fact>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Price(Price),
    Reference(Reference),
    Authorized,
    AttemptFailed,
    Canceled,
    /// Nobody had paid by some time. That ends the payment, unless somebody has paid after all.
    Lapsed,
    Adjusted(Adjustment),
    /// It is paid with value that the merchant already holds, such as a gift card. Its refunds move no
    /// money either, so they wait for no capture.
    NoNewMoney,
    /// All captures together have reached this amount.
    CapturedTotal {
        amount: i64,
        #[serde(with = "ts_seconds")]
        at: Timestamp,
    },
    /// This amount was captured, unless an exact total says that part of it was released.
    CapturedAtMost {
        amount: i64,
        #[serde(with = "ts_seconds")]
        at: Timestamp,
    },
    /// The payment captures by itself: at least this amount, unless it is canceled first.
    CapturePresumed {
        amount: i64,
        #[serde(with = "ts_seconds")]
        at: Timestamp,
    },
    /// The refunded total has been this amount, at some time before we received the event.
    RefundedTotal {
        amount: i64,
        #[serde(with = "ts_microseconds")]
        received_at: Timestamp,
    },
    Item {
        movement: Movement,
        id: String,
        #[serde(with = "ts_seconds")]
        at: Timestamp,
        item: Item,
    },
    Release(Release),
    /// A look-up that began at this time listed every refund.
    RefundsListed(#[serde(with = "ts_microseconds")] Timestamp),
    /// A movement that can go either way stood, or did not, at some time before we received the event.
    /// Nothing orders two such events.
    Unordered {
        movement: Movement,
        stands: bool,
        #[serde(with = "ts_microseconds")]
        received_at: Timestamp,
    },
    /// A look-up that began at this time told which way they went.
    OrderSettled(#[serde(with = "ts_microseconds")] Timestamp),
    Question(Question),
    /// Something that the payment cannot change. Two values are a conflict, unless one is confirmed.
    Fixed {
        /// Such as `order`.
        what: String,
        value: String,
        /// It comes from a look-up that can tell which value is the true one.
        is_confirmed: bool,
    },
}

/// What the customer is asked to pay. Where two differ, the greater in field order stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Price {
    /// Authorised or paid, so no longer open to change.
    pub firm: bool,
    pub amount: i64,
    pub currency: Currency,
}

/// A new amount for an authorisation. It replaces the price, and the amount of a presumed capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Adjustment {
    /// Of several, that of the highest stage stands, and then the greatest.
    pub stage: i64,
    pub amount: i64,
}

/// What is known of the uncaptured rest of an authorisation, which some providers report as a refund.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Release {
    /// This much was left uncaptured.
    Uncaptured(i64),
    /// The event's shape implies that the refunds include a release of this much.
    Implied(i64),
    /// After the capture, the refunds were too small to include a release.
    Absent,
    /// The provider's own books say that exactly this much of the refunds is a release.
    Confirmed(i64),
}

impl EventFacts {
    /// The payment's ID and its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.payment)
            .chain(&self.aliases)
            .map(String::as_str)
    }

    /// The keys of the items that these facts speak of.
    pub fn item_keys(&self) -> impl Iterator<Item = String> {
        self.facts.iter().filter_map(|fact| match fact {
            Fact::Item { movement, id, .. } => Some(Item::key(*movement, id)),
            Fact::Question(question) => Some(Item::key(question.movement, &question.id)),
            _ => None,
        })
    }

    pub fn references_mut(&mut self) -> impl Iterator<Item = &mut Reference> {
        self.facts.iter_mut().filter_map(|fact| match fact {
            Fact::Reference(reference) => Some(reference),
            _ => None,
        })
    }

    pub fn shows_money(&self, movement: Movement) -> bool {
        self.facts.iter().any(|fact| match fact {
            Fact::Item { item, .. } if item.live() == 0 => false,
            _ => fact.movement() == Some(movement),
        })
    }

    /// When it says that this movement's money last moved.
    pub fn moved_at(&self, movement: Movement) -> Option<Timestamp> {
        self.facts
            .iter()
            .filter(|fact| fact.movement() == Some(movement))
            .filter_map(Fact::at)
            .max()
    }

    /// Whether it has the payment's whole price captured at once, as this amount.
    pub(super) fn captures_whole(&self, amount: i64) -> bool {
        let is_the_price = |fact: &Fact| matches!(fact, Fact::Price(price) if price.firm && price.amount == amount);
        let is_one_of_several = |fact: &Fact| {
            matches!(
                fact,
                Fact::Item {
                    movement: Movement::Capture,
                    ..
                }
            )
        };
        self.facts.iter().any(is_the_price) && !self.facts.iter().any(is_one_of_several)
    }

    /// What it says of amounts and status, without dates, references and who said it.
    pub fn substance(&self) -> Self {
        let undated = Timestamp::UNIX_EPOCH;
        let substance_of = |fact: &Fact| match fact.clone() {
            Fact::Reference(_) | Fact::Fixed { .. } => None,
            Fact::CapturedTotal { amount, .. } => Some(Fact::CapturedTotal {
                amount,
                at: undated,
            }),
            Fact::CapturedAtMost { amount, .. } => Some(Fact::CapturedAtMost {
                amount,
                at: undated,
            }),
            Fact::CapturePresumed { amount, .. } => Some(Fact::CapturePresumed {
                amount,
                at: undated,
            }),
            Fact::Item {
                movement, id, item, ..
            } => Some(Fact::Item {
                movement,
                id,
                at: undated,
                item: item.without_sources(),
            }),
            other => Some(other),
        };
        Self {
            at: undated,
            facts: self.facts.iter().filter_map(substance_of).collect(),
            ..self.clone()
        }
    }

    /// The movement told of here that cannot be booked without a capture. A dispute waits longer than
    /// a refund, so it comes first.
    pub fn dependent_movement(&self) -> Option<Movement> {
        let movements = self.facts.iter().filter_map(Fact::movement);
        movements
            .filter(|movement| *movement != Movement::Capture)
            .max()
    }
}

impl Fact {
    /// The kind of money that it counts, if it counts any.
    pub fn movement(&self) -> Option<Movement> {
        match self {
            Self::CapturedTotal { .. }
            | Self::CapturedAtMost { .. }
            | Self::CapturePresumed { .. } => Some(Movement::Capture),
            Self::RefundedTotal { .. } => Some(Movement::Refund),
            Self::Item { movement, .. } => Some(*movement),
            _ => None,
        }
    }

    /// When the money moved, where the fact knows better than its event.
    pub fn at(&self) -> Option<Timestamp> {
        match self {
            Self::CapturedTotal { at, .. }
            | Self::CapturedAtMost { at, .. }
            | Self::CapturePresumed { at, .. }
            | Self::Item { at, .. } => Some(*at),
            _ => None,
        }
    }
}
