//! Reconciles subscriptions and invoices.
//!
//! An answer is merged into a copy of what is stored, and enters the inbox only if that shows a
//! change. So a second run stores nothing. [`stages`] says what is asked about besides the
//! provider's lists, [`compare`] takes a page through the steps, and [`finding`] judges one answer.

mod compare;
mod finding;
mod stages;

pub use compare::BillingComparer;
pub use stages::BillingStage;
