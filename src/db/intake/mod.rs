//! Writing to the inbox.

mod duplicates;
mod signatures;
mod storing;

pub use duplicates::{FirstEvent, first_events, keep_conflict};
pub use signatures::reused_signatures;
use sqlx::postgres::types::PgRange;
pub use storing::{InsertResult, insert, insert_unqueued};

use crate::domain::account::Account;
use crate::providers::Envelope;
use crate::providers::arrival::Arrival;

/// One event of one of the arrivals that are stored together.
#[derive(Clone, Copy)]
pub struct IncomingEvent<'a> {
    /// The arrival's index in its group.
    pub arrival_index: usize,
    pub arrival: &'a Arrival,
    pub account: &'a Account,
    pub envelope: &'a Envelope,
}

impl<'a> IncomingEvent<'a> {
    /// The event's own part of the body.
    pub fn payload(self) -> &'a [u8] {
        self.envelope.payload(self.arrival.body())
    }

    /// Sorts events as they were received: by their requests, and then as each batch lists them.
    fn place_in_group(self) -> (usize, Option<usize>) {
        let start_in_body = self.envelope.part.as_ref().map(|part| part.start);
        (self.arrival_index, start_in_body)
    }
}

/// The value of `events.part`: where the event stands in its body, if that is a batch.
pub(super) fn part_range(envelope: &Envelope) -> Option<PgRange<i32>> {
    let part = envelope.part.as_ref()?;
    Some(PgRange::from(part.start as i32..part.end as i32))
}
