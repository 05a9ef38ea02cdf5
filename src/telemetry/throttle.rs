//! A limit on how often something happens.

use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Bounds a log line, or other work, that outsiders or an outage can cause again and again.
pub struct Throttle {
    window_length: Duration,
    calls_a_window: u32,
    window: Mutex<Option<Window>>,
}

struct Window {
    began_at: Instant,
    calls: u32,
}

impl Throttle {
    pub const fn new(per_second: u32) -> Self {
        Self::over(Duration::from_secs(1), per_second)
    }

    pub const fn over(window_length: Duration, calls_a_window: u32) -> Self {
        Self {
            window_length,
            calls_a_window,
            window: Mutex::new(None),
        }
    }

    /// Counts this call, and says whether it is within the limit.
    pub fn allows(&self) -> bool {
        let mut current = self.window.lock().expect("nothing panics under this lock");
        let window = match &mut *current {
            Some(window) if window.began_at.elapsed() < self.window_length => window,
            ended => ended.insert(Window {
                began_at: Instant::now(),
                calls: 0,
            }),
        };

        let is_allowed = window.calls < self.calls_a_window;
        window.calls = window.calls.saturating_add(1);
        is_allowed
    }
}
