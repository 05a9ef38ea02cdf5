//! Stripe's read API.

mod checkout;
mod expansions;
mod parameters;
mod refusals;
mod routes;
mod search;
mod store;

pub use refusals::refusal;
pub use routes::answer;
pub use store::ObjectStore;
