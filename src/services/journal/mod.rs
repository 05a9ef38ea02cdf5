//! Writing an account's settlement. It has one writer at a time, who holds the account's lock.

pub mod gaps;
mod posting;
mod records;

pub use posting::{difference, lock, lock_name, post};
pub use records::{OpenRecords, derive_records};
