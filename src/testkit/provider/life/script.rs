//! Adds steps to a life, each at a time at which it can happen.

use super::state::LifeState;
use super::{Change, Life, LifeStep};

/// How long a subscription waits for its first payment.
pub const INCOMPLETE_SECONDS: i64 = 23 * 3600;
/// A renewal is collected this long after its period began.
const COLLECTION_DELAY_SECONDS: i64 = 3600;

/// A life that is being written. It begins at time 0.
pub struct Script {
    pub life: Life,
    /// `None` before the first step.
    pub state: Option<LifeState>,
}

impl Script {
    pub fn new(life: Life) -> Self {
        Self { life, state: None }
    }

    /// Adds a change `gap` seconds after the last one, unless the change has a time of its own.
    pub fn add(&mut self, change: Change, gap: i64) {
        let step = LifeStep {
            at: self.time_of(change, gap),
            change,
        };
        self.state = Some(self.life.state_after(self.state, step));
        self.life.steps.push(step);
    }

    fn time_of(&self, change: Change, gap: i64) -> i64 {
        let Some(state) = self.state else {
            return 0;
        };
        match (change, state.subscription.period_end()) {
            (Change::Start | Change::Expire, _) => INCOMPLETE_SECONDS,
            (Change::Renew | Change::FailRenewal, Some(end)) => end + COLLECTION_DELAY_SECONDS,
            (Change::End | Change::PauseAtPeriodEnd, Some(end)) => end,
            _ => state.at + gap,
        }
    }
}
