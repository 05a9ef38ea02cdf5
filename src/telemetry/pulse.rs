//! How each loop of this process is doing. A loop works in rounds, and rests between them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::domain::Timestamp;

/// A loop whose rounds have failed for this long is stalled.
const LONGEST_FAILING: Duration = Duration::from_secs(10);
/// Time for the supervisor to end a round that has run out of patience.
const TIME_TO_END: Duration = Duration::from_secs(10);

static LOOPS: Mutex<BTreeMap<String, Pulse>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub struct Pulse {
    pub name: Arc<str>,
    /// How long a round may go without a sign of progress.
    pub patience: Duration,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The last sign of progress in the round that is running.
    progressed_at: Option<Instant>,
    /// Since when no round has succeeded, and why the last did not.
    failing: Option<(Instant, String)>,
    succeeded_at: Option<Timestamp>,
    restarts: u64,
}

/// A loop that gets nothing done.
#[derive(Clone, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Stall {
    pub name: String,
    pub seconds: u64,
    pub error: String,
}

pub fn all() -> Vec<Pulse> {
    LOOPS
        .lock()
        .expect("nothing panics under this lock")
        .values()
        .cloned()
        .collect()
}

pub fn stalled() -> Vec<Stall> {
    all().iter().filter_map(Pulse::stall).collect()
}

impl Pulse {
    /// `None` if a loop of this name is known already.
    pub fn register(name: &str, patience: Duration) -> Option<Self> {
        let mut loops = LOOPS.lock().expect("nothing panics under this lock");
        if loops.contains_key(name) {
            return None;
        }
        let pulse = Self {
            name: name.into(),
            patience,
            state: Arc::default(),
        };
        loops.insert(name.to_owned(), pulse.clone());
        Some(pulse)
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

    /// For a long round: it has got further.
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

    fn note_failure(&self, cause: String) {
        let mut state = self.state();
        let progressed_at = state.progressed_at.take().unwrap_or_else(Instant::now);
        let since = state
            .failing
            .as_ref()
            .map_or(progressed_at, |(since, _)| *since);
        state.failing = Some((since, cause));
    }

    /// How long the round that is running has shown no progress. Zero while the loop rests.
    pub fn silence(&self) -> Duration {
        self.state()
            .progressed_at
            .map(|at| at.elapsed())
            .unwrap_or_default()
    }

    /// Its round could not even be ended, so only a new process helps.
    pub fn is_wedged(&self) -> bool {
        self.silence() > self.patience + TIME_TO_END
    }

    pub fn stall(&self) -> Option<Stall> {
        let (lasted, error) = if self.is_wedged() {
            (self.silence(), "it does not answer".to_owned())
        } else {
            let (since, error) = self.state().failing.clone()?;
            (since.elapsed(), error)
        };
        (lasted > LONGEST_FAILING).then(|| Stall {
            name: self.name.to_string(),
            seconds: lasted.as_secs(),
            error,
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
