//! Logs, metrics and traces. They hold IDs and causes, never a secret or a body.

pub mod activity;
pub mod logs;
pub mod loop_health;
pub mod metrics;
mod throttle;
pub mod traces;

pub use throttle::Throttle;
