//! The order subject's side of booking, `audit` and `rebuild`. Its rules are in
//! [`crate::domain::order`].

pub mod audit;
pub mod booking;
mod mismatches;
mod rederive;
