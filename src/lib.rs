//! Hookledger receives payment webhooks and makes each one count exactly once.
//!
//! This crate is a program. Its interfaces are the command line, HTTP and SQL; [`run`] is its only
//! Rust one.

mod cli;
mod config;
mod db;
mod domain;
mod http;
mod providers;
mod sender;
mod services;
mod telemetry;
mod views;
mod workers;

// For this project's own tests and benchmarks; not part of any promise.
#[doc(hidden)]
pub mod testkit;
#[doc(hidden)]
pub use http::admin::rights_of_routes;

pub use cli::run;
