//! A payment provider to test against. It knows what truly happened to each payment, and tells the
//! service only through webhooks and a read API. It shares no code with the service, so that the two share no mistake.

pub mod api;
mod corners;
mod dialects;
mod generate;
mod json;
mod send;
mod story;
pub mod stripe;

pub use dialects::{Dialect, SignedRequest, Signer, Told, Webhook};
pub use generate::{StoryName, fresh_seed};
pub(crate) use send::{Plan, Report, SentPayment, Target, send};
pub(crate) use story::Status;
pub use story::{Action, Step, Story, Truth};
