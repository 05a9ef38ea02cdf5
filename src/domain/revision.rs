//! The number by which a reader tells an entity's newer state from an older one.

use super::Timestamp;

/// A revision is the clock's microseconds, so that it keeps growing after a restore.
pub fn next_revision(last: i64, now: Timestamp) -> i64 {
    (last + 1).max(now.timestamp_micros())
}
