//! The changes of a payment that both webhooks and reports tell of, and the facts that each gives.

use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::{Item, Origin};
use crate::providers::facts_builder::FactsBuilder;

/// The stage of a capture or refund that has not been tried before, and of any dispute.
pub const FIRST_ATTEMPT: i64 = 0;

/// What happened to a payment. Event codes and record types are both mapped to this.
///
/// The order of the variants matters: it sorts a report's rows that have the same time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PaymentChange {
    Authorised,
    Refused,
    /// The authorisation has a new amount.
    Adjusted,
    Cancelled,
    /// What was left of the authorisation has lapsed.
    Expired,
    /// Nobody had paid by then. A late payment can still come.
    OfferClosed,
    CancelledOrRefunded,
    Captured,
    CaptureFailed,
    Refunded,
    RefundFailed,
    ChargedBack,
    ChargebackReversed,
    ChargedBackAgain,
}

impl PaymentChange {
    pub fn is_authorisation_result(self) -> bool {
        matches!(self, Self::Authorised | Self::Refused)
    }

    /// Whether it is something done to a payment, and not how the payment itself began or ran out.
    pub fn is_modification(self) -> bool {
        !matches!(
            self,
            Self::Authorised | Self::Refused | Self::Expired | Self::OfferClosed
        )
    }

    /// Whether a capture or refund has failed after it was accepted.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::CaptureFailed | Self::RefundFailed)
    }

    pub fn is_dispute(self) -> bool {
        matches!(
            self,
            Self::ChargedBack | Self::ChargebackReversed | Self::ChargedBackAgain
        )
    }

    /// Whether it comes from a bank or card scheme, and answers no request that could be refused.
    pub fn comes_unasked(self) -> bool {
        self.is_failure() || self.is_dispute()
    }

    /// The fact of a change that ends a payment, whatever its amount.
    pub fn ending_fact(self) -> Option<Fact> {
        match self {
            Self::Cancelled | Self::Expired => Some(Fact::Canceled),
            Self::OfferClosed => Some(Fact::Lapsed),
            _ => None,
        }
    }

    /// The money that the change moves or takes back, if any.
    pub fn movement(self) -> Option<Movement> {
        match self {
            Self::Captured | Self::CaptureFailed => Some(Movement::Capture),
            Self::Refunded | Self::CancelledOrRefunded | Self::RefundFailed => {
                Some(Movement::Refund)
            }
            Self::ChargedBack | Self::ChargebackReversed | Self::ChargedBackAgain => {
                Some(Movement::Dispute)
            }
            Self::Authorised | Self::Adjusted | Self::Refused => None,
            Self::Cancelled | Self::Expired | Self::OfferClosed => None,
        }
    }

    /// The ID under which a change with this reference is booked. All changes of a dispute share
    /// one reference, and each is booked on its own.
    pub fn item_id(self, reference: &str) -> String {
        match self {
            Self::ChargebackReversed => format!("reversed:{reference}"),
            Self::ChargedBackAgain => format!("second:{reference}"),
            _ => reference.to_owned(),
        }
    }
}

/// Which try at a capture or refund a change belongs to.
#[derive(Default)]
pub struct Attempt {
    /// How many tries under the same reference had failed before.
    pub stage: i64,
    /// When a second try was made, in Unix seconds.
    pub retried_at: Option<i64>,
    /// When a try failed, in Unix seconds.
    pub failed_at: Option<i64>,
}

/// One change, as a webhook or a report's row gives it.
pub struct ReportedChange<'a> {
    pub change: PaymentChange,
    /// The change's own reference.
    pub reference: &'a str,
    pub money: Money,
    /// `None` takes the event's time.
    pub at: Option<Timestamp>,
    pub origin: Origin,
    pub attempt: Attempt,
}

impl ReportedChange<'_> {
    pub fn add_facts(&self, facts: &mut FactsBuilder) -> Result<(), Failure> {
        let Some(movement) = self.change.movement() else {
            return self.add_status(facts);
        };
        // The dispute's later events may name only this reference.
        if self.change == PaymentChange::ChargedBack {
            facts.alias(self.reference.to_owned());
        }

        let id = self.change.item_id(self.reference);
        facts.item(movement, id, self.at, self.money.currency(), self.item())
    }

    fn item(&self) -> Item {
        let mut item = Item {
            amount: self.money.amount(),
            origin: self.origin,
            ..Item::default()
        };
        if self.change.is_dispute() {
            item.gives_back = self.change == PaymentChange::ChargebackReversed;
            return item;
        }

        Item {
            void: self.change.is_failure(),
            stage: self.attempt.stage,
            retried_at: self.attempt.retried_at,
            failed_at: self.attempt.failed_at,
            ..item
        }
    }

    /// Adds a change that moves no money.
    fn add_status(&self, facts: &mut FactsBuilder) -> Result<(), Failure> {
        let holds_money = matches!(
            self.change,
            PaymentChange::Authorised | PaymentChange::Adjusted
        );
        if holds_money {
            facts.firm_price(self.money);
            return facts.authorized(self.money);
        }

        facts.provisional_price(self.money);
        // What neither holds money nor ends the payment is a refusal.
        facts.add(self.change.ending_fact().unwrap_or(Fact::AttemptFailed));
        Ok(())
    }
}
