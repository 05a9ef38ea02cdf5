//! A payment provider to test against. It knows what truly happened to each payment, and tells the
//! service only through webhooks, a read API and reports. It shares no code with the service, so
//! that the two share no mistake.
//!
//! - `story` makes up what happens to a payment, in no provider's words.
//! - `life` does the same for a subscription, with its invoices and their payments.
//! - `terms` are what a user chooses of that: the order, the amount and the currency.
//! - `settlement` plays a period of stories through to the payouts and the bank statements.
//! - `stand_ins` put a story into the words of one provider each.
//! - `send` posts their webhooks, and `api` serves their read APIs.

pub mod api;
mod batch;
mod life;
mod random;
mod send;
pub mod settlement;
mod stand_ins;
mod story;
mod terms;

pub use life::{
    Change, InvoiceStatus, InvoiceTruth, Item, ItemTruth, Life, LifeName, LifeStep, LifeTruth,
    PaymentTruth, RowKind, SubscriptionStatus, SubscriptionTruth, Tier, TrueRow,
};
pub(crate) use send::{
    Plan, ReadApiAccess, SendError, SendReport, SentFault, SentPayment, SentPeriod, Target,
    TrueBalance, send,
};
pub use stand_ins::common::{
    RenderedLife, RenderedStory, Report, SampleSecret, SignedRequest, Signer, TestSetup, Webhook,
};
pub use stand_ins::{Dialect, LargeAdyenReport, stripe};
pub(crate) use story::Status;
pub use story::{Action, Step, Story, StoryName, Truth, fresh_seed};
