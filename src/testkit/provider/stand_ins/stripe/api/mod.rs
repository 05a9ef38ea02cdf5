//! Stripe's read API.

mod balance;
mod billing;
mod checkout;
mod expansions;
mod index;
mod ledger;
mod parameters;
mod refusals;
mod routes;
mod search;
mod store;

pub use refusals::refusal;
pub use routes::answer;
pub use store::ObjectStore;
