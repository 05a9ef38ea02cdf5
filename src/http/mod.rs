//! The public port, which takes webhooks, and the admin port.

pub mod admin;
mod body;
mod connection_limit;
mod connection_state;
mod health;
pub mod server;
mod timeouts;
pub mod webhooks;

pub use health::HealthProbes;
