//! What an attempt to deliver a message means for that message, and for its destination.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::Timestamp;
use super::retry::RetrySchedule;
use super::words::UnknownWord;

/// After this many failures in a row, a destination is probed: it gets one message at a time, at
/// growing intervals.
const FAILURES_BEFORE_PROBING: i32 = 10;
/// By how much the interval between probes grows with each failure.
const PROBE_INTERVAL_STEP: Duration = Duration::from_millis(100);
const LONGEST_PROBE_INTERVAL: Duration = Duration::from_secs(30);
/// How far `Retry-After` can put off one message.
const LONGEST_DELAY: Duration = Duration::from_secs(24 * 3600);
/// How far `Retry-After` can put off all of a destination's messages.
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
pub struct DeliveryAttempt {
    pub sent_at: Timestamp,
    pub duration: Duration,
    pub http_status: Option<u16>,
    pub smtp_code: Option<u16>,
    pub retry_after: Option<Duration>,
    pub answer: Option<String>,
    /// `None` for a 2xx.
    pub error: Option<String>,
}

impl DeliveryAttempt {
    /// Whether it failed in a way that the next message would too.
    pub fn blames_destination(&self) -> bool {
        self.error.is_some() && !self.is_refusal_of_message()
    }

    /// These statuses are about the one message, so they show that the app is up.
    fn is_refusal_of_message(&self) -> bool {
        matches!(self.http_status, Some(400 | 409 | 413 | 422))
    }

    /// When to try again after this failure, which is the message's `failures`th.
    pub fn retry_at(
        &self,
        failures: i32,
        schedule: &RetrySchedule,
        now: Timestamp,
        jitter: f64,
    ) -> Option<Timestamp> {
        let scheduled = schedule.next_attempt(failures, now, jitter)?;
        let delay_asked = self.retry_after.unwrap_or_default().min(LONGEST_DELAY);
        Some(scheduled.max(now + delay_asked))
    }
}

/// How a destination is doing. All replicas share it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DestinationHealth {
    /// How many attempts in a row have failed.
    pub failures: i32,
    /// Nothing is sent before this.
    pub quiet_until: Timestamp,
    /// Why the destination is paused, if it is.
    pub paused: Option<String>,
}

impl DestinationHealth {
    pub fn note(&mut self, attempt: &DeliveryAttempt, now: Timestamp) {
        match (attempt.http_status, attempt.retry_after) {
            _ if !attempt.blames_destination() => {
                if self.is_probing() {
                    self.quiet_until = now;
                }
                self.failures = 0;
            }
            (Some(429), Some(wait)) => {
                self.failures = 0;
                let wait_until = now + wait.min(LONGEST_QUIET);
                self.quiet_until = self.quiet_until.max(wait_until);
            }
            (Some(410), _) => {
                if self.paused.is_none() {
                    self.paused = Some("it answered 410 Gone".to_owned());
                }
            }
            _ => self.failures = self.failures.saturating_add(1),
        }
    }

    pub fn is_probing(&self) -> bool {
        self.failures >= FAILURES_BEFORE_PROBING
    }

    /// How many messages may go out now, given room for `free` more.
    pub fn admits(&self, free: usize, now: Timestamp) -> usize {
        if self.paused.is_some() || now < self.quiet_until {
            return 0;
        }
        if self.is_probing() {
            return free.min(1);
        }
        free
    }

    /// Puts off the next probe. Call it when one has gone out.
    pub fn probed(&mut self, now: Timestamp) {
        let interval = PROBE_INTERVAL_STEP * self.failures.unsigned_abs();
        self.quiet_until = now + interval.min(LONGEST_PROBE_INTERVAL);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn answered(status: u16, retry_after: Option<u64>) -> DeliveryAttempt {
        DeliveryAttempt {
            http_status: Some(status),
            retry_after: retry_after.map(Duration::from_secs),
            error: (status >= 300).then(|| format!("answered {status}")),
            ..DeliveryAttempt::default()
        }
    }

    #[test]
    fn a_failing_destination_is_probed_until_one_attempt_succeeds() {
        let mut health = DestinationHealth::default();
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
        let mut health = DestinationHealth::default();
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
        let schedule = RetrySchedule(vec![Duration::from_secs(10)]);
        let retry = |asked| {
            answered(503, Some(asked))
                .retry_at(1, &schedule, NOW, 0.5)
                .unwrap()
                .timestamp()
        };
        assert_eq!([retry(1), retry(100), retry(u64::MAX)], [10, 100, 86_400]);
    }
}
