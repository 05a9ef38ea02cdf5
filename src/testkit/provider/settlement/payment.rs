//! One payment of a period.

use crate::testkit::provider::story::Story;

pub struct Payment {
    /// With all its steps, also those that are still to come.
    pub story: Story,
    /// The planted fault: the provider tells of the last step only at this later time.
    pub last_step_told_at: Option<i64>,
}

impl Payment {
    /// When the provider tells of the step at this position.
    pub fn told_at(&self, step_index: usize) -> i64 {
        let is_last = step_index + 1 == self.story.steps.len();
        match self.last_step_told_at {
            Some(late) if is_last => late,
            _ => self.story.steps[step_index].at,
        }
    }

    pub fn steps_told_by(&self, now: i64) -> usize {
        let positions = 0..self.story.steps.len();
        let told = positions.take_while(|index| self.told_at(*index) <= now);
        told.count()
    }

    /// The story as far as it is told by this time. `None` before its first step.
    pub fn story_by(&self, now: i64) -> Option<Story> {
        match self.steps_told_by(now) {
            0 => None,
            steps => Some(self.story.first_steps(steps)),
        }
    }
}
