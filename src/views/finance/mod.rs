//! Settlement as finance sees it: where the money is, what it cost, and what each payout is made of.

mod breakdown;
pub mod journal;
pub mod lines;
pub mod of_payment;
pub mod payout_words;
pub mod payouts;
pub mod positions;
