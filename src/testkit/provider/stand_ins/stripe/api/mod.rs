//! Stripe's read API.

mod billing;
mod checkout;
mod expansions;
mod index;
mod parameters;
mod refusals;
mod routes;
mod search;
mod store;

pub use refusals::refusal;
pub use routes::answer;
pub use store::ObjectStore;
