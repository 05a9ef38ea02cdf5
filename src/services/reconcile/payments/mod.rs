//! Reconciles payments. Each page of them goes through the same steps:
//!
//! 1. [`snapshot`] reads our side.
//! 2. [`ask`] gets the provider's side, which [`provider_view`] turns into a state like ours.
//! 3. [`difference`] says how the two differ.
//! 4. [`mend`] opens mismatches, books the provider's answers, and closes what then agrees.
//!
//! [`stages`] says which of our own payments a run looks at, and [`compare`] takes a page through
//! the steps.

mod ask;
pub mod compare;
pub mod comparison;
mod difference;
pub mod mend;
pub mod preflight;
pub mod provider_view;
pub mod snapshot;
pub mod stages;

pub use difference::DifferenceKind;
