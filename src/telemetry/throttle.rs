//! A limit on how often something happens in a second.

use std::sync::Mutex;
use std::time::{Duration, Instant};

const WINDOW_LENGTH: Duration = Duration::from_secs(1);

/// Bounds a log line, or other work, that outsiders or an outage can cause again and again.
pub struct Throttle {
    per_second: u32,
    window: Mutex<Option<Window>>,
}

struct Window {
    began_at: Instant,
    calls: u32,
}

impl Throttle {
    pub const fn new(per_second: u32) -> Self {
        Self {
            per_second,
            window: Mutex::new(None),
        }
    }

    /// Counts this call, and says whether it is within the limit.
    pub fn allows(&self) -> bool {
        let mut current = self.window.lock().expect("nothing panics under this lock");
        let window = match &mut *current {
            Some(window) if window.began_at.elapsed() < WINDOW_LENGTH => window,
            ended => ended.insert(Window {
                began_at: Instant::now(),
                calls: 0,
            }),
        };

        let is_allowed = window.calls < self.per_second;
        window.calls = window.calls.saturating_add(1);
        is_allowed
    }
}
