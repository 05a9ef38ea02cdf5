//! The public port, which takes webhooks, and the admin port.

pub mod admin;
mod body;
mod connections;
mod health;
pub mod server;
mod watched;
pub mod webhooks;

pub use health::Health;
