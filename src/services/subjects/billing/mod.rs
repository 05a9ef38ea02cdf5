//! The billing subject's side of booking, `audit` and `rebuild`. Its rules are in
//! [`crate::domain::billing`].

pub mod audit;
pub mod booking;
mod history;
pub mod locking;
mod mismatches;
pub mod rederive;
pub mod withdrawal;
