//! A stretch of time.

use super::Timestamp;

/// Both ends belong to it.
#[derive(Clone, Copy)]
pub struct TimeSpan {
    pub from: Timestamp,
    pub until: Timestamp,
}
