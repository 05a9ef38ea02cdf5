//! Logs, metrics and traces. They hold IDs and causes, never a secret or a body.

pub mod activity;
pub mod logs;
pub mod metrics;
pub mod pulse;
pub mod traces;

use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Bounds a log line that outsiders or an outage can cause again and again.
pub struct Throttle {
    per_second: u32,
    window: Mutex<Option<(Instant, u32)>>,
}

impl Throttle {
    pub const fn new(per_second: u32) -> Self {
        Self {
            per_second,
            window: Mutex::new(None),
        }
    }

    pub fn allows(&self) -> bool {
        let mut window = self.window.lock().expect("nothing panics under this lock");
        let open = window.filter(|(start, _)| start.elapsed() < Duration::from_secs(1));
        let (start, count) = open.unwrap_or((Instant::now(), 0));
        *window = Some((start, count.saturating_add(1)));
        count < self.per_second
    }
}
