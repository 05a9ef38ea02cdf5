//! The tables of settlement. Whoever writes an account's rows holds that account's lock.

pub mod accounts;
pub mod audit;
pub mod balances;
pub mod gaps;
pub mod payments;
pub mod payouts;
pub mod records;
pub mod transfers;
pub mod work;
