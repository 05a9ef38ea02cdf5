//! Which entries of a bank statement are the deposits of payouts.
//!
//! [`evidence`] is all that is known of some payouts and entries, and [`matching`] decides on that
//! alone. So the order in which things came plays no part. [`references`] finds payouts in an
//! entry's text. [`deposit`] has what follows from a payout's matches: its postings and its check.

mod by_amount;
mod by_reference;
pub mod coverage;
pub mod days;
pub mod deposit;
pub mod evidence;
pub mod matching;
mod pairing;
pub mod references;

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
