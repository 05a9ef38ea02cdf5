//! Logs, metrics and traces. They hold IDs and causes, never a secret or a body.

pub mod activity;
pub mod metrics;
pub mod traces;

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use tracing_subscriber::EnvFilter;

/// Logs go to standard error: lines for a person at a terminal, JSON anywhere else.
pub fn init(default_filter: &str) {
    let filter = EnvFilter::try_from_env("HOOKLEDGER_LOG").unwrap_or_else(|_| EnvFilter::new(default_filter));
    // This module logs the values of unknown URL parameters, and a mistyped one may be the password.
    let filter = filter.add_directive("sqlx_postgres::options=off".parse().expect("a valid directive"));
    // A closed log pipe must not take the service down.
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .log_internal_errors(false);
    if std::io::stderr().is_terminal() {
        logs.with_target(false).init();
    } else {
        logs.json().flatten_event(true).init();
    }
}

/// Bounds a log line that outsiders or an outage can cause again and again.
pub struct Throttle {
    per_second: u32,
    window: Mutex<Option<(Instant, u32)>>,
}

impl Throttle {
    pub const fn new(per_second: u32) -> Self {
        Self { per_second, window: Mutex::new(None) }
    }

    pub fn allows(&self) -> bool {
        let mut window = self.window.lock().expect("nothing panics under this lock");
        let open = window.filter(|(start, _)| start.elapsed() < Duration::from_secs(1));
        let (start, count) = open.unwrap_or((Instant::now(), 0));
        *window = Some((start, count.saturating_add(1)));
        count < self.per_second
    }
}
