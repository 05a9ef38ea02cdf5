//! Settlement: how a provider's balance moves, and how its money reaches the bank.
//!
//! [`facts`] are what the provider says: a [`line`] of its balance, a [`payout`], or the balance
//! itself. [`records`] merges them. Only lines move the provider's money, and [`journal`] has the
//! transfers that follow. [`settled`] compares a payment's lines with its ledger, and [`checks`]
//! names what does not add up.

pub mod checks;
pub mod facts;
pub mod journal;
pub mod line;
pub mod message;
pub mod payout;
pub mod records;
pub mod settled;
pub mod start;

#[cfg(test)]
mod tests;
