//! Lines, payouts and balances, as the engine books, audits and derives them.
//!
//! An event can tell of hundreds of lines, and is filed under a name of its own. Each record cites
//! its events, which leads from one event to the others that share a record with it.

pub mod audit;
pub mod booking;
pub mod rederive;
