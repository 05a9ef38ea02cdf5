//! What truly happened to one subscription, in no provider's words.
//!
//! A life is a list of dated changes. `state` gives the subscription and its latest invoice after
//! each of them, and a stand-in puts those into its provider's words.

mod abilities;
mod arbitrary;
mod generate;
mod invoice;
mod name;
mod named;
mod payments;
mod rows;
mod script;
mod state;
#[cfg(test)]
mod tests;
mod truth;

pub use abilities::{BillingAbilities, Pausing, Waiting};
pub use invoice::{Invoice, InvoiceReason, Period};
pub use name::LifeName;
pub use payments::Try;
pub use rows::{RowKind, TrueRow};
pub use script::INCOMPLETE_SECONDS;
pub use state::{Attempt, LifeState, Subscription};
pub use truth::{
    InvoiceStatus, InvoiceTruth, ItemTruth, LifeTruth, PaymentTruth, SubscriptionStatus,
    SubscriptionTruth,
};

use super::story::{DAY_SECONDS, Price, ReferencePlace};

/// One subscription, from its creation to its last change. Amounts are in ISO 4217 minor units.
#[derive(Clone, Debug, PartialEq)]
pub struct Life {
    /// Decides every ID and incidental detail. No two lives share one.
    pub(crate) seed: u64,
    /// Decides who the customer is.
    pub(crate) customer_seed: u64,
    /// Upper case.
    pub(crate) currency: &'static str,
    /// What one seat of the lowest tier costs for a period.
    pub(crate) base_price: Price,
    pub(crate) period_days: i64,
    /// The merchant's own ID for the subscriber.
    pub(crate) reference: String,
    pub(crate) reference_place: ReferencePlace,
    pub steps: Vec<LifeStep>,
}

/// One thing that happened to a subscription, and when.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LifeStep {
    /// Unix time. Neighbours can share a second.
    pub at: i64,
    pub change: Change,
}

/// What can happen to a subscription.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// It is created, and waits for the customer or for its first day. Nothing is billed yet.
    Wait,
    /// The first period begins, and is paid.
    Start,
    /// The first period begins, and its payment is declined.
    FailStart,
    StartTrial,
    /// It never got its first payment, and is closed.
    Expire,
    /// The next period begins, and is paid.
    Renew,
    /// The next period begins, and its payment is declined.
    FailRenewal,
    /// Another attempt at the open invoice is declined.
    FailRetry,
    /// The last attempt is declined, and the provider stops trying.
    GiveUp,
    /// The open invoice is paid.
    Recover,
    /// The merchant no longer expects the open invoice to be paid.
    WriteOff,
    /// The item changes, and costs its new price from the next period.
    Switch(Item),
    /// The item changes, and the difference for the rest of the period is paid at once.
    Upgrade(Item),
    /// It is paused within a period. `Resume` goes on with that period.
    Pause,
    Resume,
    /// It is paused in place of its next period. `Restart` begins a new one, which is paid.
    PauseAtPeriodEnd,
    Restart,
    /// The merchant stops collecting, which leaves the status alone.
    HoldCollection,
    ReleaseCollection,
    /// It is set to end with its period.
    ScheduleCancel,
    WithdrawCancel,
    /// The scheduled cancellation takes effect.
    End,
    /// It is canceled at once.
    Cancel,
}

/// What is subscribed to: some seats of one tier.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Item {
    pub tier: Tier,
    pub quantity: i64,
}

/// The merchant's products. Each has one price.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tier {
    Basic,
    Plus,
    Pro,
}

impl Item {
    /// What every subscription begins with.
    const FIRST: Self = Self {
        tier: Tier::Basic,
        quantity: 1,
    };

    /// Its price, as a multiple of the base price.
    fn weight(self) -> i64 {
        self.tier.weight() * self.quantity
    }
}

impl Tier {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Basic => "Basic",
            Self::Plus => "Plus",
            Self::Pro => "Pro",
        }
    }

    fn weight(self) -> i64 {
        match self {
            Self::Basic => 1,
            Self::Plus => 2,
            Self::Pro => 4,
        }
    }
}

impl Life {
    /// The Unix time at which the subscription was created.
    pub fn began_at(&self) -> i64 {
        self.steps[0].at
    }

    /// Moves the life so that its last step is at this Unix time. A running subscription's period
    /// then has more than two days left.
    pub fn ending_at(mut self, end: i64) -> Self {
        let last_step = self.steps.last().expect("a life has a step");
        let shift = end - last_step.at;
        for step in &mut self.steps {
            step.at += shift;
        }
        self
    }

    /// The life as it stood after its first `count` steps. Its webhooks are among those of the
    /// whole life.
    pub fn first_steps(&self, count: usize) -> Self {
        Self {
            steps: self.steps[..count].to_vec(),
            ..self.clone()
        }
    }

    /// Makes this another subscription of the customer who has `other`.
    pub fn for_customer_of(mut self, other: &Self) -> Self {
        self.customer_seed = other.customer_seed;
        self
    }

    /// Has the merchant put `reference` at this path of the subscription, or with no path in the
    /// provider's own field. A life's made-up reference is in both places, at the path of
    /// [`TestSetup::reference_from`](super::TestSetup::reference_from).
    pub fn with_reference(mut self, reference: &str, path: Option<&str>) -> Self {
        self.reference = reference.to_owned();
        self.reference_place = match path {
            Some(path) => ReferencePlace::At(path.to_owned()),
            None => ReferencePlace::OwnField,
        };
        self
    }

    /// The path in the subscription at which the merchant was told to put its reference.
    pub(crate) fn reference_path(&self) -> Option<&str> {
        match &self.reference_place {
            ReferencePlace::At(path) => Some(path),
            _ => None,
        }
    }

    /// The key under which the reference is in this field of the subscription, if it is there.
    pub(crate) fn reference_key(&self, field: &str) -> Option<&str> {
        if self.reference_place == ReferencePlace::Usual {
            return Some("order_id");
        }
        self.reference_path()?
            .strip_prefix(field)?
            .strip_prefix('.')
    }

    /// What one seat of the tier costs for a period.
    pub(crate) fn unit_price(&self, tier: Tier) -> i64 {
        self.base_price.amount * tier.weight()
    }

    pub(crate) fn price_of(&self, item: Item) -> i64 {
        self.base_price.amount * item.weight()
    }

    /// Equal for two lives exactly if the tier has the same price in both.
    pub(crate) fn price_key(&self, tier: Tier) -> String {
        let amount = self.unit_price(tier);
        format!("{tier:?} {amount} {} {}", self.currency, self.period_days)
    }

    fn period_seconds(&self) -> i64 {
        self.period_days * DAY_SECONDS
    }
}
