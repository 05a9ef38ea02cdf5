//! Razorpay's odd corners.

mod dates;
mod events;
mod revisits;

use chrono::DateTime;
use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use crate::support::App;
use crate::support::corners::Scripted;
use crate::support::razorpay::{deliver, event, hold, payment, refund};
use crate::support::stripe::with;

const RECONCILE: [&str; 3] = ["reconcile", "--endpoint=other", "--since=2025-01-01"];

/// Ten o'clock on that day, in Unix time.
fn on(day: &str) -> i64 {
    DateTime::parse_from_rfc3339(&format!("{day}T10:00:00Z"))
        .unwrap()
        .timestamp()
}
