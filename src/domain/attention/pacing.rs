//! How long a problem waits before each of its messages. These waits are what bounds their number.

use std::time::Duration;

use super::cause::{Cause, Urgency};

const MINUTE: Duration = Duration::from_mins(1);
const HOUR: Duration = Duration::from_hours(1);
const DAY: Duration = Duration::from_hours(24);
const WEEK: Duration = Duration::from_hours(7 * 24);

/// A count that has grown by this factor brings the next reminder forward.
pub const GROWTH_WORTH_TELLING: i64 = 10;
/// Even that reminder waits this long.
pub const SHORTEST_REMINDER_WAIT: Duration = HOUR;

/// Some problems are a normal part of replacing the replicas one at a time.
pub fn before_opening(cause: Cause) -> Duration {
    match cause {
        Cause::ReplicasDisagree => 10 * MINUTE,
        Cause::StalledLoop | Cause::UnservedWork | Cause::NoSender => 2 * MINUTE,
        _ => Duration::ZERO,
    }
}

/// The wait doubles with each reminder: for the urgency `now`, it is 1, 2, 4, 8, 8… hours.
pub fn before_reminder(cause: Cause, urgency: Urgency, reminders_so_far: u32) -> Duration {
    if cause.can_be_provoked() {
        return WEEK;
    }
    let (first, longest) = match urgency {
        Urgency::Now => (HOUR, 8 * HOUR),
        Urgency::Today => (4 * HOUR, DAY),
        Urgency::Soon => (3 * DAY, WEEK),
    };
    grown(first, 2, reminders_so_far).min(longest)
}

/// How long a problem must stay away. That triples with each relapse: 5, 15, 45, 120, 120… minutes.
pub fn before_resolving(cause: Cause, relapses: u32) -> Duration {
    let (first, longest) = if cause.can_be_provoked() {
        (DAY, WEEK)
    } else {
        (5 * MINUTE, 2 * HOUR)
    };
    grown(first, 3, relapses).min(longest)
}

/// Each time that the same problem has resolved within this time counts as a relapse.
pub fn relapse_window(cause: Cause) -> Duration {
    if cause.can_be_provoked() {
        30 * DAY
    } else {
        DAY
    }
}

fn grown(first: Duration, factor: u32, times: u32) -> Duration {
    first.saturating_mul(factor.saturating_pow(times))
}
