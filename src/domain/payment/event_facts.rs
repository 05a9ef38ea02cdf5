//! What one event says about one payment, in terms that fit every provider.

use chrono::serde::{ts_microseconds, ts_seconds};
use serde::{Deserialize, Serialize};

use super::item::Item;
use super::question::Question;
use super::reference::Reference;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::links::Link;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::{InboxId, Timestamp};

/// It is stored with the event's outcome, in the column `evidence`, so that the money can be
/// derived again after the body is erased. Its keys are part of the storage format.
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
    /// What the same event says of subscriptions and invoices.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub billing: Vec<BillingFacts>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Price(Price),
    Reference(Reference),
    Link(Link),
    Authorized,
    AttemptFailed,
    Canceled,
    /// Nobody had paid by some time. That ends the payment, unless somebody has paid after all.
    Lapsed,
    Adjusted(Adjustment),
    /// The payment is made with value that the merchant already holds, such as a gift card. Its
    /// refunds move no money either, so they wait for no capture.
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
    /// One capture, refund or dispute, under the provider's ID for it.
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
    /// A movement that can go either way stood, or did not, at some time before we received the
    /// event. Nothing tells which of two such events is the newer.
    Unordered {
        movement: Movement,
        stands: bool,
        #[serde(with = "ts_microseconds")]
        received_at: Timestamp,
    },
    /// A look-up that began at this time told which way such a movement went.
    OrderSettled(#[serde(with = "ts_microseconds")] Timestamp),
    Question(Question),
    /// Something that the payment cannot change. Two values are a doubt, unless one is confirmed.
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

/// What is known of the uncaptured rest of an authorisation. Some providers report its release as a
/// refund.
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
        let aliases = self.aliases.iter().map(String::as_str);
        std::iter::once(self.payment.as_str()).chain(aliases)
    }

    /// The keys of the items that these facts are about.
    pub fn item_keys(&self) -> impl Iterator<Item = String> {
        self.facts.iter().filter_map(|fact| match fact {
            Fact::Item { movement, id, .. } => Some(Item::key(*movement, id)),
            Fact::Question(question) => Some(Item::key(question.movement, &question.id)),
            _ => None,
        })
    }

    pub fn is_about_items(&self) -> bool {
        self.item_keys().next().is_some()
    }

    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.facts.iter().filter_map(|fact| match fact {
            Fact::Reference(reference) => Some(reference),
            _ => None,
        })
    }

    pub fn links(&self) -> impl Iterator<Item = &Link> {
        self.facts.iter().filter_map(|fact| match fact {
            Fact::Link(link) => Some(link),
            _ => None,
        })
    }

    /// Every reference that these facts could give their payment.
    pub fn possible_references(&self) -> impl Iterator<Item = &str> {
        self.facts.iter().filter_map(|fact| match fact {
            Fact::Reference(reference) => Some(reference.text.as_str()),
            Fact::Fixed {
                value,
                is_confirmed: true,
                ..
            } => Some(value.as_str()),
            _ => None,
        })
    }

    pub fn references_mut(&mut self) -> impl Iterator<Item = &mut Reference> {
        self.facts.iter_mut().filter_map(|fact| match fact {
            Fact::Reference(reference) => Some(reference),
            _ => None,
        })
    }

    /// Whether the event shows money of this kind that has moved, and not gone back.
    pub fn shows_money(&self, movement: Movement) -> bool {
        self.facts.iter().any(|fact| match fact {
            Fact::Item { item, .. } if item.live() == 0 => false,
            _ => fact.movement() == Some(movement),
        })
    }

    /// When money of this kind last moved, as far as the event says.
    pub fn moved_at(&self, movement: Movement) -> Option<Timestamp> {
        self.facts
            .iter()
            .filter(|fact| fact.movement() == Some(movement))
            .filter_map(Fact::at)
            .max()
    }

    /// Whether the event has the payment's whole price captured at once, as this amount.
    pub(super) fn captures_whole(&self, amount: i64) -> bool {
        let is_whole_price = self.facts.iter().any(|fact| match fact {
            Fact::Price(price) => price.firm && price.amount == amount,
            _ => false,
        });
        let is_captured_in_parts = self.facts.iter().any(|fact| match fact {
            Fact::Item { movement, .. } => *movement == Movement::Capture,
            _ => false,
        });
        is_whole_price && !is_captured_in_parts
    }

    /// What the event says of amounts and status, without dates, references, links and who said it.
    pub fn amounts_and_status(&self) -> Self {
        let facts = self.facts.iter().filter_map(Fact::amounts_and_status);
        Self {
            at: Timestamp::UNIX_EPOCH,
            facts: facts.collect(),
            billing: Vec::new(),
            ..self.clone()
        }
    }

    /// The event's movement that cannot be booked without a capture. Of a refund and a dispute it
    /// is the dispute, which has to wait in more cases.
    pub fn dependent_movement(&self) -> Option<Movement> {
        self.facts
            .iter()
            .filter_map(Fact::movement)
            .filter(|movement| *movement != Movement::Capture)
            .max()
    }
}

impl Fact {
    /// The kind of money that the fact counts, if it counts any.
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

    fn amounts_and_status(&self) -> Option<Self> {
        let mut fact = self.clone();
        match &mut fact {
            Self::Reference(_) | Self::Link(_) | Self::Fixed { .. } => return None,
            Self::CapturedTotal { at, .. }
            | Self::CapturedAtMost { at, .. }
            | Self::CapturePresumed { at, .. } => *at = Timestamp::UNIX_EPOCH,
            Self::Item { at, item, .. } => {
                *at = Timestamp::UNIX_EPOCH;
                *item = item.without_sources();
            }
            _ => {}
        }
        Some(fact)
    }
}

/// An event's facts, with the event that they came from.
#[derive(Clone, Debug)]
pub struct SourcedFacts {
    pub inbox_id: InboxId,
    pub event_facts: EventFacts,
}
