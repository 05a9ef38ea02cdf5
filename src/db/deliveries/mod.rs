//! Each message's way to each destination.
//!
//! A lane is one entity, or the forwarded events about one object, at one destination. In each lane
//! exactly one pending delivery has a `due_at`. When that is finished, the oldest of the rest takes
//! its place.
//!
//! Whatever changes a lane takes the [locked destination](super::destinations::Locked) as an
//! argument, if only as proof that the caller holds it.

mod adding;
mod backfilling;
mod managing;
mod replaying;
mod sending;

pub use adding::{NewDelivery, add, add_each, destinations_told_of, last_message_id, to_route};
pub use backfilling::{Selection, of_messages, selected_messages, sendable_messages};
pub use managing::{
    RetryTerms, cancel, end_leases, make_due, open_of_destination, open_of_messages,
    put_oldest_first, retry,
};
pub use replaying::mark_as_replays;
pub use sending::{DecidedAttempt, Lease, LeasedDelivery, claim, give_back, record};
