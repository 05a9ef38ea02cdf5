//! A limit on how many messages a destination gets each second.
//!
//! Each message takes a slot, and the slots are evenly spaced, so there are no bursts. All replicas
//! take them from one stored time: that of the next free slot.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Timestamp;

/// A sender takes the slots of this much time at once, and so needs no transaction for each.
const TAKEN_AHEAD: Duration = Duration::from_millis(100);

/// Messages a second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Rate(f64);

impl Rate {
    pub const ONE_A_SECOND: Self = Self(1.0);
}

impl TryFrom<serde_json::Value> for Rate {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, Self::Error> {
        match value.as_f64() {
            Some(a_second) if (0.01..=100_000.0).contains(&a_second) => Ok(Self(a_second)),
            _ => Err("is not a number of messages a second, from 0.01 to 100000. Write it like 20"),
        }
    }
}

/// The free slots of a destination with a rate, as one transaction sees them.
pub struct Slots {
    now: Timestamp,
    spacing: Duration,
    /// How long it is from `now` to the next free one.
    until_next: Duration,
}

impl Slots {
    /// Slots that went unused are not made up for.
    pub fn new(rate: Rate, next_free: Timestamp, now: Timestamp) -> Self {
        // Postgres keeps whole microseconds. Rounding up keeps the limit.
        let spacing = Duration::from_micros((1e6 / rate.0).ceil() as u64);
        Self {
            now,
            spacing,
            until_next: (next_free - now).to_std().unwrap_or_default(),
        }
    }

    /// How many may be taken now.
    pub fn free(&self) -> usize {
        match TAKEN_AHEAD.checked_sub(self.until_next) {
            Some(time_left) => 1 + (time_left.as_micros() / self.spacing.as_micros()) as usize,
            None => 0,
        }
    }

    /// Takes the next slot, and returns how long its message has to wait.
    pub fn take(&mut self) -> Duration {
        let wait = self.until_next;
        self.until_next += self.spacing;
        wait
    }

    pub fn next_free(&self) -> Timestamp {
        self.now + self.until_next
    }

    /// If none is free, when to come back so as to miss none.
    pub fn free_again_in(&self) -> Option<Duration> {
        (self.free() == 0).then(|| self.until_next - TAKEN_AHEAD / 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::UNIX_EPOCH;

    /// When each message goes out within ten seconds, if a sender takes all it may at each turn.
    fn sending_times(rate: f64, between_turns: Duration) -> Vec<Timestamp> {
        let end = START + Duration::from_secs(10);
        let (mut now, mut next_free) = (START, START - Duration::from_hours(1));
        let mut times = Vec::new();
        while now < end {
            let mut slots = Slots::new(Rate(rate), next_free, now);
            for _ in 0..slots.free() {
                times.push(now + slots.take());
            }
            next_free = slots.next_free();
            now += between_turns.min(slots.free_again_in().unwrap());
        }
        times.retain(|time| *time < end);
        times
    }

    #[test]
    fn the_rate_is_reached_and_never_passed_however_often_senders_ask() {
        for rate in [0.5, 1.0, 3.0, 20.0, 1000.0] {
            for between_turns in [Duration::from_millis(1), Duration::MAX] {
                let times = sending_times(rate, between_turns);
                assert_eq!(times.len() as f64, rate * 10.0, "{rate} {between_turns:?}");
                for pair in times.windows(2) {
                    assert!((pair[1] - pair[0]).as_seconds_f64() >= 1.0 / rate);
                }
            }
        }
    }
}
