//! What truly happened to one payment, in no provider's words.

mod abilities;
mod arbitrary;
mod dates;
mod edge_cases;
mod generate;
mod name;
mod price;
mod settled;
mod state;
#[cfg(test)]
mod tests;
mod truth;

pub use abilities::{Abilities, Holds};
pub use dates::{DAY_SECONDS, date_of, fresh_seed};
pub use name::StoryName;
pub use price::{ChosenPrice, Currency, Price, decimal};
pub use settled::{Fees, Movement, Rate, Settled};
pub use state::{Dispute, PaymentState, Refund};
pub(crate) use truth::Status;
pub use truth::Truth;

use super::random::{SeededRng, seeded_rng};

/// One payment, from its first attempt to its last change. Amounts are in ISO 4217 minor units.
#[derive(Clone, Debug, PartialEq)]
pub struct Story {
    /// With `serial`, decides every ID and incidental detail.
    pub(crate) seed: u64,
    /// Tells apart the stories of one seed. Below 2^40.
    pub(crate) serial: u64,
    /// Upper case.
    pub(crate) currency: &'static str,
    pub amount: i64,
    /// The merchant's order ID.
    pub reference: String,
    pub(crate) reference_place: ReferencePlace,
    /// Which of the platform's sub-accounts took the payment, if any did.
    pub sub_account: Option<u8>,
    pub steps: Vec<Step>,
    /// The edge case that this story is, if any: an odd way in which a provider tells these steps.
    pub edge_case: Option<StoryName>,
    /// `None` unless the payment is for a subscription's invoice.
    pub(crate) billed: Option<Billed>,
    /// What its steps come to in the provider's balance. Empty unless it is of a simulated period.
    pub settled: Vec<Settled>,
}

/// What a payment knows of the invoice that it is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Billed {
    pub customer_seed: u64,
    pub invoiced_at: i64,
    /// Whether the invoice is the one with which the subscription was created.
    pub is_first: bool,
}

/// Where the merchant gives the provider its order ID.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ReferencePlace {
    /// Wherever the stand-in's own merchant does. Only a made-up order ID goes there.
    Usual,
    /// In the field that the provider has for it.
    OwnField,
    /// At this dotted path in the payment's object.
    At(String),
    /// The provider made the payment itself, for an invoice.
    Nowhere,
}

/// One thing that happened to a payment, and when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// Unix time. Neighbours can share a second.
    pub at: i64,
    pub action: Action,
}

/// What can happen to a payment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// An attempt fails: the pending debit if there is one, or else a card.
    Decline,
    /// A delayed method starts. `Pay` or `Decline` ends it.
    StartDebit,
    /// The whole amount is taken, with no separate authorization.
    Pay,
    Authorize,
    /// Takes part of the authorization, and keeps the rest on hold.
    CapturePart(i64),
    /// Takes this much, and releases whatever is still on hold.
    Capture(i64),
    /// The money that was paid turns out not to have arrived.
    FailCapture,
    /// Ends a payment of which nothing was captured.
    Void,
    Refund(i64),
    /// The refund with this position among the story's refunds fails.
    FailRefund(usize),
    /// The bank asks about this amount, and holds nothing.
    OpenInquiry(i64),
    CloseInquiry,
    /// The bank withdraws this amount. An open inquiry becomes this dispute.
    OpenDispute(i64),
    WinDispute,
    LoseDispute,
}

impl Action {
    fn is_capture(self) -> bool {
        matches!(self, Self::Capture(_) | Self::CapturePart(_))
    }

    fn concerns_dispute(self) -> bool {
        matches!(
            self,
            Self::OpenInquiry(_)
                | Self::CloseInquiry
                | Self::OpenDispute(_)
                | Self::WinDispute
                | Self::LoseDispute
        )
    }
}

impl Story {
    pub(super) fn began_at(&self) -> i64 {
        self.steps[0].at
    }

    pub(super) fn has_action(&self, is_wanted: impl Fn(Action) -> bool) -> bool {
        self.steps.iter().any(|step| is_wanted(step.action))
    }

    /// The path in the payment's object at which the merchant has put its order ID, if it has.
    pub(super) fn reference_path(&self) -> Option<&str> {
        match &self.reference_place {
            ReferencePlace::At(path) => Some(path),
            ReferencePlace::Usual | ReferencePlace::OwnField | ReferencePlace::Nowhere => None,
        }
    }

    /// Whether the refund at this position fails at any time in the story.
    pub(super) fn refund_fails(&self, position: usize) -> bool {
        self.has_action(|action| action == Action::FailRefund(position))
    }

    /// What the step at this position came to in the provider's balance, if that was simulated.
    pub fn settled_at(&self, step_index: usize) -> Option<&Settled> {
        let mut movements = self.settled.iter();
        movements.find(|settled| settled.step_index == step_index)
    }

    /// The story as it stood after its first `count` steps.
    pub(super) fn first_steps(&self, count: usize) -> Self {
        Self {
            steps: self.steps[..count].to_vec(),
            ..self.clone()
        }
    }

    /// Draws what is no part of the story itself, such as the customer or the webhooks to lose.
    pub(super) fn incidental_rng(&self) -> SeededRng {
        seeded_rng(self.seed, !self.serial)
    }
}
