//! When stories happen.
//!
//! A seed also dates its stories, as microseconds after 2026-01-01, so that sending one seed twice
//! gives duplicates and never conflicts.

use super::{Action, Step, Story};
use crate::testkit::provider::random::{SeededRng, pick};

pub const DAY_SECONDS: i64 = 86_400;

/// 2026-01-01.
const FIRST_SECOND: i64 = 1_767_225_600;
const MICROS_A_SECOND: u64 = 1_000_000;
const CENTURY_SECONDS: u64 = 100 * 365 * DAY_SECONDS as u64;
const STORIES_A_SECOND: u32 = 1000;
/// Some steps share a second, so that time cannot order them.
const SECONDS_BETWEEN_STEPS: [i64; 5] = [0, 1, 40, 900, 7200];

/// A seed that was not used before, and whose stories end about now.
///
/// It is for the commands. A test takes a fixed seed, and dates it with [`Story::ending_at`].
pub fn fresh_seed() -> u64 {
    let now = chrono::Utc::now().timestamp_micros();
    now.abs_diff(FIRST_SECOND * MICROS_A_SECOND as i64)
}

/// The Unix time at which a seed's first stories end.
pub fn date_of(seed: u64) -> i64 {
    FIRST_SECOND + (seed / MICROS_A_SECOND % CENTURY_SECONDS) as i64
}

/// Dates the actions of the story at `index`, backwards from its end.
pub fn dated_steps(rng: &mut SeededRng, actions: &[Action], seed: u64, index: u32) -> Vec<Step> {
    let mut at = date_of(seed) + i64::from(index / STORIES_A_SECOND);
    let mut steps = Vec::with_capacity(actions.len());
    for &action in actions.iter().rev() {
        steps.push(Step { at, action });
        at -= pick(rng, &SECONDS_BETWEEN_STEPS);
    }
    steps.reverse();
    steps
}

impl Story {
    /// Moves a newly made story from its seed's date to this Unix time, and changes nothing else.
    pub fn ending_at(mut self, end: i64) -> Self {
        let shift = end - date_of(self.seed);
        for step in &mut self.steps {
            step.at += shift;
        }
        self
    }
}
