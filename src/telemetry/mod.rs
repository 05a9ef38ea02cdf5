//! Logs, metrics and traces. They hold IDs and causes, never a secret or a body.

pub mod activity;
pub mod logs;
pub mod metrics;
pub mod pulse;
mod throttle;
pub mod traces;

pub use throttle::Throttle;
