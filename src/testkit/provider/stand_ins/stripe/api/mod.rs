//! Stripe's read API.

mod expansions;
mod parameters;
mod refusals;
mod routes;
mod store;

pub use refusals::refusal;
pub use routes::answer;
pub use store::ObjectStore;
