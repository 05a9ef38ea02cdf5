//! When to try again.

use std::time::Duration;

use super::Timestamp;

/// The delay after each failed attempt. Its length bounds the retries.
#[derive(Clone, Debug)]
pub struct RetrySchedule(pub Vec<Duration>);

impl RetrySchedule {
    /// When the attempt after `failed_attempts` failures is due, or `None` if the schedule is used
    /// up. `jitter`, from 0 to 1, moves it by up to a fifth either way, so that retries do not come
    /// in waves.
    pub fn next_attempt(
        &self,
        failed_attempts: i32,
        now: Timestamp,
        jitter: f64,
    ) -> Option<Timestamp> {
        let index = usize::try_from(failed_attempts - 1).ok()?;
        let delay = self.0.get(index)?;
        let factor = 0.8 + 0.4 * jitter;
        Some(now + delay.mul_f64(factor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_failure_takes_the_next_delay_until_none_is_left() {
        let schedule = RetrySchedule(vec![Duration::from_secs(10), Duration::from_secs(100)]);
        let after = |failures, jitter| {
            schedule
                .next_attempt(failures, Timestamp::UNIX_EPOCH, jitter)
                .map(|at| at.timestamp())
        };
        assert_eq!(
            [after(1, 0.0), after(1, 1.0), after(2, 0.5), after(3, 0.5)],
            [Some(8), Some(12), Some(100), None]
        );
    }
}
