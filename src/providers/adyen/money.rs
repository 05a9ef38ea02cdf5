//! The steps of a payment, which both the webhooks and the report tell of, and the facts that each gives.

use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::event_facts::Fact;
use crate::domain::payment::item::Item;
use crate::providers::facts_builder::FactsBuilder;

/// What happened to a payment, in the words of neither the webhooks nor the report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Authorised,
    Refused,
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

impl Step {
    /// Whether it comes from a bank or card scheme, and answers no request that could be refused.
    pub fn comes_unasked(self) -> bool {
        matches!(
            self,
            Self::CaptureFailed
                | Self::RefundFailed
                | Self::ChargedBack
                | Self::ChargebackReversed
                | Self::ChargedBackAgain
        )
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::CaptureFailed | Self::RefundFailed)
    }

    /// The fact of a step that ends a payment, whatever its amount.
    pub fn ending(self) -> Option<Fact> {
        match self {
            Self::Cancelled | Self::Expired => Some(Fact::Canceled),
            Self::OfferClosed => Some(Fact::Lapsed),
            _ => None,
        }
    }
}

/// `id` is the step's own reference. `attempt` has the item's origin and stage: a capture or refund that was made
/// again under the same reference has the number of its earlier failures.
pub fn add(
    facts: &mut FactsBuilder,
    step: Step,
    id: &str,
    money: Money,
    at: Option<Timestamp>,
    attempt: Item,
) -> Result<(), Failure> {
    let Some((movement, item_id)) = item_of(step, id) else {
        return add_status(facts, step, money);
    };
    if step == Step::ChargedBack {
        facts.alias(id.to_owned());
    }
    let amount = money.amount();
    let origin = attempt.origin;
    let item = match step {
        Step::ChargebackReversed => Item {
            origin,
            ..Item::giving_back(amount)
        },
        Step::ChargedBack | Step::ChargedBackAgain => Item {
            origin,
            ..Item::new(amount, 0, false)
        },
        _ => Item {
            amount,
            void: step.is_failure(),
            ..attempt
        },
    };
    facts.item(movement, item_id, at, money.currency(), item)
}

/// The movement and ID of the item that a step with this reference is about, if it moves money. All steps of
/// a dispute share one reference, and each is an item of its own.
pub fn item_of(step: Step, id: &str) -> Option<(Movement, String)> {
    let (movement, prefix) = match step {
        Step::Captured | Step::CaptureFailed => (Movement::Capture, ""),
        Step::Refunded | Step::CancelledOrRefunded | Step::RefundFailed => (Movement::Refund, ""),
        Step::ChargedBack => (Movement::Dispute, ""),
        Step::ChargebackReversed => (Movement::Dispute, "reversed:"),
        Step::ChargedBackAgain => (Movement::Dispute, "second:"),
        Step::Authorised | Step::Adjusted | Step::Refused => return None,
        Step::Cancelled | Step::Expired | Step::OfferClosed => return None,
    };
    Some((movement, format!("{prefix}{id}")))
}

fn add_status(facts: &mut FactsBuilder, step: Step, money: Money) -> Result<(), Failure> {
    let holds_money = matches!(step, Step::Authorised | Step::Adjusted);
    if holds_money {
        facts.firm_price(money);
        return facts.authorized(money);
    }
    facts.provisional_price(money);
    facts.add(step.ending().unwrap_or(Fact::AttemptFailed));
    Ok(())
}
