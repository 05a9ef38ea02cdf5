//! Reads each account's lines, payouts and balance, and checks that they add up.
//!
//! [`sync`] asks the provider's API, and [`import`] reads its report. Both hand what they find to
//! the inbox, where it is booked like any event. [`settle`] then does what follows from several
//! records together: the opening balance, and the checks.

pub mod audit;
mod checks;
mod error;
pub mod import;
mod opening;
mod pages;
mod reading;
pub mod schedule;
mod settling;
mod stages;
mod summary;
pub mod sync;

pub use error::Error;
pub use settling::settle;
pub use summary::{AccountSummary, Counts};
