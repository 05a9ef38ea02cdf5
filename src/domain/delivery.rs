//! What an attempt to deliver a message means for that message, and for its destination.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::Timestamp;
use super::retry::Schedule;
use crate::domain::words::UnknownWord;

/// After this many failures in a row, a destination gets one message at a time, at growing intervals.
const FAILURES_BEFORE_PROBING: i32 = 10;
const LONGEST_PROBE_INTERVAL: Duration = Duration::from_secs(30);
/// How far `Retry-After` can put off one message, and all of a destination's.
const LONGEST_DELAY: Duration = Duration::from_secs(24 * 3600);
const LONGEST_QUIET: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum DeliveryStatus {
    Pending,
    Succeeded,
    Failed,
    Canceled,
}

#[derive(Clone, Debug, Default)]
pub struct Attempt {
    pub sent_at: Timestamp,
    pub duration: Duration,
    pub http_status: Option<u16>,
    pub retry_after: Option<Duration>,
    pub answer: Option<String>,
    /// `None` for a 2xx.
    pub error: Option<String>,
}

impl Attempt {
    /// When to try again after this failure, which is the message's `failures`th.
    pub fn retry_at(
        &self,
        failures: i32,
        schedule: &Schedule,
        now: Timestamp,
        jitter: f64,
    ) -> Option<Timestamp> {
        let asked = now + self.retry_after.unwrap_or_default().min(LONGEST_DELAY);
        schedule
            .next_attempt(failures, now, jitter)
            .map(|scheduled| scheduled.max(asked))
    }
}

/// How a destination is doing. All replicas share it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    pub failures: i32,
    /// Nothing is sent before this.
    pub quiet_until: Timestamp,
    pub paused: Option<String>,
}

impl Health {
    pub fn note(&mut self, attempt: &Attempt, now: Timestamp) {
        match attempt.http_status {
            // These refusals are about the one message, so they too show that the destination is up.
            Some(200..=299 | 400 | 409 | 413 | 422) => {
                if self.is_probing() {
                    self.quiet_until = now;
                }
                self.failures = 0;
            }
            Some(429) if attempt.retry_after.is_some() => self.failures = 0,
            Some(410) => {
                _ = self
                    .paused
                    .get_or_insert_with(|| "it answered 410 Gone".to_owned())
            }
            _ => self.failures = self.failures.saturating_add(1),
        }
        if let (Some(429), Some(wait)) = (attempt.http_status, attempt.retry_after) {
            self.quiet_until = self.quiet_until.max(now + wait.min(LONGEST_QUIET));
        }
    }

    pub fn is_probing(&self) -> bool {
        self.failures >= FAILURES_BEFORE_PROBING
    }

    /// How many messages may go out now, given room for `free` more.
    pub fn admits(&self, free: usize, now: Timestamp) -> usize {
        match () {
            () if self.paused.is_some() || now < self.quiet_until => 0,
            () if self.is_probing() => free.min(1),
            () => free,
        }
    }

    /// Call when a probe has gone out. The interval grows by a tenth of a second with each failure.
    pub fn probed(&mut self, now: Timestamp) {
        self.quiet_until = now
            + (Duration::from_millis(100) * self.failures.unsigned_abs())
                .min(LONGEST_PROBE_INTERVAL);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn answered(status: u16, retry_after: Option<u64>) -> Attempt {
        Attempt {
            http_status: Some(status),
            retry_after: retry_after.map(Duration::from_secs),
            ..Attempt::default()
        }
    }

    #[test]
    fn a_failing_destination_is_probed_until_one_attempt_succeeds() {
        let mut health = Health::default();
        (0..50).for_each(|_| health.note(&answered(422, None), NOW));
        assert_eq!(health.admits(32, NOW), 32);
        (0..10).for_each(|_| health.note(&answered(500, None), NOW));
        assert_eq!(health.admits(32, NOW), 1);
        health.probed(NOW);
        assert_eq!(
            (
                health.admits(32, NOW),
                health.admits(32, NOW + Duration::from_secs(1))
            ),
            (0, 1)
        );
        health.note(&answered(204, None), NOW);
        assert_eq!(health.admits(32, NOW), 32);
    }

    #[test]
    fn a_success_from_the_same_wave_does_not_end_a_pause_that_was_asked_for() {
        let mut health = Health::default();
        (0..20).for_each(|_| health.note(&answered(429, Some(60)), NOW));
        health.note(&answered(200, None), NOW);
        assert_eq!(
            (
                health.admits(32, NOW),
                health.admits(32, NOW + Duration::from_secs(60))
            ),
            (0, 32)
        );
    }

    #[test]
    fn retry_after_can_put_a_retry_off_within_bounds_but_never_bring_it_forward() {
        let schedule = Schedule(vec![Duration::from_secs(10)]);
        let retry = |asked| {
            answered(503, Some(asked))
                .retry_at(1, &schedule, NOW, 0.5)
                .unwrap()
                .timestamp()
        };
        assert_eq!([retry(1), retry(100), retry(u64::MAX)], [10, 100, 86_400]);
    }
}
