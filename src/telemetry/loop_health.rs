//! The health of each background loop of this process, for the supervisor, the metrics, `/healthz`
//! and the heartbeat. A loop works in rounds, and rests between them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::domain::Timestamp;

/// A loop whose rounds have failed for this long is stalled.
const STALLED_AFTER: Duration = Duration::from_secs(10);
/// The time that the supervisor has to abort a round that hangs.
const ABORT_GRACE: Duration = Duration::from_secs(10);

static LOOPS: Mutex<BTreeMap<String, LoopHealth>> = Mutex::new(BTreeMap::new());

/// The health of one loop. The loop reports to it, and others read it.
#[derive(Clone)]
pub struct LoopHealth {
    pub name: Arc<str>,
    /// How long a round may go without a sign of progress.
    pub hang_timeout: Duration,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The last sign of progress in the round that is running. `None` while the loop rests.
    progressed_at: Option<Instant>,
    failing: Option<Failing>,
    succeeded_at: Option<Timestamp>,
    restarts: u64,
}

/// An unbroken series of failed rounds.
#[derive(Clone)]
struct Failing {
    since: Instant,
    last_error: String,
}

/// A loop that gets nothing done.
#[derive(Clone, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Stall {
    pub name: String,
    pub seconds: u64,
    pub error: String,
}

/// Every loop that has been started, in the order of their names.
pub fn all() -> Vec<LoopHealth> {
    lock_loops().values().cloned().collect()
}

pub fn stalled() -> Vec<Stall> {
    all().iter().filter_map(LoopHealth::stall).collect()
}

fn lock_loops() -> MutexGuard<'static, BTreeMap<String, LoopHealth>> {
    LOOPS.lock().expect("nothing panics under this lock")
}

impl LoopHealth {
    /// Returns `None` if a loop of this name is known already.
    pub fn register(name: &str, hang_timeout: Duration) -> Option<Self> {
        let mut loops = lock_loops();
        if loops.contains_key(name) {
            return None;
        }

        let loop_health = Self {
            name: name.into(),
            hang_timeout,
            state: Arc::default(),
        };
        loops.insert(name.to_owned(), loop_health.clone());
        Some(loop_health)
    }

    /// Runs one round, and notes how it ended.
    pub async fn round<T, E: Display>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        self.state().progressed_at = Some(Instant::now());

        let result = work.await;
        match &result {
            Ok(_) => self.note_success(),
            Err(error) => self.note_failure(error.to_string()),
        }
        result
    }

    /// A long round calls this as it goes, so that it is not taken to hang.
    pub fn note_progress(&self) {
        let mut state = self.state();
        state.progressed_at = Some(Instant::now());
        state.failing = None;
    }

    pub fn note_restart(&self, cause: &str) {
        self.note_failure(cause.to_owned());
        self.state().restarts += 1;
    }

    fn note_success(&self) {
        let mut state = self.state();
        state.progressed_at = None;
        state.failing = None;
        state.succeeded_at = Some(chrono::Utc::now());
    }

    fn note_failure(&self, last_error: String) {
        let mut state = self.state();
        let progressed_at = state.progressed_at.take();
        let since = match &state.failing {
            Some(failing) => failing.since,
            None => progressed_at.unwrap_or_else(Instant::now),
        };
        state.failing = Some(Failing { since, last_error });
    }

    /// How long the round that is running has shown no progress. Zero while the loop rests.
    pub fn time_without_progress(&self) -> Duration {
        match self.state().progressed_at {
            Some(progressed_at) => progressed_at.elapsed(),
            None => Duration::ZERO,
        }
    }

    /// Whether a round hangs and could not even be aborted, so that only a new process helps.
    pub fn is_unresponsive(&self) -> bool {
        self.time_without_progress() > self.hang_timeout + ABORT_GRACE
    }

    /// Why the loop gets nothing done, if that has lasted long enough to matter.
    pub fn stall(&self) -> Option<Stall> {
        if self.is_unresponsive() {
            return self.stall_after(self.time_without_progress(), "it does not answer");
        }

        let failing = self.state().failing.clone()?;
        self.stall_after(failing.since.elapsed(), &failing.last_error)
    }

    fn stall_after(&self, lasted: Duration, error: &str) -> Option<Stall> {
        if lasted <= STALLED_AFTER {
            return None;
        }
        Some(Stall {
            name: self.name.to_string(),
            seconds: lasted.as_secs(),
            error: error.to_owned(),
        })
    }

    pub fn succeeded_at(&self) -> Option<Timestamp> {
        self.state().succeeded_at
    }

    pub fn restarts(&self) -> u64 {
        self.state().restarts
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under this lock")
    }
}
