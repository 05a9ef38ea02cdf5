//! The payment subject's side of booking, look-ups, `audit` and `rebuild`. Its rules are in
//! [`crate::domain::payment`].

pub mod audit;
pub mod booking;
mod ledger;
pub mod lookups;
pub mod rederive;
mod references;
mod replay;
mod save;
mod withdrawal;
